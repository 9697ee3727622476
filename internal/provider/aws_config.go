package provider

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

func awsConfig(block attr.Config) (aws.Config, error) {
	ignore := block.Block("ignore_tags")
	config := aws.Config{
		Region:            strings.ToLower(block.Attr("region").OrEnv("AWS_REGION")),
		Profile:           awsString(block, "profile"),
		AccessKey:         awsString(block, "access_key"),
		SecretKey:         awsString(block, "secret_key"),
		SessionToken:      awsString(block, "token"),
		ConfigFiles:       awsStrings(block, "shared_config_files"),
		CredentialsFiles:  awsStrings(block, "shared_credentials_files"),
		AllowedAccounts:   awsAccounts(block, "allowed_account_ids"),
		ForbiddenAccounts: awsAccounts(block, "forbidden_account_ids"),
		Tags: aws.TagRules{
			Defaults:        block.Block("default_tags").Attr("tags").StringMap(),
			IgnoredKeys:     awsStrings(ignore, "keys"),
			IgnoredPrefixes: awsStrings(ignore, "key_prefixes"),
		},
	}
	if (config.AccessKey == "") != (config.SecretKey == "") || (config.AccessKey == "" && config.SessionToken != "") {
		return config, errors.New("access_key and secret_key must be set together, and token needs both")
	}
	if len(block.Attr("allowed_account_ids").Items()) > 0 && len(config.AllowedAccounts) == 0 {
		return config, errors.New("allowed_account_ids holds only empty values")
	}
	for _, role := range block.Attr("assume_role").Items() {
		if role := awsRole(role); role.ARN != "" {
			config.Roles = append(config.Roles, role)
		}
	}

	var errs [3]error
	config.WebIdentity, errs[0] = awsWebIdentity(block.Block("assume_role_with_web_identity"))
	config.EC2Endpoint, errs[1] = awsURL(block.Block("endpoints"), "ec2")
	config.STSEndpoint, errs[2] = awsURL(block.Block("endpoints"), "sts")
	return config, errors.Join(errs[:]...)
}

func awsRole(block attr.Config) aws.Role {
	duration, _ := parseSessionDuration(awsString(block, "duration")) // The schema has validated it.
	return aws.Role{
		ARN:               awsString(block, "role_arn"),
		SessionName:       awsString(block, "session_name"),
		Policy:            awsString(block, "policy"),
		PolicyARNs:        awsStrings(block, "policy_arns"),
		Duration:          duration,
		ExternalID:        awsString(block, "external_id"),
		SourceIdentity:    awsString(block, "source_identity"),
		Tags:              block.Attr("tags").StringMap(),
		TransitiveTagKeys: awsStrings(block, "transitive_tag_keys"),
	}
}

func awsWebIdentity(block attr.Config) (*aws.WebIdentity, error) {
	if !block.IsSet() {
		return nil, nil
	}
	web := &aws.WebIdentity{
		Role:      awsRole(block),
		Token:     awsString(block, "web_identity_token"),
		TokenFile: block.Attr("web_identity_token_file").OrEnv("AWS_WEB_IDENTITY_TOKEN_FILE"),
	}
	web.ARN, web.SessionName = block.Attr("role_arn").OrEnv("AWS_ROLE_ARN"), block.Attr("session_name").OrEnv("AWS_ROLE_SESSION_NAME")
	switch {
	case web.ARN == "":
		return nil, errors.New("assume_role_with_web_identity needs role_arn (or AWS_ROLE_ARN)")
	case web.Token+web.TokenFile == "", web.Token != "" && awsString(block, "web_identity_token_file") != "":
		return nil, errors.New("assume_role_with_web_identity needs exactly one of web_identity_token and web_identity_token_file (or AWS_WEB_IDENTITY_TOKEN_FILE)")
	case web.Token == "" && strings.HasPrefix(web.TokenFile, "eyJ"):
		// Every JWT starts with "eyJ".
		return nil, errors.New("web_identity_token_file must be a path; the token itself goes in web_identity_token")
	}
	return web, nil
}

func parseSessionDuration(text string) (time.Duration, error) {
	duration, err := attr.ParseDuration(text)
	if err != nil || duration < 15*time.Minute || duration > 12*time.Hour {
		return 0, fmt.Errorf(`must be a duration from "15m" to "12h", not %q`, text)
	}
	return duration, nil
}

func awsURL(block attr.Config, key string) (*url.URL, error) {
	if awsString(block, key) == "" {
		return nil, nil
	}
	endpoint, err := client.ParseEndpoint(awsString(block, key))
	if err != nil {
		return nil, fmt.Errorf("endpoints.%s %w", key, err)
	}
	return endpoint, nil
}

// awsAccounts takes IDs with the console's hyphens, or as numbers that have lost their leading zeros.
func awsAccounts(block attr.Config, key string) []string {
	accounts := awsStrings(block, key)
	for i, account := range accounts {
		accounts[i] = fmt.Sprintf("%012s", strings.ReplaceAll(account, "-", ""))
	}
	return accounts
}

func awsString(block attr.Config, key string) string {
	return strings.TrimSpace(string(client.DecodeText([]byte(block.Attr(key).String()))))
}

func awsStrings(block attr.Config, key string) (all []string) {
	for _, item := range block.Attr(key).Items() {
		if text := strings.TrimSpace(item.String()); text != "" {
			all = append(all, text)
		}
	}
	return all
}
