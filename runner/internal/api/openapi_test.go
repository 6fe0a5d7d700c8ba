package api_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/redis/go-redis/v9/logging"

	"github.com/wasmrunner/wasm-runner/runner/internal/api"
	"github.com/wasmrunner/wasm-runner/runner/internal/api/apitest"
)

var (
	document *openapi3.T
	// documented finds the operation of a request; its handlers never run.
	documented = http.NewServeMux()
	// succeeded holds the operations that some test has seen succeed.
	succeeded sync.Map
)

// TestMain fails a whole run in which an operation never succeeded, as its
// answer was then never compared with the document.
func TestMain(m *testing.M) {
	logging.Disable()
	var err error
	if document, err = openapi3.NewLoader().LoadFromFile("openapi.yaml"); err != nil {
		panic(err)
	}
	var patterns []string
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			patterns = append(patterns, method+" "+path)
			documented.Handle(method+" "+path, http.NotFoundHandler())
			for _, response := range operation.Responses.Map() {
				for _, media := range response.Value.Content {
					closeObjects(media.Schema)
				}
			}
		}
	}
	code := m.Run()
	chosen := slices.ContainsFunc([]string{"test.run", "test.skip", "test.list"}, func(name string) bool { return flag.Lookup(name).Value.String() != "" })
	for _, pattern := range patterns {
		if _, seen := succeeded.Load(pattern); !seen && !chosen {
			fmt.Println("no test saw this operation succeed:", pattern)
			code = 1
		}
	}
	os.Exit(code)
}

// closeObjects makes a field that the document leaves out an error. The
// document itself stays open, so that clients accept fields added later.
func closeObjects(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	closeObjects(ref.Value.Items)
	for _, property := range ref.Value.Properties {
		ref.Value.AdditionalProperties.Has = new(false)
		closeObjects(property)
	}
}

// conforms returns how an answer departs from the document.
func conforms(request *http.Request, answer *http.Response) error {
	_, pattern := documented.Handler(request)
	method, path, found := strings.Cut(pattern, " ")
	if !found {
		return nil
	}
	if answer.StatusCode < 300 {
		succeeded.Store(pattern, true)
	}
	item := document.Paths.Value(path)
	route := &routers.Route{Spec: document, Path: path, PathItem: item, Method: method, Operation: item.GetOperation(method)}
	return openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
		Status:                 answer.StatusCode, Header: answer.Header, Body: answer.Body,
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
}

func TestDocumentIsServedAndValid(t *testing.T) {
	served, err := openapi3.NewLoader().LoadFromData([]byte(setup(t).expect(200, "GET /v1/openapi.yaml").body))
	apitest.Check(t, err)
	apitest.Check(t, served.Validate(t.Context()))
}

func TestDocumentListsTheRoutes(t *testing.T) {
	describe := func(r api.Route) string {
		slices.Sort(r.Params)
		return fmt.Sprintf("%+v", r)
	}
	var inServer, inDocument []string
	for _, route := range api.Routes() {
		inServer = append(inServer, describe(route))
	}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			route := api.Route{Method: method, Path: path, Open: operation.Security != nil, Producer: slices.Contains(operation.Tags, "producer")}
			for _, param := range slices.Concat(item.Parameters, operation.Parameters) {
				if param.Value.In == openapi3.ParameterInQuery {
					route.Params = append(route.Params, param.Value.Name)
				}
			}
			inDocument = append(inDocument, describe(route))
		}
	}
	for _, route := range slices.Concat(inServer, inDocument) {
		if served, written := slices.Contains(inServer, route), slices.Contains(inDocument, route); served != written {
			t.Errorf("%s: in the server %t, in the document %t", route, served, written)
		}
	}
}

func TestManualListsTheRoutes(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/http.md")
	apitest.Check(t, err)
	for _, route := range api.Routes() {
		if !strings.Contains(string(manual), "`"+route.Method+" "+route.Path+"`") {
			t.Errorf("docs/http.md lacks %s %s", route.Method, route.Path)
		}
	}
}
