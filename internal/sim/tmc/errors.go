package tmc

import (
	"fmt"
	"net/http"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

// code pairs a gRPC code with the status that the gateway gives it.
type code struct{ grpc, status int }

var (
	invalidArgument    = code{3, http.StatusBadRequest}
	notFound           = code{5, http.StatusNotFound}
	alreadyExists      = code{6, http.StatusConflict}
	permissionDenied   = code{7, http.StatusForbidden}
	resourceExhausted  = code{8, http.StatusTooManyRequests}
	failedPrecondition = code{9, http.StatusBadRequest}
	aborted            = code{10, http.StatusConflict}
	unimplemented      = code{12, http.StatusNotImplemented}
	unavailable        = code{14, http.StatusServiceUnavailable}
	unauthenticated    = code{16, http.StatusUnauthorized}
)

const grpcInternal = 13

type failure struct {
	code    code
	message string
}

func fail(c code, format string, args ...any) *failure {
	return &failure{code: c, message: fmt.Sprintf(format, args...)}
}

func (f *failure) write(w http.ResponseWriter) {
	sim.WriteJSON(w, f.code.status, map[string]any{"error": f.message, "code": f.code.grpc, "message": f.message})
}

// WriteError implements [sim.System].
func (*API) WriteError(w http.ResponseWriter, _ *http.Request, status int, message string) {
	f := failure{code: code{grpcInternal, status}, message: message}
	for _, c := range []code{invalidArgument, notFound, permissionDenied, resourceExhausted, aborted, unimplemented, unavailable, unauthenticated} {
		if c.status == status {
			f.code = c
		}
	}
	f.write(w)
}
