package scheduler

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// Format is the version of what this release stores in Redis.
const Format = 1

// oldestRedis is the major version from which scripts behave as Runner needs.
const oldestRedis = 7

// serverInfo is the reply to INFO. It is empty from a server that forbids the command.
type serverInfo map[string]string

func parseInfo(text string) serverInfo {
	info := serverInfo{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			info[name] = value
		}
	}
	return info
}

func (s *Scheduler) checkServer(ctx context.Context) error {
	var info, format *redis.StringCmd
	var publish *redis.IntCmd
	probe := func(node *redis.Client) error {
		pipe := node.Pipeline()
		info, format, publish = pipe.Info(ctx), pipe.HGet(ctx, s.key("meta"), "format"), pipe.Publish(ctx, s.key("probe"), "")
		_, err := pipe.Exec(ctx)
		switch {
		case parseInfo(info.Val())["cluster_enabled"] == "1" && s.backend.cluster == nil:
			return errors.New("it is a node of a Cluster; start the URL with redis+cluster://")
		case format.Err() != nil:
			return ignoreNil(format.Err())
		case format.Val() == "":
			return err // the pipeline never got a connection
		}
		return nil
	}
	err := s.attempt(ctx, 0, probe)
	if answer := redis.Error(nil); errors.As(err, &answer) && transient(answer) {
		// It is there, but loading its data or moving the slot.
		err = s.attempt(ctx, 10*time.Second, probe)
	}
	if err != nil {
		return err
	}
	if problem := unfit(parseInfo(info.Val()), format.Val()); problem != "" {
		return s.unusable(problem)
	}
	if redis.IsPermissionError(publish.Err()) {
		return errorf(ErrUnavailable, "cannot use Redis at %s: its user may not publish; allow it +@pubsub and the channels &%s*", s.Address(), s.prefix)
	}
	s.replicas.Store(int64(strings.Count(info.Val(), "state=online")))
	return nil
}

func (s *Scheduler) unusable(problem string) error {
	return errorf(ErrUnavailable, "cannot use namespace %q in Redis at %s: %s", s.namespace, s.Address(), problem)
}

// unfit says why a server or namespace must not be used, if so.
func unfit(info serverInfo, format string) string {
	version := info["redis_version"]
	major, _, _ := strings.Cut(version, ".")
	switch policy := info["maxmemory_policy"]; {
	case version != "" && atoi(major) < oldestRedis:
		return "it is version " + version + ", and Runner needs Redis " + strconv.Itoa(oldestRedis) + ".0 or later"
	case strings.HasPrefix(policy, "allkeys-"):
		return "its maxmemory-policy is " + policy + ", which would evict jobs; set maxmemory-policy to noeviction"
	case info["role"] == "slave":
		return "it is a replica; use its primary, or a redis+sentinel:// URL"
	case atoi(format) > Format:
		return tooNew(format)
	}
	return ""
}

func tooNew(format string) string {
	return "its data is in format " + format + ", and this release reads up to format " + strconv.Itoa(Format) + "; upgrade Runner"
}

// isNil reports an empty reply. One that is wrapped is Sentinel's, to a name that it does not know.
func isNil(err error) bool { return err == redis.Nil } //nolint:errorlint // as above

func ignoreNil(err error) error {
	if isNil(err) {
		return nil
	}
	return err
}

// atoi and atoi64 read numbers that Redis or this package wrote; empty is zero.
func atoi(text string) int { return int(atoi64(text)) }

func atoi64(text string) int64 {
	if text == "" {
		return 0
	}
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func itoa[T int | int64](n T) string { return strconv.FormatInt(int64(n), 10) }
