package measure

import (
	"bytes"
	"context"
	"os"
	"regexp"
	"runtime"
	"strings"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
)

// describe notes the machine and the versions.
func (b *Bench) describe(ctx context.Context) error {
	processor := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux names it
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		processor = string(model[1])
	}
	b.note("%d cores of %s, %s. Rounds: %d. Scale: %g.", runtime.NumCPU(), processor, runtime.GOOS, b.Rounds, b.Scale)

	modules := []string{"github.com/tetratelabs/wazero"}
	versions := []string{runtime.Version(), "Redis " + b.Rig.Redis.InfoMap(ctx).Item("Server", "redis_version")}
	if b.Peers {
		modules = append(modules, "github.com/hibiken/asynq", "github.com/extism/go-sdk")
		bullMQ, err := queue.InstallBullMQ(ctx, b.Rig)
		if err != nil {
			return err
		}
		versions = append(versions, bullMQ)
	}
	listed, err := rig.Output(rig.Command(ctx, "", "go", append([]string{"list", "-m"}, modules...)...))
	for line := range bytes.Lines(listed) {
		versions = append(versions, strings.TrimPrefix(strings.TrimSpace(string(line)), "github.com/"))
	}
	b.note("%s.", strings.Join(versions, ", "))
	return err
}
