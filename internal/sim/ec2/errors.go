package ec2

import (
	"fmt"
	"net/http"
	"strings"
)

type failure struct {
	status        int
	code, message string
}

func fail(code, format string, args ...any) *failure {
	return &failure{status: http.StatusBadRequest, code: code, message: fmt.Sprintf(format, args...)}
}

func (f *failure) write(w http.ResponseWriter, r *http.Request, serial int) {
	detail := wrap("Error", text("Code", f.code)+text("Message", f.message))
	body := wrap("Response", wrap("Errors", detail)+text("RequestID", fmt.Sprint("sim-", serial)))
	if strings.HasPrefix(r.URL.Path, stsPath) {
		body = wrap("ErrorResponse", detail+text("RequestId", fmt.Sprint("sim-", serial)))
	}
	w.Header().Set("Content-Type", "text/xml")
	w.WriteHeader(f.status)
	fmt.Fprint(w, body)
}

// WriteError implements [sim.System]. AWS throttles by an error code, never by a 429.
func (*API) WriteError(w http.ResponseWriter, r *http.Request, status int, message string) {
	f := &failure{status: status, code: "InvalidParameterValue", message: message}
	switch {
	case status == http.StatusTooManyRequests && strings.HasPrefix(r.URL.Path, stsPath):
		f.status, f.code = http.StatusBadRequest, "Throttling"
	case status == http.StatusTooManyRequests:
		f.status, f.code = http.StatusServiceUnavailable, "RequestLimitExceeded"
	case status == http.StatusForbidden:
		f.code = "UnauthorizedOperation"
	case status >= http.StatusInternalServerError:
		f.code = "InternalError"
	}
	f.write(w, r, 0)
}
