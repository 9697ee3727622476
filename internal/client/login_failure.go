package client

import (
	"errors"
	"net/http"
)

// firstLoginTries is small because a login that has never worked is more often set up wrongly than unlucky.
const firstLoginTries = 3

// loginVerdict is what a failed login means for the next one.
type loginVerdict int

const (
	// loginUnclear is retried briefly at first, and like loginPassing once a login has worked.
	loginUnclear loginVerdict = iota
	// loginPassing is retried for as long as the operation lasts.
	loginPassing
	// loginStuck fails this operation at once. The next one tries again.
	loginStuck
	// loginRefused is final for the process.
	loginRefused
)

type judgedError struct {
	error
	verdict loginVerdict
}

func (e *judgedError) Unwrap() error { return e.error }

// MarkRefused is for a login that the same credentials can never pass.
func MarkRefused(err error) error { return &judgedError{err, loginRefused} }

// MarkPassing is for a login that failed for a reason that mends itself.
func MarkPassing(err error) error { return &judgedError{err, loginPassing} }

// MarkStuck is for a login that has had its retries, or that only a change of settings mends.
func MarkStuck(err error) error { return &judgedError{err, loginStuck} }

// MarkUnclear is for a reply that looks like a refusal, from an issuer that refuses in another way.
func MarkUnclear(err error) error { return &judgedError{err, loginUnclear} }

// PassingOAuthCode reports whether an OAuth error code blames the issuer, not the credentials.
func PassingOAuthCode(code string) bool {
	return code == "server_error" || code == "temporarily_unavailable"
}

func judgeLogin(err error) loginVerdict {
	var judged *judgedError
	var noReply *noReplyError
	var reply *APIError
	switch {
	case errors.As(err, &judged):
		return judged.verdict
	case errors.As(err, &noReply):
		return loginStuck
	case !errors.As(err, &reply):
		return loginUnclear
	case reply.Status == http.StatusNotImplemented, Transient(reply): // The transport has retried what it could.
		return loginStuck
	case PassingOAuthCode(reply.Code):
		return loginPassing
	case reply.Status == http.StatusUnauthorized, reply.FromAPI && (reply.Status == http.StatusBadRequest || reply.Status == http.StatusForbidden):
		return loginRefused
	}
	return loginUnclear
}
