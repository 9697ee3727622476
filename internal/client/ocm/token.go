package ocm

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
)

// Tokens are what the user supplied, sorted by use.
type Tokens struct {
	access, refresh token
	pullSecret      string
	given           int
}

// token is a JWT or opaque text.
type token struct {
	text string
	// use is the claim that says what it is for, in lower case.
	use   string
	isJWT bool
	// expiry is zero if it has none.
	expiry time.Time
}

// Add sorts a token by what it says of itself, as Red Hat's tools do. The error
// follows the argument's name and never repeats the token.
func (ts *Tokens) Add(text string) error {
	if text == "" {
		return nil
	}
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return errors.New(`must be the token alone, with no "Bearer" in front and no space or line break inside`)
	}
	t := parseToken(text)
	ts.given++
	switch {
	case regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}:[A-Za-z0-9+/]+=*$`).MatchString(text):
		ts.pullSecret = text
	case t.use == "bearer", t.use == "access", t.isJWT && t.use == "" && ts.given == 1:
		ts.access = t
	case t.use == "refresh", t.use == "offline", t.use == "":
		ts.refresh = t
	default:
		return fmt.Errorf("must be an access, refresh or offline token, not one of type %q", t.use)
	}
	return nil
}

// Empty reports whether no token was added.
func (ts *Tokens) Empty() bool { return ts.given == 0 }

// parseToken reads a JWT's claims. Checking the signature is the server's job.
func parseToken(text string) token {
	t := token{text: text}
	parts := strings.Split(text, ".")
	if len(parts) != 3 {
		return t
	}
	var claims struct {
		Use    string  `json:"token_use"`
		Type   string  `json:"typ"`
		Expiry float64 `json:"exp"`
	}
	payload, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(parts[1], "="))
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return t
	}
	t.isJWT, t.use = true, strings.ToLower(cmp.Or(claims.Use, claims.Type))
	if claims.Expiry != 0 {
		t.expiry = time.Unix(int64(claims.Expiry), 0)
	}
	return t
}

// lasts reports whether there is a token with more than that long left.
func (t token) lasts(d time.Duration) bool {
	return t.text != "" && (t.expiry.IsZero() || time.Until(t.expiry) > d)
}
