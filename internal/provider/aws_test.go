package provider

import (
	"testing"

	ctyjson "github.com/hashicorp/go-cty/cty/json"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
)

func awsBlockFrom(t *testing.T, text string) attr.Config {
	value, err := ctyjson.Unmarshal([]byte(text), awsSchema().Elem.(*schema.Resource).CoreConfigSchema().ImpliedType())
	require.NoError(t, err)
	return attr.NewConfig(value)
}

func TestAWSBlockThatCannotWork(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	for block, message := range map[string]string{
		`{}`:                            "region (or AWS_REGION, or the profile's region) is not set",
		`{"region": "Ohio"}`:            "must be a region such as",
		`{"access_key": "a"}`:           "must be set together",
		`{"profile": "none"}`:           "none",
		`{"allowed_account_ids": [""]}`: "only empty values",
		`{"assume_role_with_web_identity": [{}]}`:                                                        "needs role_arn",
		`{"assume_role_with_web_identity": [{"role_arn": "r"}]}`:                                         "exactly one of",
		`{"assume_role_with_web_identity": [{"role_arn": "r", "web_identity_token_file": "eyJsecret"}]}`: "must be a path",
	} {
		_, err := awsSystem().connect(awsBlockFrom(t, block), client.Options{})
		assert.ErrorContains(t, err, message, block)
	}
}

func TestAWSBlockAsPeopleWriteIt(t *testing.T) {
	t.Setenv("AWS_REGION", "EU-West-1\n")
	config, err := awsConfig(awsBlockFrom(t, `{"forbidden_account_ids": ["12345678901"], "shared_config_files": ["~/aws"], "assume_role": [{"role_arn": ""}]}`))
	require.NoError(t, err)
	assert.Equal(t, []any{"eu-west-1", []string{"012345678901"}, []string{"~/aws"}}, []any{config.Region, config.ForbiddenAccounts, config.ConfigFiles})
	assert.Empty(t, config.Roles)
}

func TestAWSInEnvironment(t *testing.T) {
	t.Setenv("AWS_REGION", "us-east-1")
	assert.False(t, awsInEnvironment())
	t.Setenv("AWS_PROFILE", "dev")
	assert.True(t, awsInEnvironment())
}
