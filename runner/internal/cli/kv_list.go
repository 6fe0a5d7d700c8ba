package cli

import (
	"context"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

const (
	aboutStore = "STORE is the name of a store, or of a function for the store that it uses."
	// kvPage is small because each value may take half a mebibyte.
	kvPage = 200
)

func (a *app) kvListCommand() *cli.Command {
	prefix, limit := textFlag("prefix", "only keys that start with `TEXT`"), limitFlag()
	return a.leaf(command{
		name: "list", args: "STORE", summary: "list a store's keys in order, with their values", about: aboutStore,
		examples: []string{"runner kv list report --prefix sent/"},
		flags:    []cli.Flag{prefix, limit, a.json},
		online: a.withStore(func(ctx context.Context, store namedStore, _ []string) error {
			return listing[scheduler.Entry]{
				heading: []string{"KEY", "EXPIRES", "VALUE"},
				row: func(e scheduler.Entry) []string {
					return []string{e.Key, relative(e.ExpiresAt), preview(e.Value, summaryWidth)}
				},
				none: "No keys match in the store " + store.name + ".",
			}.stream(a, limit.or(defaultLimit), func(yield func(scheduler.Entry, error) bool) {
				for after := ""; ; {
					page, err := store.List(ctx, prefix.value, after, kvPage)
					if err != nil {
						yield(scheduler.Entry{}, err)
					}
					if err != nil || len(page) == 0 {
						return
					}
					for _, entry := range page {
						if after = entry.Key; !yield(entry, nil) {
							return
						}
					}
				}
			})
		}),
	})
}

// namedStore is a store, with the words that say which and where it is.
type namedStore struct {
	scheduler.Store
	name, target string
}

// withStore turns a command's first argument into a store.
func (a *app) withStore(use func(context.Context, namedStore, []string) error) func(context.Context, *scheduler.Scheduler, []string) error {
	return func(ctx context.Context, s *scheduler.Scheduler, args []string) error {
		name := args[0]
		if err := scheduler.CheckName("store", name); err != nil {
			return err
		}
		functions, err := s.Functions(ctx)
		if err != nil {
			return err
		}
		var used []string
		for _, f := range functions {
			used = append(used, f.Settings.StoreOf(f.Name))
		}
		if !slices.Contains(used, name) {
			if i := slices.IndexFunc(functions, func(f scheduler.Function) bool { return f.Name == name }); i >= 0 {
				name = used[i]
			} else {
				a.Notef("No deployed function uses the store %q%s", name, sentenceEnd(scheduler.DidYouMean(name, used)))
			}
		}
		return use(ctx, namedStore{Store: s.Store(name), name: name, target: describeTarget(s)}, args[1:])
	}
}
