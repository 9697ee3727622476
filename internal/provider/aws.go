package provider

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/lifecycle"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/ec2fleet"
)

func awsSystem() system {
	return system{
		block:  aws.System,
		schema: awsSchema(),
		connect: func(block attr.Config, opts client.Options) (any, error) {
			config, err := awsConfig(block)
			if err != nil {
				return nil, err
			}
			return aws.New(context.Background(), config, opts)
		},
		inEnvironment: awsInEnvironment,
		types:         []lifecycle.Type{ec2fleet.FleetType(), ec2fleet.InstanceTypesType()},
	}
}

// awsInEnvironment goes by variables alone. Finding an instance's role would mean asking its metadata service.
func awsInEnvironment() bool {
	return slices.ContainsFunc([]string{
		"AWS_ACCESS_KEY_ID", "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
		"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
	}, func(name string) bool { return strings.TrimSpace(os.Getenv(name)) != "" })
}

func awsSchema() *schema.Schema {
	return awsBlock("Connection to AWS. What it leaves out comes from the AWS SDK's own chain: variables, profiles, SSO, and container or instance roles.", 1, map[string]*schema.Schema{
		"region": {
			Type:             schema.TypeString,
			Description:      "Region of every fleet that names none. Variable `AWS_REGION`, or else the profile's.",
			Optional:         true,
			ValidateDiagFunc: attr.ValidOrEmpty(aws.ParseRegion),
		},
		"profile":                  awsText("Profile in the shared configuration files. Set here, it wins over keys in the environment. Variable `AWS_PROFILE`."),
		"access_key":               awsSecret("ID of a static access key. It needs `secret_key`. Variable `AWS_ACCESS_KEY_ID`."),
		"secret_key":               awsSecret("Secret of that key. Variable `AWS_SECRET_ACCESS_KEY`."),
		"token":                    awsSecret("Session token, if that key is a temporary one. Variable `AWS_SESSION_TOKEN`."),
		"shared_config_files":      awsTexts(schema.TypeList, "Files to read in place of `~/.aws/config`. Variable `AWS_CONFIG_FILE`."),
		"shared_credentials_files": awsTexts(schema.TypeList, "Files to read in place of `~/.aws/credentials`. Variable `AWS_SHARED_CREDENTIALS_FILE`."),
		"allowed_account_ids":      awsTexts(schema.TypeSet, "Accounts that may be used. With credentials for any other, no EC2 call is made."),
		"forbidden_account_ids":    awsTexts(schema.TypeSet, "Accounts that may not be used."),
		"assume_role": awsBlock("Role to assume with the credentials found so far. Several blocks form a chain, in order.", 0, awsRoleSchema(map[string]*schema.Schema{
			"role_arn":            awsText("ARN of the role. If it is empty, the block does nothing."),
			"external_id":         awsText("Value that the role's trust policy asks for."),
			"source_identity":     awsText("Who is behind the session, for CloudTrail."),
			"tags":                awsTexts(schema.TypeMap, "Tags of the session."),
			"transitive_tag_keys": awsTexts(schema.TypeSet, "Keys of the session tags that later roles in a chain inherit."),
		})),
		"assume_role_with_web_identity": awsBlock("Role to assume with an OIDC token, as CI systems issue them. No other credentials are needed.", 1, awsRoleSchema(map[string]*schema.Schema{
			"role_arn":                awsText("ARN of the role. Variable `AWS_ROLE_ARN`."),
			"web_identity_token":      awsSecret("The token itself. It cannot be combined with `web_identity_token_file`."),
			"web_identity_token_file": awsText("Path of a file that holds the token. It is read again at each renewal. Variable `AWS_WEB_IDENTITY_TOKEN_FILE`."),
		})),
		"endpoints": awsBlock("Addresses to use in place of AWS's own. Variable `AWS_ENDPOINT_URL` sets both.", 1, map[string]*schema.Schema{
			"ec2": awsEndpoint("URL of EC2. Variable `AWS_ENDPOINT_URL_EC2`."),
			"sts": awsEndpoint("URL of STS. Variable `AWS_ENDPOINT_URL_STS`."),
		}),
		"default_tags": awsBlock("Tags for every fleet.", 1, map[string]*schema.Schema{
			"tags": awsTexts(schema.TypeMap, "The tags. A fleet's own tag of the same key wins."),
		}),
		"ignore_tags": awsBlock("Tags that others manage. They are neither shown nor changed.", 1, map[string]*schema.Schema{
			"keys":         awsTexts(schema.TypeSet, "Whole keys to ignore."),
			"key_prefixes": awsTexts(schema.TypeSet, "Beginnings of keys to ignore."),
		}),
	})
}

// awsRoleSchema adds what both ways of assuming a role take.
func awsRoleSchema(attributes map[string]*schema.Schema) map[string]*schema.Schema {
	attributes["session_name"] = awsText("Name of the session, as CloudTrail shows it.")
	attributes["policy"] = awsText("IAM policy, as JSON, that narrows what the session may do.")
	attributes["policy_arns"] = awsTexts(schema.TypeSet, "Managed policies that narrow what the session may do.")
	attributes["duration"] = &schema.Schema{
		Type:             schema.TypeString,
		Description:      "How long a session lasts before it is renewed, from `15m` to `12h`.",
		Optional:         true,
		ValidateDiagFunc: attr.ValidOrEmpty(parseSessionDuration),
	}
	return attributes
}

func awsBlock(description string, maxItems int, attributes map[string]*schema.Schema) *schema.Schema {
	return &schema.Schema{Type: schema.TypeList, Description: description, Optional: true, MaxItems: maxItems, Elem: &schema.Resource{Schema: attributes}}
}

func awsText(description string) *schema.Schema {
	return &schema.Schema{Type: schema.TypeString, Description: description, Optional: true}
}

func awsSecret(description string) *schema.Schema {
	return &schema.Schema{Type: schema.TypeString, Description: description, Optional: true, Sensitive: true}
}

func awsEndpoint(description string) *schema.Schema {
	return &schema.Schema{Type: schema.TypeString, Description: description, Optional: true, ValidateDiagFunc: attr.ValidOrEmpty(client.ParseEndpoint)}
}

func awsTexts(collection schema.ValueType, description string) *schema.Schema {
	return &schema.Schema{Type: collection, Description: description, Optional: true, Elem: attr.StringElem()}
}
