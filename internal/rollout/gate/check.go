// Package gate holds or fails a rollout by what the user's health checks answer.
package gate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/probe"
)

// maxReason bounds what a server can put in an error.
const maxReason = 400

// Verdict is what one answer comes to.
type Verdict int

// Only Good lets a rollout go on, and only Bad counts against it.
const (
	CannotTell Verdict = iota
	// Refused is [CannotTell] for a cause that waiting does not mend, such as a bad query or token.
	Refused
	Bad
	Good
)

// Answer is the result of asking a check once.
type Answer struct {
	Verdict Verdict
	// Reason reads like "its value is 7, above the max of 5".
	Reason string
}

// Check is a health_check block.
type Check struct {
	Name     string
	Interval time.Duration
	Ask      func(context.Context) Answer
}

// Bounds are inclusive, and infinite where the user has set none.
type Bounds struct{ Min, Max float64 }

// AskURL is the [Check.Ask] of a URL that must answer 2xx.
func AskURL(endpoint *probe.Endpoint) func(context.Context) Answer {
	return func(ctx context.Context) Answer {
		switch err := endpoint.Get(ctx); {
		case err == nil:
			return Answer{Verdict: Good}
		case errors.As(err, new(*client.APIError)):
			return printable(endpoint, Answer{Bad, "its URL must answer 2xx, and answered: " + err.Error()})
		default:
			return printable(endpoint, Answer{CannotTell, err.Error()})
		}
	}
}

// AskQuery is the [Check.Ask] of a query whose every series must be within the bounds.
func AskQuery(endpoint *probe.Endpoint, query string, bounds Bounds) func(context.Context) Answer {
	return func(ctx context.Context) Answer {
		var refusal *client.APIError
		switch samples, err := endpoint.Query(ctx, query); {
		case err == nil:
			return printable(endpoint, bounds.judge(samples))
		case errors.As(err, &refusal) && !client.Transient(refusal):
			return printable(endpoint, Answer{Refused, "its query was refused: " + err.Error()})
		default:
			return printable(endpoint, Answer{CannotTell, err.Error()})
		}
	}
}

func printable(endpoint *probe.Endpoint, a Answer) Answer {
	a.Reason = fmt.Sprintf("%.*s", maxReason, strings.Join(strings.Fields(endpoint.Redact(a.Reason)), " "))
	return a
}

// judge takes one value out of bounds for bad, whatever the others are.
func (b Bounds) judge(samples []probe.Sample) Answer {
	if len(samples) == 0 {
		return Answer{CannotTell, "its query gives no series"}
	}
	answer := Answer{Verdict: Good}
	for _, s := range samples {
		switch {
		case s.Value > b.Max:
			return Answer{Bad, describe(s, ", above the max of "+number(b.Max))}
		case s.Value < b.Min:
			return Answer{Bad, describe(s, ", below the min of "+number(b.Min))}
		case math.IsNaN(s.Value):
			answer = Answer{CannotTell, describe(s, "")}
		}
	}
	return answer
}

func describe(s probe.Sample, bound string) string {
	text := "its value is " + number(s.Value) + bound
	if s.Series != "" {
		text += ", for " + s.Series
	}
	return text
}

func number(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
