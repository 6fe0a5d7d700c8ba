package scheduler

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// DefaultURL is the Redis that is used when none is named.
const DefaultURL = "redis://127.0.0.1:6379"

// RedactURL returns a Redis URL with its passwords hidden, those in its query too.
func RedactURL(raw string) string {
	u, err := parseURL(raw)
	if err != nil {
		return "(a malformed URL)"
	}
	const hidden = "xxxxx"
	if _, hasPassword := u.User.Password(); u.User != nil && !hasPassword {
		u.User = url.User(hidden) // redis-cli reads a lone name as the password
	}
	query := u.Query()
	for name := range query {
		if strings.Contains(strings.ToLower(name), "pass") {
			query.Set(name, hidden)
		}
	}
	u.RawQuery = strings.NewReplacer("%3A", ":", "%2F", "/").Replace(query.Encode())
	return u.Redacted()
}

// parseURL never quotes the URL, as a malformed one may show its password anywhere.
func parseURL(raw string) (*url.URL, error) {
	if !strings.Contains(raw, "://") {
		return nil, errorf(ErrInvalid, "the Redis URL has no scheme; write it like %s", DefaultURL)
	}
	u, err := url.Parse(raw)
	if err == nil {
		_, err = url.ParseQuery(u.RawQuery)
	}
	if err != nil || u.Fragment != "" || u.Scheme != "unix" && strings.Contains(u.Path, "@") || splitPassword(u) {
		return nil, errorf(ErrInvalid, "the Redis URL is malformed; write it like redis://user:password@host:6379, "+
			"with any of / ? # @ %% & ; in the password percent-encoded")
	}
	return u, nil
}

// splitPassword finds in a query what is left of "user:pass?word@host" or "password=pass&word".
func splitPassword(u *url.URL) bool {
	for parameter := range strings.SplitSeq(u.RawQuery, "&") {
		name, _, hasValue := strings.Cut(parameter, "=")
		if parameter != "" && !hasValue || strings.Contains(name, "@") {
			return true
		}
	}
	// In "user:12?pass=word@host", only the digits look like a port.
	return u.Host != "" && u.User == nil && strings.Contains(u.RawQuery, "@")
}

// backend reaches the one primary that has a namespace.
type backend struct {
	single  *redis.Client // a plain Redis, or the primary that Sentinel names
	cluster *redis.ClusterClient
}

func (b backend) primary(ctx context.Context, key string) (*redis.Client, error) {
	if b.cluster != nil {
		return b.cluster.MasterForKey(ctx, key)
	}
	return b.single, nil
}

func (b backend) close() error {
	if b.cluster != nil {
		return b.cluster.Close()
	}
	return b.single.Close()
}

// go-redis's own retries are off: only this package knows whether a request may
// have run, and for how long it is safe to send again. RESP2 spares each reply
// a check for push messages.
const (
	noRetries   = -1
	protocol    = 2
	dialTimeout = 3 * time.Second
	ioTimeout   = 3 * time.Second
	poolSize    = 16
)

// newBackend does not connect.
func newBackend(raw string) (backend, error) {
	u, err := parseURL(raw)
	if err != nil {
		return backend{}, err
	}
	b, err := backendFor(u)
	if err != nil {
		return backend{}, errorf(ErrInvalid, "Redis URL %s: %w", RedactURL(raw), err)
	}
	return b, nil
}

func backendFor(u *url.URL) (backend, error) {
	var topology string
	u.Scheme, topology, _ = strings.Cut(u.Scheme, "+")
	if !slices.Contains([]string{"redis", "rediss", "unix"}, u.Scheme) || !slices.Contains([]string{"", "sentinel", "cluster"}, topology) {
		return backend{}, errors.New("it must start with redis://, rediss://, unix://, redis+sentinel:// or redis+cluster://")
	}
	secure, err := takeTLS(u)
	if err != nil {
		return backend{}, err
	}
	switch topology {
	case "":
		o, err := redis.ParseURL(u.String())
		if err != nil {
			return backend{}, err
		}
		o.MaxRetries, o.DialerRetries, o.Protocol, o.DisableIdentity, o.ContextTimeoutEnabled = noRetries, 1, protocol, true, true
		applyDefaults(&o.DialTimeout, &o.ReadTimeout, &o.PoolSize, &o.PipelinePoolSize)
		secure(o.TLSConfig)
		return backend{single: redis.NewClient(o)}, nil
	case "sentinel":
		o, err := redis.ParseFailoverURL(u.String())
		if err != nil {
			return backend{}, err
		}
		if o.MasterName == "" {
			return backend{}, fmt.Errorf("it names no primary; add ?master_name=NAME")
		}
		if o.RouteByLatency || o.RouteRandomly || o.ReplicaOnly {
			return backend{}, fmt.Errorf("only the primary can be used; leave out route_by_latency, route_randomly and replica_only")
		}
		o.MaxRetries, o.DialerRetries, o.Protocol, o.DisableIdentity, o.ContextTimeoutEnabled = noRetries, 1, protocol, true, true
		applyDefaults(&o.DialTimeout, &o.ReadTimeout, &o.PoolSize, &o.PipelinePoolSize)
		secure(o.TLSConfig)
		return backend{single: redis.NewFailoverClient(o)}, nil
	default:
		o, err := redis.ParseClusterURL(u.String())
		if err != nil {
			return backend{}, err
		}
		o.MaxRetries, o.DialerRetries, o.Protocol, o.DisableIdentity, o.ContextTimeoutEnabled = noRetries, 1, protocol, true, true
		applyDefaults(&o.DialTimeout, &o.ReadTimeout, &o.PoolSize, &o.PipelinePoolSize)
		secure(o.TLSConfig)
		return backend{cluster: redis.NewClusterClient(o)}, nil
	}
}

func applyDefaults(dial, read *time.Duration, pool, pipelinePool *int) {
	*dial, *read, *pool = cmp.Or(*dial, dialTimeout), cmp.Or(*read, ioTimeout), cmp.Or(*pool, poolSize)
	*pipelinePool = -1 // none, so that dropSilent reaches every connection
}

// takeTLS removes the parameters that name PEM files, which go-redis does not
// know, and returns a function that applies them.
func takeTLS(u *url.URL) (func(*tls.Config), error) {
	query := u.Query()
	ca, cert, key := query.Get("tls_ca"), query.Get("tls_cert"), query.Get("tls_key")
	for _, name := range []string{"tls_ca", "tls_cert", "tls_key"} {
		query.Del(name)
	}
	u.RawQuery = query.Encode()
	if ca+cert+key != "" && u.Scheme != "rediss" {
		return nil, fmt.Errorf("it names TLS files, but only a scheme that starts with rediss uses TLS")
	}
	var roots *x509.CertPool
	if ca != "" {
		pem, err := os.ReadFile(ca)
		if err != nil {
			return nil, fmt.Errorf("tls_ca: %w", err)
		}
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls_ca: %s holds no PEM certificate", ca)
		}
	}
	var own []tls.Certificate
	if cert+key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("tls_cert and tls_key: %w", err)
		}
		own = append(own, pair)
	}
	return func(config *tls.Config) {
		if config != nil {
			// With no name set, each node is checked against the one that it is dialled by.
			config.RootCAs, config.Certificates, config.ServerName = roots, own, ""
		}
	}, nil
}
