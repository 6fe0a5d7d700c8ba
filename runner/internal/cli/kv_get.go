package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
)

func (a *app) kvGetCommand() *cli.Command {
	return a.leaf(command{
		name: "get", args: "STORE KEY", summary: "print a key's value", about: aboutStore,
		examples: []string{"runner kv get report sent/acme"},
		flags:    []cli.Flag{a.json},
		online: a.withStore(func(ctx context.Context, store namedStore, args []string) error {
			entry, err := store.Get(ctx, args[0])
			if err != nil {
				return err
			}
			if a.json.on {
				return console.JSON(a.Console, entry)
			}
			a.Bytes(entry.Value)
			return nil
		}),
	})
}
