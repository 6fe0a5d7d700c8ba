package rig

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Command returns a command that runs in dir. It inherits no variable that would
// change Runner's settings or send it to another Redis.
func Command(ctx context.Context, dir, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "RUNNER_") || strings.HasPrefix(variable, "OTEL_")
	})
	return cmd
}

// Output runs a command and returns its stdout, or an error that has its stderr.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, tail(stderr.Bytes()))
	}
	return out, nil
}

func tail(log []byte) []byte { return log[max(0, len(log)-2000):] }

// Process is a program in the background. It logs to a file, which unlike a pipe
// takes no CPU from the harness.
type Process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
}

// Start starts a command, with its log in dir.
func Start(cmd *exec.Cmd, dir string) (*Process, error) {
	log, err := os.CreateTemp(dir, filepath.Base(cmd.Path)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if cmd.Stderr = log; cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, log: log.Name(), exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // Err reports it
	}()
	return p, nil
}

// Await waits until the process has logged some text.
func (p *Process) Await(ctx context.Context, text string) error {
	return Until(ctx, fmt.Sprintf("%s to log %q", p.cmd, text), func() (bool, error) {
		log, err := os.ReadFile(p.log)
		if err == nil {
			err = p.Err()
		}
		return bytes.Contains(log, []byte(text)), err
	})
}

// Err returns nil while the process runs, and after that the end of its log.
func (p *Process) Err() error {
	select {
	case <-p.exited:
		log, _ := os.ReadFile(p.log)
		return fmt.Errorf("%s ended with %s\n%s", p.cmd, p.cmd.ProcessState, tail(log))
	default:
		return nil
	}
}

// Stop asks the process to end, kills it if it will not, and waits for it.
func (p *Process) Stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	defer time.AfterFunc(10*time.Second, func() { _ = p.cmd.Process.Kill() }).Stop()
	<-p.exited
}
