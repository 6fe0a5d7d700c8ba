package project

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestLocateOrder(t *testing.T) {
	dir := t.TempDir()
	const profiles = "[profiles.live]\nredis = 'redis://:secret@live'\nnamespace = 'live'\n"
	bare, file, live := mustLoad(t, dir, "", ""), mustLoad(t, dir, "redis = 'redis://file'", ""), mustLoad(t, dir, profiles, "live")
	flag, env, dev := Target{Redis: "redis://flag"}, Target{Redis: "redis://env"}, Target{Redis: "redis://dev", Namespace: "mine"}
	locate := func(flags, env Target, p *Project) Target {
		t.Helper()
		target, _, err := Locate(flags, env, p)
		if err != nil {
			t.Fatal(err)
		}
		return target
	}
	equal(t, "nothing named", locate(Target{}, Target{}, bare), Target{})

	lock, err := bare.LockDev(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer lock.Release()
	if err := lock.Announce(Dev{Target: dev}); err != nil {
		t.Fatal(err)
	}
	equal(t, "flag", locate(flag, env, file), flag)
	equal(t, "variable", locate(Target{}, env, file), env)
	equal(t, "variable, with no project", locate(Target{}, env, nil), env)
	equal(t, "file", locate(Target{}, Target{}, file), file.Target)
	equal(t, "dev", locate(Target{}, Target{}, bare), dev)
	equal(t, "dev, in another namespace", locate(Target{Namespace: "n"}, Target{}, bare), Target{Redis: dev.Redis, Namespace: "n"})
	equal(t, "a profile and a variable that agree", locate(Target{}, live.Target, live), live.Target)
	equal(t, "a flag that settles a conflict", locate(flag, env, live), Target{Redis: flag.Redis, Namespace: "live"})

	for variable, env := range map[string]Target{RedisVariable: env, NamespaceVariable: {Namespace: "other"}} {
		_, _, err := Locate(Target{}, env, live)
		if err == nil || !strings.Contains(err.Error(), variable) || strings.Contains(err.Error(), "secret") {
			t.Errorf("a profile against %s: got %v", variable, err)
		}
	}
}

func TestOnlyALiveDevIsFound(t *testing.T) {
	p := mustLoad(t, t.TempDir(), "", "")
	lock, err := p.LockDev(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	announced := Dev{Target: Target{Redis: "redis://:password@dev"}, Ready: true}
	if err := lock.Announce(announced); err != nil {
		t.Fatal(err)
	}
	equal(t, "while it runs", p.RunningDev(), &announced)
	if _, err := p.LockDev(t.Context()); err == nil || !strings.Contains(err.Error(), "already running") {
		t.Errorf("a second dev: got %v", err)
	}
	for _, name := range []string{"", devFile} {
		info, err := os.Stat(filepath.Join(p.Dir, StateDir, name))
		if err != nil || runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s/%s is not private: %v, %v", StateDir, name, info, err)
		}
	}
	// A process that is killed loses its lock and leaves its file.
	if err := lock.lock.Unlock(); err != nil {
		t.Fatal(err)
	}
	equal(t, "once it has died", p.RunningDev(), nil)
}
