package measure

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wasmrunner/wasm-runner/bench/internal/queue"
	"github.com/wasmrunner/wasm-runner/bench/internal/rig"
)

// distant repeats some measures with producers and workers behind a proxy.
func distant() []Measure {
	behind := func(name, function string, run func(context.Context, *Bench, contest) error) Measure {
		return Measure{Name: "distant/" + name, run: func(ctx context.Context, b *Bench) error {
			proxy, err := rig.NewProxy(b.Rig.Redis.Address, time.Millisecond)
			if err != nil {
				return err
			}
			defer proxy.Close()
			return run(ctx, b, contest{among: everyone, setup: queue.Setup{Address: proxy.Addr().String(), Functions: []string{function}}, regime: faraway})
		}}
	}
	return []Measure{
		behind("ping", "", ping),
		behind("drain", "echo", func(ctx context.Context, b *Bench, c contest) error {
			return b.drainRate(ctx, throughput("Drain, distant"), c, load{jobs: faraway.jobs})
		}),
		behind("enqueue", "echo", func(ctx context.Context, b *Bench, c contest) error {
			return b.enqueueRate(ctx, throughput("Single enqueues from 50 callers, distant"), c, 5000, queue.Single)
		}),
		behind("latency", "stamp", func(ctx context.Context, b *Bench, c contest) error {
			c.among, c.regime = withBullMQ, idle
			return b.latency(ctx, c, "Enqueue to start, distant", 0)
		}),
	}
}

// ping shows what the proxy really adds, which depends on the system's timers.
func ping(ctx context.Context, b *Bench, c contest) error {
	const pings = 100
	client := redis.NewClient(&redis.Options{Addr: c.setup.Address})
	defer client.Close()
	start := time.Now()
	for range pings {
		if err := client.Ping(ctx).Err(); err != nil {
			return err
		}
	}
	b.note("A PING through the proxy takes %.2f ms.", millis(time.Since(start))/pings)
	return nil
}
