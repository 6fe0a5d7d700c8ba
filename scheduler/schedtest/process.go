package schedtest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"testing"
)

// Redis starts redis-server on a free loopback port, with no persistence unless serverArgs ask for it.
func Redis(t testing.TB, serverArgs ...string) *Server {
	t.Helper()
	return start(t, nil, serverArgs)
}

// Configured is [Redis] with a configuration file, whose address and folder are overruled.
func Configured(t testing.TB, file string, serverArgs ...string) *Server {
	t.Helper()
	return start(t, []string{file}, serverArgs)
}

func start(t testing.TB, file, serverArgs []string) *Server {
	t.Helper()
	for attempt := 1; ; attempt++ {
		port, dir := FreePort(t), t.TempDir()
		s := &Server{URL: "redis://127.0.0.1:" + port, Addr: "127.0.0.1:" + port, log: filepath.Join(dir, "redis.log")}
		s.args = slices.Concat(file, []string{"--port", port, "--bind", "127.0.0.1", "--dir", dir, "--logfile", s.log})
		if file == nil {
			s.args = append(s.args, "--save", "")
		}
		s.args = append(s.args, serverArgs...)
		logged, started := s.launch(t)
		t.Cleanup(s.Kill)
		if started {
			return s
		}
		if attempt == 3 { // more than bad luck with the port
			t.Fatalf("redis-server did not start:\n%s", logged)
		}
	}
}

var readyLine = regexp.MustCompile(`(?i)ready to accept connections|\+monitor master`)

func (s *Server) launch(t testing.TB) (logged []byte, started bool) {
	t.Helper()
	_ = os.Remove(s.log) // of an earlier life
	command := exec.Command(Need(t, "redis-server"), s.args...)
	command.SysProcAttr = endsWithParent()
	exited, exit := context.WithCancel(context.Background())
	running := make(chan error)
	go func() {
		defer exit()
		// To Linux the parent is a thread, which no other goroutine must take and end.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		running <- command.Start()
		_ = command.Wait()
	}()
	if err := <-running; err != nil {
		t.Fatal(err)
	}
	s.Process, s.exited = command.Process, exited
	Eventually(t, "redis-server to start", func() bool {
		logged, _ = os.ReadFile(s.log)
		return exited.Err() != nil || readyLine.Match(logged)
	})
	return logged, exited.Err() == nil
}

// Kill ends the server as a crash does.
func (s *Server) Kill() {
	_ = s.Process.Kill()
	<-s.exited.Done()
}

// Restart starts a killed server again, on its port and with what it had saved.
func (s *Server) Restart(t testing.TB) {
	t.Helper()
	// An outgoing connection of some other test may have the port for a moment.
	Eventually(t, "redis-server to start again", func() bool {
		_, started := s.launch(t)
		return started
	})
}
