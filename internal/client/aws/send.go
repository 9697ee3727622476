package aws

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// resendKey holds a call's [client.Resend]. Without it a call is always resent:
// each write either carries a token or sets absolute values.
type resendKey struct{}

func withoutRetry(ctx context.Context) context.Context {
	return context.WithValue(ctx, resendKey{}, client.ResendNever)
}

// final is a failure that the transport has already retried.
type final struct{ error }

func (f final) Unwrap() error { return f.error }

// RetryableError keeps the SDK from being a second retry layer.
func (final) RetryableError() bool { return false }

// useTransport ends an SDK call's stack in the shared transport. As middleware
// it also reaches the clients that the credential chain builds. Instance and
// container metadata are left to the SDK, which needs their raw replies.
func (c *Client) useTransport(stack *middleware.Stack) error {
	return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("fleetpool", func(
		ctx context.Context, in middleware.DeserializeInput, next middleware.DeserializeHandler,
	) (out middleware.DeserializeOutput, metadata middleware.Metadata, err error) {
		req, isHTTP := in.Request.(*smithyhttp.Request)
		if !isHTTP || !slices.Contains([]string{ec2.ServiceID, "STS", "SSO", "SSO OIDC", "Signin"}, awsmiddleware.GetServiceID(ctx)) {
			return next.HandleDeserialize(ctx, in)
		}
		reply, err := c.send(ctx, req)
		if err != nil {
			return out, metadata, final{err}
		}
		out.RawResponse = &smithyhttp.Response{Response: &http.Response{
			StatusCode: reply.Status, Header: reply.Header, ContentLength: int64(len(reply.Body)), Body: io.NopCloser(bytes.NewReader(reply.Body)),
		}}
		return out, metadata, nil
	}), middleware.After)
}

func (c *Client) send(ctx context.Context, req *smithyhttp.Request) (reply *client.Response, err error) {
	var body []byte
	if stream := req.GetStream(); stream != nil {
		if body, err = io.ReadAll(stream); err != nil {
			return nil, err
		}
	}
	resend, _ := ctx.Value(resendKey{}).(client.Resend)
	secrets := []string{req.Header.Get("X-Amz-Security-Token"), req.Header.Get("X-Amz-Sso_bearer_token")}
	isEC2 := awsmiddleware.GetServiceID(ctx) == ec2.ServiceID
	if !isEC2 {
		// The SDK fetches credentials on a context that never ends.
		var cancel context.CancelFunc
		ctx, cancel = client.BoundRead(ctx)
		defer cancel()
		form, _ := url.ParseQuery(string(body)) // Not every body is a form.
		resend, secrets = client.ResendAlways, append(secrets, form.Get("WebIdentityToken"))
	}
	header := req.Header.Clone()
	header.Set("User-Agent", c.userAgent+" "+header.Get("User-Agent"))
	reply, err = c.transport.Do(ctx, client.Request{Method: req.Method, URL: req.URL.String(), Header: header, Body: body, Resend: resend, Secrets: secrets})

	// The SDK would read a proxy's page as a reply that lists nothing.
	if action := awsmiddleware.GetOperationName(ctx); err == nil && isEC2 && !bytes.Contains(reply.Body, []byte(action+"Response")) {
		return nil, client.MarkUncertain(fmt.Errorf("the reply (HTTP %d) is not EC2's answer to %s; check the endpoint and any proxy", reply.Status, action))
	}
	return reply, err
}

// write makes one EC2 call in a region. The transport resends the same signed
// bytes, so a call whose signature or credentials ran out is signed anew here.
func write[In, Out any](ctx context.Context, c *Client, region string, op operation[In, Out], in *In) (*Out, error) {
	if err := c.login.ensure(ctx); err != nil {
		return nil, err
	}
	for renewed := false; ; renewed = true {
		began := time.Now()
		out, err := op(ctx, in, func(o *ec2.Options) { o.Region = region })
		if err == nil {
			return out, nil
		}
		err = cause(ctx, err)
		if !HasCode(err, "RequestExpired", "ExpiredToken") || ctx.Err() != nil || (renewed && time.Since(began) < time.Minute) {
			return nil, err
		}
		c.login.renew(began)
	}
}

// read is [write] within the limit of a read.
func read[In, Out any](ctx context.Context, c *Client, region string, op operation[In, Out], in *In) (*Out, error) {
	ctx, cancel := client.BoundRead(ctx)
	defer cancel()
	return write(ctx, c, region, op, in)
}

// cause takes the SDK's wrapping off an error.
func cause(ctx context.Context, err error) error {
	var sent final
	var failure *client.APIError
	switch {
	case errors.As(err, &failure) && failure.Status == http.StatusNotFound:
		return errors.New(failure.Error()) // EC2 says that a fleet is missing by a code, never by this status.
	case errors.As(err, &sent):
		return sent.error
	case ctx.Err() != nil:
		return client.Stopped(ctx)
	}
	return err
}

// HasCode reports whether AWS answered with one of the error codes.
func HasCode(err error, codes ...string) bool {
	var failure *client.APIError
	return errors.As(err, &failure) && slices.Contains(codes, failure.Code)
}

// Refused reports whether AWS's last word on a call was a refusal that no retry would change.
func Refused(err error) bool {
	var failure *client.APIError
	return errors.As(err, &failure) && failure.FromAPI && !retryable(failure)
}

func throttled(err error) bool {
	return HasCode(err, "RequestLimitExceeded", "Throttling", "ThrottlingException", "EC2ThrottledException")
}

// retryable goes by the code too, because STS throttles with a 400.
func retryable(e *client.APIError) bool {
	return client.Transient(e) || throttled(e) || e.Code == "IDPCommunicationError"
}

// decodeError reads the XML of EC2 and STS, and the JSON of the SSO services.
func decodeError(body []byte, into *client.APIError) bool {
	type detail struct{ Code, Message string }
	var reply struct {
		EC2       detail `xml:"Errors>Error"`
		STS       detail `xml:"Error"`
		RequestID string `xml:"RequestID"`
		STSID     string `xml:"RequestId"`
	}
	// The XML decoder skips text, so it would find an element inside a JSON string.
	if !json.Valid(body) && xml.Unmarshal(body, &reply) == nil {
		found := cmp.Or(reply.EC2, reply.STS)
		into.Code, into.Message, into.RequestID = found.Code, found.Message, cmp.Or(reply.RequestID, reply.STSID)
		return found.Code != ""
	}
	return json.Unmarshal(body, &struct{ Message, Error *string }{&into.Message, &into.Code}) == nil && into.Message+into.Code != ""
}
