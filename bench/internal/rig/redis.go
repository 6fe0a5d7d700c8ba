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

// Usage is what a Redis has consumed.
type Usage struct {
	CPU time.Duration
	// Memory is in bytes, and leaves out the buffers of connections.
	Memory float64
}

// Usage reads the server's own accounts.
func (r *Redis) Usage(ctx context.Context) (Usage, error) {
	info := r.InfoMap(ctx)
	err := info.Err()
	number := func(section, name string) (value float64) {
		if err == nil {
			value, err = strconv.ParseFloat(info.Item(section, name), 64)
		}
		return value
	}
	seconds := number("CPU", "used_cpu_user") + number("CPU", "used_cpu_sys")
	memory := number("Memory", "used_memory") - number("Memory", "mem_clients_normal")
	return Usage{time.Duration(seconds * float64(time.Second)), memory}, err
}
