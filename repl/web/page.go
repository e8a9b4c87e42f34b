package web

import (
	"cmp"
	"embed"
	"net/http"
	"path"
)

// pageFiles contain no user data, so they are served without a login.
//
//go:embed page
var pageFiles embed.FS

func servePage(w http.ResponseWriter, r *http.Request) error {
	name := cmp.Or(r.PathValue("file"), "index.html")
	content, err := pageFiles.ReadFile("page/" + name)
	if err != nil {
		return httpErrorf(http.StatusNotFound, "the page has no file %q", name)
	}
	// Package mime depends on the operating system's tables, and a browser rejects a module with the wrong type.
	types := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	_, _ = newDeadlineWriter(w).Write(content) // fails only if the client has disconnected
	return nil
}
