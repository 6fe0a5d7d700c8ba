package cli

import (
	"context"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/wasmrunner/wasm-runner/scheduler/schedule"
)

// tickJSON is one line of `cron next --json`.
type tickJSON struct {
	Tick string `json:"tick"`
}

func (a *app) cronNextCommand() *cli.Command {
	timezone := timezoneFlag()
	from := timeFlag("from", "start after this `TIME`, which is local unless it has a zone (default now)")
	howMany := numberFlag("count", "print `N` ticks (default 5)", 1)
	return a.leaf(command{
		name: "next", args: "SCHEDULE", summary: "print a schedule's next ticks; needs no Redis",
		examples: []string{`runner cron next "30 2 * * *" --timezone Europe/Berlin --from 2027-03-27 --count 3`},
		flags:    []cli.Flag{timezone, from, howMany, a.json},
		run: func(_ context.Context, args []string) error {
			parsed, err := schedule.Parse(args[0], timezone.value)
			if err != nil {
				return asUsage(err)
			}
			for tick := range parsed.Ticks(from.or(time.Now()), howMany.or(5)) {
				if a.WriteErr() != nil {
					break
				}
				text := tick.Format(time.RFC3339Nano)
				if err := report(a, tickJSON{text}, "%s", text); err != nil {
					return err
				}
			}
			return nil
		},
	})
}
