package project

import (
	"cmp"
	"fmt"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// The variables that name a target.
const (
	RedisVariable     = "RUNNER_REDIS_URL"
	NamespaceVariable = "RUNNER_NAMESPACE"
)

// Locate chooses a command's target: from its flags, then the environment, then
// the project (which may be nil), then a `runner dev` running in the project.
// What none of them names is left empty, for the scheduler's default.
func Locate(flags, env Target, p *Project) (target Target, via *Dev, err error) {
	if p == nil {
		return flags.or(env), nil, nil
	}
	conflict := func(flag, variable, profile string) bool {
		return flag == "" && variable != "" && profile != "" && variable != profile
	}
	const advice = "profile %q names the %s %s, but %s names %s; unset the variable, or choose with --%s"
	if conflict(flags.Redis, env.Redis, p.ProfileTarget.Redis) {
		return Target{}, nil, fmt.Errorf(advice, p.Profile, "Redis", scheduler.RedactURL(p.ProfileTarget.Redis),
			RedisVariable, scheduler.RedactURL(env.Redis), "redis")
	}
	if conflict(flags.Namespace, env.Namespace, p.ProfileTarget.Namespace) {
		return Target{}, nil, fmt.Errorf(advice, p.Profile, "namespace", p.ProfileTarget.Namespace,
			NamespaceVariable, env.Namespace, "namespace")
	}
	if target = flags.or(env).or(p.Target); target.Redis != "" {
		return target, nil, nil
	}
	if via = p.RunningDev(); via != nil {
		target = flags.or(env).or(p.ProfileTarget).or(via.Target)
	}
	return target, via, nil
}

func (t Target) or(fallback Target) Target {
	return Target{Redis: cmp.Or(t.Redis, fallback.Redis), Namespace: cmp.Or(t.Namespace, fallback.Namespace)}
}
