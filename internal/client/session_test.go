package client

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyRefusedCredentialsAreFinal(t *testing.T) {
	const outage = 6 // Logins that fail before one works.
	for name, c := range map[string]struct {
		failure error
		// first and renewal count the logins of one operation, before and after a login has worked.
		first, renewal int
		final          bool
	}{
		"a wrong password":   {&APIError{Status: 401}, 1, 1, true},
		"a revoked token":    {&APIError{Status: 400, Code: "invalid_grant", FromAPI: true}, 1, 1, true},
		"marked as refused":  {MarkRefused(io.EOF), 1, 1, true},
		"a bad certificate":  {&noReplyError{x509.UnknownAuthorityError{}}, 1, 1, false},
		"501":                {&APIError{Status: 501}, 1, 1, false},
		"a busy issuer":      {&APIError{Status: 400, Code: "temporarily_unavailable", FromAPI: true}, outage + 1, outage + 1, false},
		"a firewall's page":  {&APIError{Status: 403}, firstLoginTries, outage + 1, false},
		"a reply, no token":  {errors.New("no token"), firstLoginTries, outage + 1, false},
		"a route that fails": {&APIError{Status: 404, FromAPI: true}, firstLoginTries, outage + 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				for worked, want := range map[bool]int{false: c.first, true: c.renewal} {
					logins, failing := 0, 0
					session := NewSession("the test", func(context.Context) (Credentials, error) {
						if logins++; logins <= failing {
							return Credentials{}, c.failure
						}
						return Credentials{Lifetime: time.Minute}, nil
					})
					if worked {
						require.NoError(t, session.Login(t.Context()))
						time.Sleep(time.Minute)
					}
					logins, failing = 0, outage
					err := session.Login(t.Context())
					assert.Equal(t, want, logins)
					assert.Equal(t, want > outage, err == nil)

					failing = 0
					assert.Equal(t, c.final, session.Login(t.Context()) != nil, "the next operation")
				}
			})
		})
	}
}

func TestEveryCallerOfAFailingLoginEndsOnTimeWithTheReason(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		session := NewSession("the test", func(context.Context) (Credentials, error) {
			return Credentials{}, MarkPassing(errors.New("no directory"))
		})
		var group sync.WaitGroup
		for _, limit := range []time.Duration{time.Hour, time.Second, 10 * time.Minute} {
			group.Go(func() {
				ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), waitKey{}, true), limit)
				defer cancel()
				started := time.Now()
				err := session.Login(ctx)
				assert.ErrorIs(t, err, context.DeadlineExceeded)
				assert.ErrorContains(t, err, "no directory")
				assert.Equal(t, limit, time.Since(started))
			})
			synctest.Wait()
		}
		group.Wait()
	})
}

func TestWaitingCallersShareOneFailedLogin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logins := 0
		session := NewSession("the test", func(context.Context) (Credentials, error) {
			logins++
			time.Sleep(time.Second)
			return Credentials{}, &APIError{Status: http.StatusNotImplemented}
		})
		var group sync.WaitGroup
		for range 10 {
			group.Go(func() { assert.ErrorContains(t, session.Login(t.Context()), "HTTP 501") })
		}
		group.Wait()
		assert.Equal(t, 1, logins)
	})
}
