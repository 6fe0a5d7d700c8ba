// Package dashboard serves the web pages for operating Runner. They are static
// files, embedded as they are written, and hold no data: the browser asks the
// HTTP API for everything, with the token that its user signed in with.
package dashboard

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
)

//go:embed static
var static embed.FS

// policy lets a page load its own files and call its own server, and nothing
// else. Trusted Types with no policy make the browser refuse to parse any
// string as markup, so a payload stays text even if a page has a bug.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes is fixed here because the system's table can be wrong, and a
// browser refuses a module that is not served as JavaScript.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// Register adds a route for each of the dashboard's files: its page at / and
// the rest under /static/.
func Register(mux *http.ServeMux) {
	// Walking an embedded tree cannot fail.
	_ = fs.WalkDir(static, "static", func(name string, entry fs.DirEntry, _ error) error {
		if name == "static/index.html" {
			mux.Handle("GET /{$}", file(name))
		} else if !entry.IsDir() {
			mux.Handle("GET /"+name, file(name))
		}
		return nil
	})
}

func file(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Type", contentTypes[path.Ext(name)])
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Frame-Options", "DENY")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-cache")
		http.ServeFileFS(w, r, static, name)
	}
}
