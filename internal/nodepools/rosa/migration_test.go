package rosa_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// vendorState is a pool as Red Hat's provider stores it.
const vendorState = `{"version":4,"terraform_version":"1.8.0","serial":1,"lineage":"vendor","resources":[{
"mode":"managed","type":"rhcs_hcp_machine_pool","name":"this","provider":"provider[\"example.com/vendor/old\"]","instances":[{"schema_version":0,"attributes":{
"id":"web","cluster":"hcp","name":"web","subnet_id":"subnet-0a1","auto_repair":true,"replicas":2,"current_version":"4.17.5","autoscaling":{"enabled":false},
"aws_node_pool":{"instance_type":"m6i.xlarge","additional_security_group_ids":[""]},"management":{"type":"Replace","max_surge":"3","max_unavailable":"0"}}}]}]}`

func TestGuidesRewriteOfAModuleMovesWithoutAWrite(t *testing.T) {
	guide, err := os.ReadFile(filepath.Join(acctest.Root(), "docs", "guides", "migration.md"))
	require.NoError(t, err)
	rewritten := regexp.MustCompile(`(?sm)^resource "fleetpool_rosa_hcp_machine_pool" "this" \{.*?^\}`).Find(guide)
	require.NotEmpty(t, rewritten)
	variables := func(scaling, management string) string {
		return fmt.Sprintf(`
variable "nodes" { default = { instance_type = "m6i.xlarge", tags = null, additional_security_group_ids = [""] } }
variable "scaling" { default = %s }
variable "management" {
  type    = object({ max_surge = string, max_unavailable = string })
  default = %s
}`, scaling, management)
	}

	onEach(t, latest, func(t *testing.T, f *fixture) {
		f.ocm.Seed()
		web := nodePool("web", 2)
		web.Rollout.MaxSurge = "3"
		f.ocm.AddNodePool("hcp", web)
		f.WriteFile("pool.tf", string(rewritten))
		f.use(variables("null", `{ max_surge = "3", max_unavailable = null }`)).Must("validate")
		f.WriteFile("moved.tf", "moved {\nfrom = rhcs_hcp_machine_pool.this\nto = fleetpool_rosa_hcp_machine_pool.this\n}")
		f.WriteFile("terraform.tfstate", vendorState)
		f.Must("state", "replace-provider", "-auto-approve", "example.com/vendor/old", "terraform.local/fleetpool/fleetpool")
		assert.Contains(t, f.Must("plan").Text, "0 to add, 0 to change, 0 to destroy")
		assert.Contains(t, f.use(variables("null", "null")).Apply().Text, "0 added, 0 changed, 0 destroyed")
		assert.Empty(t, f.Requests().Writes())
		f.holds("fleetpool_rosa_hcp_machine_pool.this", map[string]any{"management.0.max_surge": "3"})

		f.use(variables("{ enabled = true, min_replicas = 2, max_replicas = 5 }", `{ max_surge = "20%", max_unavailable = null }`)).Apply()
		f.wrote(hosted("web").in("hcp"), http.MethodPatch, `{"autoscaling":{"min_replica":2,"max_replica":5},"management_upgrade":{"max_surge":"20%","max_unavailable":"0%"},`+patchedType+`}`)
	})
}
