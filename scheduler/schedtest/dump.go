package schedtest

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Dump returns the commands that would make a server's lasting keys again: one a
// line, with its arguments quoted as in Go.
func (s *Server) Dump(t testing.TB) string {
	t.Helper()
	ctx, client := t.Context(), s.Client(t, "")
	var dump strings.Builder
	for _, key := range slices.Sorted(slices.Values(client.Keys(ctx, "*").Val())) {
		if client.TTL(ctx, key).Val() != -1 {
			continue
		}
		write := func(command string, args ...string) {
			fmt.Fprintf(&dump, "%s %q", command, key)
			for _, arg := range args {
				fmt.Fprintf(&dump, " %+q", arg)
			}
			dump.WriteString("\n")
		}
		switch kind := client.Type(ctx, key).Val(); kind {
		case "string":
			write("SET", client.Get(ctx, key).Val())
		case "list":
			write("RPUSH", client.LRange(ctx, key, 0, -1).Val()...)
		case "set":
			write("SADD", client.SMembers(ctx, key).Val()...)
		case "hash":
			fields := client.HGetAll(ctx, key).Val()
			for _, field := range slices.Sorted(maps.Keys(fields)) {
				write("HSET", field, fields[field])
			}
		case "zset":
			for _, z := range client.ZRangeWithScores(ctx, key, 0, -1).Val() {
				write("ZADD", strconv.FormatFloat(z.Score, 'f', -1, 64), fmt.Sprint(z.Member))
			}
		default:
			t.Fatalf("cannot dump the %s %q", kind, key)
		}
	}
	return dump.String()
}

// Load runs the commands in a file that [Server.Dump] made. A line that starts with # is a comment.
func (s *Server) Load(t testing.TB, file string) {
	t.Helper()
	dump, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	client := s.Client(t, "")
	for line := range strings.Lines(string(dump)) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name == "#" {
			continue
		}
		command := []any{name}
		for rest != "" {
			quoted, err := strconv.QuotedPrefix(rest)
			if err != nil {
				t.Fatalf("%s: %v in %q", file, err, line)
			}
			arg, _ := strconv.Unquote(quoted)
			command, rest = append(command, arg), strings.TrimSpace(rest[len(quoted):])
		}
		Do(t, client, command...)
	}
}
