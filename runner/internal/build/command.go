package build

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/wasmrunner/wasm-runner/runner/internal/project"
	"github.com/wasmrunner/wasm-runner/runner/internal/watch"
)

// toolchains recognise a missing toolchain from what a failed command printed.
var toolchains = []struct{ symptom, advice string }{
	{`\b(cargo|rustc|rustup)` + notFound, "Install Rust from https://rustup.rs, then run: rustup target add wasm32-wasip1"},
	{`target may not be installed|can't find crate for .(std|core).|could not find specification for target`,
		"Install Rust's WASI target: rustup target add wasm32-wasip1 (on Debian 12: apt install libstd-rust-dev-wasm32, where it is called wasm32-wasi)"},
	{`\bclang` + notFound + `|wasm-ld.*(doesn't exist|not found)|libclang_rt\.builtins-wasm32|cannot open crt1|'std(io|lib)\.h' file not found`,
		"Install clang with its WASI libraries: apt install clang lld wasi-libc libclang-rt-dev-wasm32, or the WASI SDK from https://github.com/WebAssembly/wasi-sdk"},
	{`\b(npm|npx|node)` + notFound, "Install Node.js from https://nodejs.org, then run: npm install"},
	{`\basc` + notFound, "Install the AssemblyScript compiler: npm install"},
	{`\btinygo` + notFound, "Install TinyGo from https://tinygo.org/getting-started/install"},
	{`\bgo` + notFound, "Install Go from https://go.dev/dl"},
	{notFound, "Install the missing program, or add its folder to PATH"},
}

// notFound is what shells print after the name of a program that they lack.
const notFound = `(: (command )?not found|' is not recognized)`

func runCommand(ctx context.Context, dir, command string) error {
	cmd := shell(ctx, command)
	cmd.Dir = dir
	cmd.WaitDelay = time.Second // a daemon that the build started may keep its output open
	stopWithChildren(cmd)
	out, err := cmd.CombinedOutput()
	if err == nil || cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil
	}
	report := string(out)
	for _, toolchain := range toolchains {
		if regexp.MustCompile(toolchain.symptom).Match(out) {
			report = strings.TrimSpace(report) + "\n" + toolchain.advice
			break
		}
	}
	return fmt.Errorf("its build command ended with %w%s", err, strings.TrimRight("\n"+report, "\r\n"))
}

// KnownInputs are those that it takes no build to find: what a recipe names to
// watch; failing that, the whole project for a command, and the file for a ready module.
func KnownInputs(p *project.Project, recipe project.Recipe) watch.Inputs {
	if recipe.Source != "" {
		return watch.Inputs{Trees: recipe.Watch}
	}
	if recipe.Build == "" {
		return watch.Inputs{Files: []string{recipe.Wasm}}
	}
	inputs := watch.Inputs{Trees: recipe.Watch, Except: []string{recipe.Wasm, p.File()}}
	if len(recipe.Watch) == 0 {
		inputs.Trees = []string{p.Dir}
	}
	return inputs
}
