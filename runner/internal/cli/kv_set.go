package cli

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// storedJSON is what `kv set` reports.
type storedJSON struct {
	Store string `json:"store"`
	Key   string `json:"key"`
}

func (a *app) kvSetCommand() *cli.Command {
	ttl := durationFlag("ttl", "forget the key after this `DURATION`")
	return a.leaf(command{
		name: "set", args: "STORE KEY VALUE", summary: "set a key's value",
		about:    aboutStore + "\nVALUE is text, @FILE, or - for standard input.",
		examples: []string{"runner kv set report sent/acme 0", "runner kv set report template @report.html --ttl 30d"},
		flags:    []cli.Flag{ttl, a.json},
		online: a.withStore(func(ctx context.Context, store namedStore, args []string) error {
			value, err := a.readData(args[1], "value", scheduler.MaxStoreValue)
			if err != nil {
				return err
			}
			if err := store.Set(ctx, args[0], value, ttl.value); err != nil {
				return err
			}
			return report(a, storedJSON{Store: store.name, Key: args[0]}, "Set %q in the store %s.", args[0], store.name)
		}),
	})
}
