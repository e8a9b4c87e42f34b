package web

import (
	"net/http"
	"strconv"

	"github.com/dosh-db/dosh/stream"
	"github.com/dosh-db/dosh/stream/graph"
)

// controlGraph applies action to the graph named in the request path, and responds with its new status. The values in
// flags are defaults, which query parameters override before action runs.
func (h *handler) controlGraph(w http.ResponseWriter, r *http.Request, flags map[string]*bool, action func(name string) error) error {
	defaults := map[string]string{}
	for name, flag := range flags {
		defaults[name] = strconv.FormatBool(*flag)
	}
	params, err := parseQueryParameters(r, defaults)
	if err != nil {
		return err
	}
	for name, flag := range flags {
		if *flag, err = parseFlag(name, params[name]); err != nil {
			return err
		}
	}
	if r.ContentLength != 0 { // options in the body must not be silently ignored
		return httpErrorf(http.StatusBadRequest, "this call takes no body; its options go in the query string")
	}
	name, err := stream.GraphSchema.FullName("", r.PathValue("name"))
	if err != nil {
		return newErrorResponse(http.StatusNotFound, err)
	}
	g, err := h.runtime.Streams.Graphs.LookupGraph(name)
	if err != nil {
		return newErrorResponse(http.StatusNotFound, err)
	}
	if err := action(name); err != nil {
		return newErrorResponse(http.StatusConflict, err)
	}
	return writeJSON(w, http.StatusOK, describeGraph(g))
}

func (h *handler) startGraph(w http.ResponseWriter, r *http.Request) error {
	latest, options := true, graph.StartOptions{}
	flags := map[string]*bool{
		"activateLatestVersion": &latest, "skipRestoreState": &options.SkipRestoreState, "allowNonRestoredState": &options.AllowNonRestoredState,
	}
	return h.controlGraph(w, r, flags, func(name string) error {
		options.KeepVersion = !latest
		return h.runtime.Streams.Graphs.StartGraph(r.Context(), name, options)
	})
}

func (h *handler) stopGraph(w http.ResponseWriter, r *http.Request) error {
	var skipSavepoint bool
	return h.controlGraph(w, r, map[string]*bool{"skipSavepoint": &skipSavepoint}, func(name string) error {
		return h.runtime.Streams.Graphs.StopGraph(r.Context(), name, skipSavepoint)
	})
}

func (h *handler) checkpointGraph(w http.ResponseWriter, r *http.Request) error {
	return h.controlGraph(w, r, nil, func(name string) error {
		_, err := h.runtime.Streams.Graphs.CheckpointGraph(r.Context(), name)
		return err
	})
}
