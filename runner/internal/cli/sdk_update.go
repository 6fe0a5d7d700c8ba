package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/scaffold"
)

// sdkJSON is what `sdk update` reports.
type sdkJSON struct {
	Dir     string `json:"dir"`
	Version string `json:"version"`
}

func (a *app) sdkUpdateCommand() *cli.Command {
	return a.leaf(command{
		name: "update", summary: "replace the project's copy of the Go SDK with the one in this binary",
		examples: []string{"runner sdk update"},
		flags:    []cli.Flag{a.json},
		run: func(context.Context, []string) error {
			p, err := a.needProject()
			if err != nil {
				return err
			}
			if err := scaffold.RefreshSDK(p.Dir); err != nil {
				return err
			}
			return report(a, sdkJSON{Dir: p.Dir, Version: a.version}, "The SDK in %s is now that of runner %s.", p.Dir, a.version)
		},
	})
}
