package scheduler

import (
	"crypto/sha1"
	"embed"
	"encoding/hex"
	"strings"
	"sync"
)

//go:embed lua
var luaFiles embed.FS

// script is a file of lua/, after the files of lua/prelude/ that it uses.
type script struct {
	// durable scripts end in durably(), and are confirmed by the replicas.
	durable bool
	text    func() (source, sha string)
}

func newScript(name string, preludes ...string) *script {
	return &script{text: sync.OnceValues(func() (string, string) {
		source := "local FORMAT = '" + itoa(Format) + "'\n" + luaSource("prelude/base") + luaSource("prelude/receipts")
		// For each local that a new closure uses, Lua walks a list of those in the enclosing
		// function, and the most used are the furthest. From one function further in there is
		// no walk, which halves every call's set-up. Lua lets it use 60 of the outer locals.
		source += "return (function()\n"
		for _, prelude := range preludes {
			source += luaSource("prelude/" + prelude)
		}
		source += luaSource(name) + "end)()"
		sum := sha1.Sum([]byte(source))
		return source, hex.EncodeToString(sum[:])
	})}
}

func newDurableScript(name string, preludes ...string) *script {
	s := newScript(name, preludes...)
	s.durable = true
	return s
}

// luaSource leaves out comment lines, which the embedded store would parse at every call.
func luaSource(name string) string {
	text, err := luaFiles.ReadFile("lua/" + name + ".lua")
	if err != nil {
		panic(err)
	}
	var code strings.Builder
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--") {
			code.WriteString(line + "\n")
		}
	}
	return code.String()
}

// withJobs lists what it takes to change a job's state, and then more.
func withJobs(more ...string) []string {
	return append([]string{"functions", "records", "rotations", "locks", "retention", "transitions"}, more...)
}

var (
	enqueueScript  = newDurableScript("enqueue", withJobs("creation")...)
	exchangeScript = newScript("exchange", withJobs("creation", "stores", "effects", "sessions", "claims")...)
	commitScript   = newScript("commit", withJobs("creation", "stores", "effects", "sessions")...)
	spawnScript    = newScript("spawn", withJobs("creation", "sessions")...)
	sweepScript    = newScript("sweep", withJobs("stores", "sessions")...)
	fireScript     = newDurableScript("fire", withJobs("creation")...)
	controlScript  = newDurableScript("control", withJobs()...)
	catalogScript  = newDurableScript("catalog", "functions", "records", "rotations", "retention")
	sessionScript  = newScript("session", "functions", "records", "rotations", "sessions")
	watchScript    = newScript("watch", "functions", "records", "retention")
	writeScript    = newDurableScript("write", "stores")
	liveScript     = newScript("live", "sessions")
	pageScript     = newScript("page", "records", "sessions")
	oldestScript   = newScript("oldest", "records")
	stashScript    = newScript("stash")
)
