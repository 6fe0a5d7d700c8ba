package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/wasmrunner/wasm-runner/scheduler"
)

// request is an authorised request.
type request struct {
	*http.Request
	ctx    context.Context
	caller role
	query  query
}

// name is the function, trigger or store that the path names.
func (r *request) name() string { return r.PathValue("name") }

// body reads the body, which what names in errors. One that declares a length
// past the limit is refused unread.
func (r *request) body(what string, limit scheduler.Size) ([]byte, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, problemf(http.StatusUnsupportedMediaType, "Content-Encoding %q is not decoded; send %s as it is", encoding, what)
	}
	if r.ContentLength > int64(limit) {
		return nil, problemf(http.StatusRequestEntityTooLarge, "%s is %d bytes; the limit is %s", what, r.ContentLength, limit)
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, int64(limit)+1))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, problemf(http.StatusRequestTimeout, "%s did not arrive within %s; nothing was changed", what, scheduler.Duration(readTimeout))
	case err != nil:
		return nil, problemf(http.StatusBadRequest, "%s was cut short (%v); nothing was changed", what, err)
	case len(body) > int(limit):
		return nil, problemf(http.StatusRequestEntityTooLarge, "%s is over the limit of %s", what, limit)
	}
	return body, nil
}

// decodeBody reads a body that is one JSON value.
func decodeBody[T any](r *request, limit scheduler.Size) (T, error) {
	var value T
	body, err := r.body("the body", limit)
	if err != nil {
		return value, err
	}
	// Decoding would replace such bytes, and so change a payload.
	if !utf8.Valid(body) {
		return value, problemf(http.StatusBadRequest, "the body is not UTF-8; send JSON, with any binary data in base64")
	}
	return value, decode("the body", bytes.TrimPrefix(body, []byte("\uFEFF")), &value)
}

// decode lays one JSON value over into, and refuses fields that T does not have.
func decode[T any](what string, text []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return unreadable(what, err)
	}
	if len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0 {
		return problemf(http.StatusBadRequest, "%s goes on after its first JSON value; send one object", what)
	}
	return nil
}

// unreadable words a decoder's error for a client, who knows nothing of Go's types.
func unreadable(what string, err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return problemf(http.StatusBadRequest, "%s cannot have a JSON %s as %s", what, mismatch.Value, cmp.Or(mismatch.Field, "its whole value"))
	}
	if errors.Is(err, io.EOF) {
		return problemf(http.StatusBadRequest, "%s is empty; send a JSON object", what)
	}
	return problemf(http.StatusBadRequest, "%s cannot be read: %s", what, strings.TrimPrefix(err.Error(), "json: "))
}

// payload is a payload inside a JSON body: a string stands for its text, and
// any other value for its JSON, exactly as it was written.
type payload []byte

// UnmarshalJSON implements [json.Unmarshaler].
func (p *payload) UnmarshalJSON(raw []byte) error {
	if raw[0] != '"' && string(raw) != "null" {
		*p = bytes.Clone(raw)
		return nil
	}
	var text string
	err := json.Unmarshal(raw, &text)
	*p = payload(text)
	return err
}
