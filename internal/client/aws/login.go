package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	ststypes "github.com/aws/aws-sdk-go-v2/service/sts/types"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// Role is a role to assume.
type Role struct {
	ARN, SessionName, Policy string
	PolicyARNs               []string
	Duration                 time.Duration
	// The rest does not apply to a web identity.
	ExternalID, SourceIdentity string
	Tags                       map[string]string
	TransitiveTagKeys          []string
}

// WebIdentity is a role to assume with an OIDC token, given as text or as a file.
type WebIdentity struct {
	Role
	Token, TokenFile string
}

// GetIdentityToken implements the SDK's token retriever.
func (w *WebIdentity) GetIdentityToken() ([]byte, error) {
	if w.Token != "" {
		return []byte(w.Token), nil
	}
	return tokenFile{webIdentitySetting, w.TokenFile}.GetIdentityToken()
}

// login knows whose credentials these are, and has them renewed.
type login struct {
	session     *client.Session
	credentials sdk.CredentialsProvider
	// caches holds one cache for each link of the chain.
	caches []*sdk.CredentialsCache
	// account and partition are set once the session has logged in.
	account, partition string

	mu        sync.Mutex
	renewedAt time.Time
}

// newLogin puts the block's roles on top of cfg's credentials.
func newLogin(cfg *sdk.Config, settings Config, sources string) (_ *login, err error) {
	l := &login{}
	use := func(provider sdk.CredentialsProvider) {
		cache := sdk.NewCredentialsCache(provider, renewEarly)
		l.caches, cfg.Credentials = append(l.caches, cache), cache
	}
	newSTS := func() *sts.Client {
		return sts.NewFromConfig(*cfg, func(o *sts.Options) { o.BaseEndpoint, err = endpoint("STS", settings.STSEndpoint, o.BaseEndpoint) })
	}

	if chain, ok := cfg.Credentials.(*sdk.CredentialsCache); ok {
		l.caches = append(l.caches, chain)
	}
	if web := settings.WebIdentity; web != nil {
		use(stscreds.NewWebIdentityRoleProvider(newSTS(), web.ARN, web, web.webOptions))
	} else {
		use(cleaned(cfg.Credentials))
	}
	for _, role := range settings.Roles {
		use(stscreds.NewAssumeRoleProvider(newSTS(), role.ARN, role.options))
	}

	whoAmI, identified := newSTS().GetCallerIdentity, false
	l.credentials = cfg.Credentials
	l.session = client.NewSession("AWS", func(ctx context.Context) (client.Credentials, error) {
		if _, err := l.credentials.Retrieve(ctx); err != nil {
			err = fmt.Errorf("getting credentials from the aws block, AWS_ACCESS_KEY_ID, a profile or a role: %w", cause(ctx, err))
			if !identified && strings.Contains(err.Error(), "no EC2 IMDS role found") {
				// The metadata service is the SDK's last source, so no source had credentials.
				err = client.MarkStuck(fmt.Errorf("%w (%s)", err, sources))
			}
			return client.Credentials{}, err
		}
		if identified {
			return client.Credentials{}, nil
		}
		identity, err := whoAmI(ctx, &sts.GetCallerIdentityInput{})
		if err != nil {
			return client.Credentials{}, cause(ctx, err)
		}
		err = l.accept(identity, settings)
		identified = err == nil
		return client.Credentials{}, err
	})
	return l, err
}

// ensure has valid credentials cached. A renewal that fails goes to the session, which retries it.
func (l *login) ensure(ctx context.Context) error {
	if err := l.session.Login(ctx); err != nil {
		return err
	}
	if _, err := l.credentials.Retrieve(ctx); err != nil {
		return l.session.Renew(ctx)
	}
	return nil
}

func (l *login) accept(identity *sts.GetCallerIdentityOutput, settings Config) error {
	caller, err := arn.Parse(sdk.ToString(identity.Arn))
	if err != nil {
		return fmt.Errorf("the reply to GetCallerIdentity names no caller; check the STS endpoint: %w", err)
	}
	l.account, l.partition = cmp.Or(sdk.ToString(identity.Account), caller.AccountID), caller.Partition
	if len(settings.AllowedAccounts) > 0 && !slices.Contains(settings.AllowedAccounts, l.account) {
		return client.MarkRefused(fmt.Errorf("the credentials are for account %s, which is not in allowed_account_ids", l.account))
	}
	if slices.Contains(settings.ForbiddenAccounts, l.account) {
		return client.MarkRefused(fmt.Errorf("the credentials are for account %s, which is in forbidden_account_ids", l.account))
	}
	return nil
}

// renew drops credentials that a call begun at the given time found expired,
// unless a sibling has done so since.
func (l *login) renew(callBegan time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.renewedAt.Before(callBegan) {
		for _, cache := range l.caches {
			cache.Invalidate()
		}
		l.renewedAt = time.Now()
	}
}

// ARN names a fleet that this client has read or made. No reply holds it.
func (c *Client) ARN(ref Ref) string {
	return arn.ARN{Partition: c.login.partition, Service: "ec2", Region: ref.Region, AccountID: c.login.account, Resource: "fleet/" + ref.ID}.String()
}

func renewEarly(o *sdk.CredentialsCacheOptions) { o.ExpiryWindow = 30 * time.Second }

// cleaned drops the newline that a CI secret often ends in, and the error in
// which the SDK quotes what a credential_process printed.
func cleaned(provider sdk.CredentialsProvider) sdk.CredentialsProviderFunc {
	return func(ctx context.Context) (sdk.Credentials, error) {
		c, err := provider.Retrieve(ctx)
		if err != nil && strings.Contains(err.Error(), "parse failed of process output") {
			err = errors.New("the profile's credential_process must print one JSON object with Version, AccessKeyId and SecretAccessKey, and nothing else")
		}
		c.AccessKeyID, c.SecretAccessKey, c.SessionToken = strings.TrimSpace(c.AccessKeyID), strings.TrimSpace(c.SecretAccessKey), strings.TrimSpace(c.SessionToken)
		return c, err
	}
}

func (r Role) options(o *stscreds.AssumeRoleOptions) {
	o.RoleSessionName, o.Duration, o.Policy, o.PolicyARNs = r.SessionName, r.Duration, optional(r.Policy), r.policies()
	o.ExternalID, o.SourceIdentity, o.TransitiveTagKeys = optional(r.ExternalID), optional(r.SourceIdentity), r.TransitiveTagKeys
	for _, tag := range sortedTags(r.Tags) {
		o.Tags = append(o.Tags, ststypes.Tag{Key: tag.Key, Value: tag.Value})
	}
}

func (r Role) webOptions(o *stscreds.WebIdentityRoleOptions) {
	o.RoleSessionName, o.Duration, o.Policy, o.PolicyARNs = r.SessionName, r.Duration, optional(r.Policy), r.policies()
}

func (r Role) policies() (all []ststypes.PolicyDescriptorType) {
	for _, policy := range r.PolicyARNs {
		all = append(all, ststypes.PolicyDescriptorType{Arn: &policy})
	}
	return all
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
