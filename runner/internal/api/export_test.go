package api

import "strings"

// Route is what the tests compare with openapi.yaml.
type Route struct {
	Method, Path   string
	Params         []string
	Open, Producer bool
}

// Routes returns every route but the dashboard's files.
func Routes() []Route {
	routes := []Route{{Method: "GET", Path: "/metrics", Open: true}}
	for _, r := range new(Server).routes() {
		method, path, _ := strings.Cut(r.pattern, " ")
		routes = append(routes, Route{method, path, strings.Fields(r.params), r.role == anyone, r.role == producer})
	}
	return routes
}
