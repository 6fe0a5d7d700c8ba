package cli

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/scaffold"
)

// initJSON is what `init` reports.
type initJSON struct {
	Dir      string   `json:"dir"`
	Language string   `json:"language"`
	Files    []string `json:"files"`
}

func (a *app) initCommand() *cli.Command {
	language := choiceFlag("lang", "the handler's `LANGUAGE` (default go)", scaffold.Languages()...)
	return a.leaf(command{
		name: "init", args: "DIR", summary: "start a project with one function, hello",
		examples: []string{"runner init myapp", "runner init myapp --lang rust"},
		flags:    []cli.Flag{language, a.json},
		run: func(_ context.Context, args []string) error {
			dir, lang := args[0], language.or("go")
			files, err := scaffold.Init(dir, lang)
			if errors.Is(err, fs.ErrExist) {
				return asUsage(err)
			} else if err != nil {
				return err
			}
			if err := report(a, initJSON{Dir: dir, Language: lang, Files: files}, "Created a %s project in %s.", lang, dir); err != nil || a.json.on {
				return err
			}
			a.Notef("\nNext:")
			if filepath.Clean(dir) != "." {
				a.Notef("  cd %s", pick(strings.ContainsRune(dir, ' '), `"`+dir+`"`, dir))
			}
			a.Notef(`  runner run hello --data '{"name":"Ada"}'   # once, here`)
			a.Notef(`  runner dev                                 # a worker that rebuilds on every edit`)
			return nil
		},
	})
}
