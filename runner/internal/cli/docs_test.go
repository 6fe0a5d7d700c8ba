package cli

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/runner/internal/console"
)

func eachCommand(c *cli.Command, visit func(*cli.Command)) {
	visit(c)
	for _, sub := range c.Subcommands {
		eachCommand(sub, visit)
	}
}

func TestEveryCommandAndFlagIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	root := newApp(&console.Console{}, "").commands()
	eachCommand(root, func(c *cli.Command) {
		var wanted []string
		if c.Action != nil {
			wanted = append(wanted, regexp.QuoteMeta(strings.TrimSpace(c.HelpName+" "+c.ArgsUsage))+"(`|\n)")
		}
		for _, flag := range c.Flags {
			wanted = append(wanted, "--"+flag.Names()[0]+"[` ]")
			for _, variable := range regexp.MustCompile(`RUNNER_\w+`).FindAllString(flag.String(), -1) {
				wanted = append(wanted, "`"+variable+"`")
			}
		}
		for _, pattern := range wanted {
			if !regexp.MustCompile(pattern).Match(page) {
				t.Errorf("%s: docs/commands.md has nothing that matches %q", c.HelpName, pattern)
			}
		}
	})
	for _, flag := range regexp.MustCompile("`--([a-z-]+)").FindAllSubmatch(page, -1) {
		if name := string(flag[1]); name != "help" && findFlag(root, name) == nil {
			t.Errorf("docs/commands.md has --%s, which no command does", name)
		}
	}
}

func TestEveryHelpHasAnExampleThatParses(t *testing.T) {
	// In an example, the words of a command that go on to a pipe, comment or closing bracket.
	calls := regexp.MustCompile(`runner ((?:"[^"]*"|'[^']*'|[^|&>#)\n])*)`)
	words := regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
	root := newApp(&console.Console{}, "").commands()
	eachCommand(root, func(c *cli.Command) {
		var help strings.Builder
		code := Main(t.Context(), &console.Console{Out: &help, Err: &help}, "", append(strings.Fields(c.HelpName)[1:], "--help"))
		_, examples, _ := strings.Cut(help.String(), "Examples:\n")
		if code != 0 || !strings.Contains(c.UsageText, c.HelpName) || !strings.Contains(examples, strings.Split(c.UsageText, "\n")[0]) {
			t.Errorf("%s has no example in its help:\n%s", c.HelpName, help.String())
		}
		for _, call := range calls.FindAllStringSubmatch(c.UsageText, -1) {
			line, err := parseLine(root, words.FindAllString(call[1], -1))
			if err == nil && !strings.Contains(c.UsageText, "xargs "+call[0]) {
				err = checkArgs(line.command, line.args)
			}
			if err != nil {
				t.Errorf("%s: %v", call[0], err)
			}
		}
	})
}
