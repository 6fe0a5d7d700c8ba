//go:build unix

package precompile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/wasmrunner/wasm-runner/functions/internal/wasmtest"
)

func TestAChildFillsTheCacheWithValidModulesOnly(t *testing.T) {
	for code, want := range map[string]int{"nop": 1, "i32.add": 0} {
		dir := t.TempDir()
		err := Into(t.Context(), dir, wasmtest.Module{Funcs: []wasmtest.Func{{Code: code}}}.Bytes())
		if files, _ := filepath.Glob(filepath.Join(dir, "*", "*")); err != nil || len(files) != want {
			t.Errorf("%s left %q, %v", code, files, err)
		}
	}
}

func TestTheDeathOfAChildIsAnError(t *testing.T) {
	for script, want := range map[string]string{
		`printf 'panic: BUG\n\ngoroutine 7' >&2; exit 2`: "failed: panic: BUG",
		`kill -KILL $$`: "lack of memory",
	} {
		program := filepath.Join(t.TempDir(), "compiler")
		if err := os.WriteFile(program, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := run(t.Context(), program, t.TempDir(), nil); !errors.Is(err, ErrFailed) || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("%s gave %v", script, err)
		}
	}
	if err := run(t.Context(), filepath.Join(t.TempDir(), "absent"), t.TempDir(), nil); err != nil {
		t.Errorf("a child that cannot start gave %v", err)
	}
}
