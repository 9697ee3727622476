package ec2fleet_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
	simec2 "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/ec2"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func TestWebIdentityThenARoleOutlastsExpiry(t *testing.T) {
	onEach(t, acctest.Ends, func(t *testing.T, f *fixture) {
		f.Env["AWS_ACCESS_KEY_ID"], f.Env["AWS_SECRET_ACCESS_KEY"], f.Env["TF_LOG"] = "", "", "DEBUG"
		f.WriteFile("token", simec2.OIDCToken+"\r\n")
		f.provider(`allowed_account_ids = ["0222-2222-2222"]` + "\n" +
			block("assume_role_with_web_identity", `role_arn = "arn:aws:iam::111111111111:role/ci"`, `web_identity_token_file = "token"`) +
			block("assume_role", `role_arn = "arn:aws:iam::022222222222:role/deploy"`, `external_id = "x"`, `duration = "1h"`, `session_name = "job"`, `tags = { a = "b" }`))
		f.inject(sim.Fault{Kind: sim.NeverReady})
		f.inject(sim.Fault{Kind: sim.Throttle, Path: "/aws/sts"})
		running := f.use(fleet{}, fleet{name: "other"}).StartApply()
		acctest.Await(t, "both fleets", func() bool { return len(f.aws.Fleets()) == 2 })
		f.inject(sim.Fault{Kind: sim.TokenExpiry})
		acctest.Await(t, "new credentials", func() bool { return len(f.aws.Assumed()) >= 4 })
		f.ClearFaults()
		assert.NotContains(t, running.Succeeds().Text, simec2.OIDCToken)

		assert.Contains(t, f.State()[address].Get("arn"), ":022222222222:")
		assumed := f.aws.Assumed()
		require.Len(t, assumed, 4)
		assert.Subset(t, assumed[1], simec2.Params{"ExternalId": "x", "DurationSeconds": "3600", "RoleSessionName": "job", "Tags.member.1.Key": "a"})
	})
}

func TestProfileAndEndpointsInTheBlock(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		endpoints := block("endpoints", fmt.Sprintf("ec2 = %q", f.URL+"/aws/ec2/"), fmt.Sprintf("sts = %q", f.URL+"/aws/sts"))
		f.Env["AWS_ENDPOINT_URL_EC2"], f.Env["AWS_ENDPOINT_URL_STS"], f.Env["AWS_REGION"], f.Env["AWS_SECRET_ACCESS_KEY"] = f.PlainURL+"/none", f.PlainURL+"/none", "", "wrong"
		f.WriteFile("config", fmt.Sprintf("[profile base]\r\naws_access_key_id = %s\r\naws_secret_access_key = %s\r\n"+
			"[profile deploy]\r\nregion = eu-north-1\r\nsource_profile = base\r\nrole_arn = arn:aws:iam::333333333333:role/deploy\r\n", simec2.AccessKey, simec2.SecretKey))
		f.provider("profile = \"deploy\"\nshared_config_files = [\"config\"]\n" + endpoints)
		f.use(fleet{}).ApplyFails("certificate")
		f.Env["AWS_CA_BUNDLE"] = f.CAFile
		f.Apply()
		assert.Contains(t, f.State()[address].Get("arn"), "eu-north-1:333333333333:")

		f.provider(fmt.Sprintf("region = \"us-east-1\"\naccess_key = %q\nsecret_key = %q\nallowed_account_ids = [\"333333333333\"]\n", simec2.AccessKey, simec2.SecretKey+"\n") + endpoints)
		f.ForgetRequests()
		f.PlanFails("account 123456789012, which is not in allowed_account_ids")
		assert.Empty(t, f.calls())
	})
}

func TestNothingIsContactedUntilAFleetIsUsed(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.provider(block("assume_role_with_web_identity", `role_arn = "arn:aws:iam::111111111111:role/ci"`, `web_identity_token = "hunter2"`))
		f.Config(`output "x" { value = 1 }`).Apply()
		f.use(fleet{}, fleet{name: "other"}).Plan()
		assert.Empty(t, f.Requests())

		assert.NotContains(t, f.ApplyFails("logging in to AWS", "InvalidIdentityToken").Text, "hunter2")
		assert.Len(t, f.Requests(), 1, "refused credentials are tried once")

		f.provider("")
		f.Env["AWS_ACCESS_KEY_ID"], f.Env["AWS_SECRET_ACCESS_KEY"] = "", ""
		f.ApplyFails("getting credentials from the aws block, AWS_ACCESS_KEY_ID")
	})
}

func TestBlockThatIsUnknownAtPlan(t *testing.T) {
	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.provider(block("default_tags", "tags = { run = terraform_data.run.id }"))
		f.Config(block(`resource "terraform_data" "run"`) + fleet{}.String()).Apply()
		assert.Equal(t, f.State()["terraform_data.run"].Get("id"), f.served("this").Tags["run"])
	})
}
