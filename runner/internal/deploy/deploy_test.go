package deploy_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/wasmrunner/wasm-runner/functions"
	"github.com/wasmrunner/wasm-runner/runner/internal/deploy"
	"github.com/wasmrunner/wasm-runner/scheduler"
	"github.com/wasmrunner/wasm-runner/scheduler/schedtest"
)

// command is a WASI command that does nothing, in so many pages of memory.
func command(pages byte) []byte {
	return []byte("\x00asm\x01\x00\x00\x00\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00\x05\x03\x01\x00" + string(pages) +
		"\x07\x13\x02\x06memory\x02\x00\x06_start\x00\x00\x0a\x04\x01\x02\x00\x0b")
}

func TestTheHalfThatIsKeptIsCheckedWithTheNewHalf(t *testing.T) {
	s := schedtest.Embedded(t).Open(t)
	engine := functions.NewEngine(functions.Config{CacheDir: t.TempDir()})
	defer engine.Close()
	withMemory := func(pages scheduler.Size) *scheduler.Settings {
		settings := scheduler.DefaultSettings()
		settings.Memory = pages << 16
		return &settings
	}
	for _, step := range []struct {
		why        string
		deployment scheduler.Deployment
		want       error
	}{
		{"settings for no module", scheduler.Deployment{Settings: withMemory(4)}, scheduler.ErrNotDeployed},
		{"both halves", scheduler.Deployment{Module: command(2), Settings: withMemory(4)}, nil},
		{"a module too large for the kept settings", scheduler.Deployment{Module: command(5)}, scheduler.ErrInvalid},
		{"settings too small for the kept module", scheduler.Deployment{Settings: withMemory(1)}, scheduler.ErrInvalid},
		{"settings that fit", scheduler.Deployment{Settings: withMemory(2)}, nil},
	} {
		step.deployment.Name = "f"
		_, err := deploy.Apply(t.Context(), s, engine, []scheduler.Deployment{step.deployment}, scheduler.DeployOptions{})
		if !errors.Is(err, step.want) || err != nil && !strings.Contains(err.Error(), `"f"`) {
			t.Errorf("%s: got %v, want %v", step.why, err, step.want)
		}
	}
	f, err := s.Function(t.Context(), "f")
	if err != nil || f.Version != 2 || f.Kind != string(functions.KindCommand) {
		t.Errorf("got %+v, %v", f, err)
	}
}
