package sim

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
)

// mountControl serves what tests do from Go to users of the command.
func (s *Server) mountControl() {
	s.control("POST /_sim/faults", func(_ *http.Request, body []byte) error {
		var f Fault
		if err := DecodeStrict(body, &f); err != nil {
			return err
		}
		return s.Inject(f)
	})
	s.control("DELETE /_sim/faults", func(*http.Request, []byte) error {
		s.ClearFaults()
		return nil
	})
	s.control("PATCH /_sim/switches/{system}", func(r *http.Request, body []byte) error {
		system, err := s.system(r.PathValue("system"))
		if err != nil {
			return err
		}
		return system.SetSwitches(body)
	})
}

// Report serves what a test can read from Go at GET /_sim/NAME.
func (s *Server) Report(name string, read func() any) {
	s.mux.HandleFunc("GET /_sim/"+name, func(w http.ResponseWriter, _ *http.Request) { WriteJSON(w, http.StatusOK, read()) })
}

func (s *Server) control(pattern string, act func(r *http.Request, body []byte) error) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
		if err == nil {
			err = act(r, body)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})
}

func (s *Server) system(name string) (System, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if system := s.systems[name]; system != nil {
		return system, nil
	}
	return nil, fmt.Errorf("system must be one of %v, not %q", slices.Sorted(maps.Keys(s.systems)), name)
}
