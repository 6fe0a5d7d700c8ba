package api

import (
	"cmp"
	"encoding/json"
	"math"
	"net/http"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/runner/internal/deploy"
	"github.com/wasmrunner/wasm-runner/scheduler"
)

// maxDeploymentSize has room for the largest module in base64.
const maxDeploymentSize = 2 * functions.MaxModuleSize

func (s *Server) listFunctions(r *request) (answer, error) {
	list, err := s.scheduler.Functions(r.ctx)
	return listed("functions", list, err)
}

func (s *Server) getFunction(r *request) (answer, error) {
	return found(s.scheduler.Function(r.ctx, r.name()))
}

func (s *Server) listVersions(r *request) (answer, error) {
	list, err := s.scheduler.Versions(r.ctx, r.name())
	return listed("versions", list, err)
}

func (s *Server) rollback(r *request) (answer, error) {
	version := r.query.count("version", 0, math.MaxInt32)
	if r.query.err != nil {
		return answer{}, r.query.err
	}
	return found(s.scheduler.Rollback(r.ctx, r.name(), version))
}

func (s *Server) deleteFunction(r *request) (answer, error) {
	force := r.query.boolean("force")
	if r.query.err != nil {
		return answer{}, r.query.err
	}
	return done(s.scheduler.DeleteFunction(r.ctx, r.name(), force))
}

func (s *Server) deployModule(r *request) (answer, error) {
	module, err := r.body("the module", functions.MaxModuleSize)
	if err != nil {
		return answer{}, err
	}
	if len(module) == 0 {
		return answer{}, problemf(http.StatusBadRequest, "the body is empty; send the bytes of a WebAssembly module")
	}
	return s.deploy(r, []scheduler.Deployment{{Name: r.name(), Module: module}})
}

// deployedFunction is one function of a deployment.
type deployedFunction struct {
	Name     string          `json:"name"`
	Module   []byte          `json:"module_base64"`
	Settings json.RawMessage `json:"settings"`
	Triggers []newTrigger    `json:"triggers"`
}

func (f deployedFunction) deployment() (scheduler.Deployment, error) {
	deployment := scheduler.Deployment{Name: f.Name, Module: f.Module}
	if f.Settings == nil || string(f.Settings) == "null" {
		if f.Triggers != nil {
			return deployment, problemf(http.StatusBadRequest, "function %q has triggers but no settings; the two are replaced together, so send both", f.Name)
		}
		return deployment, nil
	}
	for _, given := range f.Triggers {
		trigger := given.trigger()
		trigger.Function = cmp.Or(trigger.Function, f.Name)
		deployment.Triggers = append(deployment.Triggers, trigger)
	}
	deployment.Settings = new(scheduler.DefaultSettings())
	return deployment, decode("the settings of "+f.Name, f.Settings, deployment.Settings)
}

func (s *Server) deployMany(r *request) (answer, error) {
	body, err := decodeBody[struct {
		Functions []deployedFunction `json:"functions"`
	}](r, maxDeploymentSize)
	if err != nil {
		return answer{}, err
	}
	if len(body.Functions) == 0 {
		return answer{}, problemf(http.StatusBadRequest, "the body names no function; list them under \"functions\"")
	}
	deployments := make([]scheduler.Deployment, len(body.Functions))
	for i, function := range body.Functions {
		if deployments[i], err = function.deployment(); err != nil {
			return answer{}, err
		}
	}
	return s.deploy(r, deployments)
}

func (s *Server) deploy(r *request, deployments []scheduler.Deployment) (answer, error) {
	options := scheduler.DeployOptions{Label: r.query.text("label"), DryRun: r.query.boolean("dry_run")}
	if r.query.err != nil {
		return answer{}, r.query.err
	}
	return found(deploy.Apply(r.ctx, s.scheduler, s.engine, deployments, options))
}
