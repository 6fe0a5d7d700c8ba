package cli

import (
	"context"

	"github.com/urfave/cli/v2"
)

func (a *app) kvDeleteCommand() *cli.Command {
	return a.leaf(command{
		name: "delete", args: "STORE KEY", summary: "delete a key", about: aboutStore,
		examples: []string{"runner kv delete report sent/acme"},
		flags:    []cli.Flag{a.json},
		online: a.withStore(func(ctx context.Context, store namedStore, args []string) error {
			if err := store.Delete(ctx, args[0]); err != nil {
				return err
			}
			return report(a, deletedJSON{args[0]}, "Deleted %q from the store %s in %s.", args[0], store.name, store.target)
		}),
	})
}
