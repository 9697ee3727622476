package ec2

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The credentials that the simulator accepts.
const (
	AccessKey = "fleetpool-sim"
	SecretKey = "fleetpool-sim-secret-key"   //nolint:gosec // Made up.
	OIDCToken = "fleetpool-sim-web-identity" //nolint:gosec // Made up.
)

type key struct {
	secret, token, account string
	expired                bool
}

var (
	authorization = regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=([^/]+)/(\d{8}/([^/]+)/([^/]+)/aws4_request), ?SignedHeaders=([^,]+), ?Signature=(\w+)$`)
	roleARN       = regexp.MustCompile(`^arn:aws:iam::(\d{12}):role/.+$`)
)

// authenticate checks the SigV4 signature, and takes the region from it.
func (a *API) authenticate(service string, r *http.Request, body []byte, req *request) *failure {
	if service == "sts" && req.action == "AssumeRoleWithWebIdentity" {
		return nil
	}
	refused := &failure{status: http.StatusUnauthorized, code: "AuthFailure", message: "AWS was not able to validate the provided access credentials"}
	expired := fail("RequestExpired", "Request has expired.")
	if service == "sts" {
		refused = &failure{status: http.StatusForbidden, code: "InvalidClientTokenId", message: "The security token included in the request is invalid."}
		expired = &failure{status: http.StatusForbidden, code: "ExpiredToken", message: "The security token included in the request is expired"}
	}
	m := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if m == nil || m[4] != service {
		return refused
	}
	k := a.keys[m[1]]
	if k == nil || k.token != r.Header.Get("X-Amz-Security-Token") || m[6] != signature(r, body, k.secret, m[2], m[5]) {
		return refused
	}
	if signed, err := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date")); err != nil || k.expired || req.now.Sub(signed).Abs() > 15*time.Minute {
		return expired
	}
	req.region, req.account = m[3], k.account
	return nil
}

func signature(r *http.Request, body []byte, secret, scope, signedHeaders string) string {
	headers := ""
	for name := range strings.SplitSeq(signedHeaders, ";") {
		value := strings.Join(r.Header.Values(name), ",")
		if name == "host" {
			value = r.Host
		}
		headers += name + ":" + strings.Join(strings.Fields(value), " ") + "\n"
	}
	canonical := fmt.Sprintf("%s\n%s\n%s\n%s\n%s\n%x", r.Method, r.URL.EscapedPath(), r.URL.RawQuery, headers, signedHeaders, sha256.Sum256(body))
	toSign := fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", r.Header.Get("X-Amz-Date"), scope, sha256.Sum256([]byte(canonical)))
	sum := []byte("AWS4" + secret)
	for _, part := range append(strings.Split(scope, "/"), toSign) {
		mac := hmac.New(sha256.New, sum)
		mac.Write([]byte(part))
		sum = mac.Sum(nil)
	}
	return hex.EncodeToString(sum)
}

// serveSTS lets anyone assume any role, in the account that its ARN names.
func (a *API) serveSTS(r request) (string, *failure) {
	switch r.action {
	case "GetCallerIdentity":
		return wrap("GetCallerIdentityResult", text("Account", r.account)+text("Arn", "arn:aws:iam::"+r.account+":user/sim")), nil
	case "AssumeRoleWithWebIdentity":
		if r.Params["WebIdentityToken"] != OIDCToken {
			// It repeats the token so that a client that prints this is caught.
			return "", fail("InvalidIdentityToken", "The token %s could not be validated.", r.Params["WebIdentityToken"])
		}
	case "AssumeRole":
	default:
		return "", fail("InvalidAction", "Could not find operation %s.", r.action)
	}
	role := roleARN.FindStringSubmatch(r.Params["RoleArn"])
	if role == nil || r.Params["RoleSessionName"] == "" {
		return "", fail("ValidationError", "RoleArn must be the ARN of a role, and RoleSessionName must be given.")
	}
	id, issued := "ASIA"+rand.Text()[:16], &key{secret: rand.Text(), token: rand.Text(), account: role[1]}
	a.keys[id], a.assumed = issued, append(a.assumed, r.Params)
	return wrap(r.action+"Result", wrap("Credentials",
		text("AccessKeyId", id)+text("SecretAccessKey", issued.secret)+text("SessionToken", issued.token)+text("Expiration", stamp(r.now.Add(time.Hour))),
	)+wrap("AssumedRoleUser", text("Arn", "arn:aws:sts::"+role[1]+":assumed-role/sim/"+r.Params["RoleSessionName"]))), nil
}

// Assumed returns the parameters of each call that assumed a role.
func (a *API) Assumed() []Params {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.assumed)
}

// ExpireTokens implements [sim.System]. The static key has no token, and lasts.
func (a *API) ExpireTokens() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, k := range a.keys {
		k.expired = k.token != ""
	}
}
