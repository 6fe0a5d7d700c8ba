package api

import (
	"encoding/json"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"
)

// answer is a whole response, made before any of it is sent.
type answer struct {
	status      int
	contentType string
	body        []byte
	// job is the id of the job that it is about, and replayed says that an
	// earlier request made that job.
	job      string
	replayed bool
}

func withJSON[T any](status int, value T) (answer, error) {
	body, err := json.Marshal(value)
	return answer{status: status, contentType: "application/json", body: append(body, '\n')}, err
}

// found answers with what an operation returned.
func found[T any](value T, err error) (answer, error) {
	if err != nil {
		return answer{}, err
	}
	return withJSON(http.StatusOK, value)
}

// listed is [found] for a list, which goes in an object under a name.
func listed[T any](name string, items []T, err error) (answer, error) {
	return found(map[string][]T{name: orEmpty(items)}, err)
}

// orEmpty keeps an empty list from becoming null.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

func done(err error) (answer, error) { return answer{status: http.StatusNoContent}, err }

// withBytes answers with a payload, output or value. Whatever it holds, its
// type is one that no browser runs.
func withBytes(body []byte) answer {
	contentType := "application/octet-stream"
	if utf8.Valid(body) {
		contentType = "text/plain; charset=utf-8"
		if json.Valid(body) {
			contentType = "application/json"
		}
	}
	return answer{status: http.StatusOK, contentType: contentType, body: body}
}

func (a answer) write(w http.ResponseWriter) {
	// It can only fail on a connection that is gone, as the write then does.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout))
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", "sandbox; default-src 'none'; frame-ancestors 'none'")
	if a.contentType != "" {
		header.Set("Content-Type", a.contentType)
		header.Set("Content-Length", strconv.Itoa(len(a.body)))
	}
	if a.job != "" {
		header.Set("Runner-Job-Id", a.job)
		if a.status == http.StatusAccepted {
			header.Set("Location", "/v1/jobs/"+a.job)
		}
	}
	if a.replayed {
		header.Set("Runner-Duplicate", "true")
	}
	switch a.status {
	case http.StatusUnauthorized:
		header.Set("WWW-Authenticate", `Bearer realm="runner"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		header.Set("Retry-After", "1")
	}
	w.WriteHeader(a.status)
	_, _ = w.Write(a.body)
}
