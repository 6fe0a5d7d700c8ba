package rig

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// Redis is a server that the rig started, and so is free to flush. It has the
// default settings, less persistence.
type Redis struct {
	*redis.Client
	Address string
	process *Process
}

func startRedis(ctx context.Context, dir string) (*Redis, error) {
	address, err := FreeAddress()
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	process, err := Start(Command(ctx, dir, "redis-server", "--bind", host, "--port", port, "--save", ""), dir)
	if err != nil {
		return nil, fmt.Errorf("the benchmarks need Redis installed: %w", err)
	}
	// Its own log, and not an answer on the port, shows that the port is this server's.
	if err := process.Await(ctx, "Ready to accept connections"); err != nil {
		process.Stop()
		return nil, err
	}
	return &Redis{redis.NewClient(&redis.Options{Addr: address, ReadTimeout: time.Minute}), address, process}, nil
}

func (r *Redis) stop() {
	_ = r.Close()
	r.process.Stop()
}

// CPU returns the processor time that the server has used.
func (r *Redis) CPU(ctx context.Context) (time.Duration, error) {
	seconds, err := r.sum(ctx, "CPU", "used_cpu_user", "used_cpu_sys")
	return time.Duration(seconds * float64(time.Second)), err
}

// Memory returns the bytes in use. It first has the other clients reconnect, as
// their buffers can outweigh the data.
func (r *Redis) Memory(ctx context.Context) (float64, error) {
	if err := r.ClientKillByFilter(ctx, "TYPE", "normal").Err(); err != nil {
		return 0, err
	}
	return r.sum(ctx, "Memory", "used_memory")
}

func (r *Redis) sum(ctx context.Context, section string, fields ...string) (total float64, err error) {
	info, err := r.InfoMap(ctx, section).Result()
	for i := 0; err == nil && i < len(fields); i++ {
		var value float64
		value, err = strconv.ParseFloat(info[section][fields[i]], 64)
		total += value
	}
	return total, err
}
