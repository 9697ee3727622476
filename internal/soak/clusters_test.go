package soak

import (
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/pf9"
)

var pf9Cluster = &kind{
	typeName: "fleetpool_pf9_cluster", system: pf9.System, weight: 3, key: "id", hasTokens: true,
	styles: []style{plain}, shapes: []string{"false", "true"},
	writes: byMethod(http.MethodPost, http.MethodPost),
	body: `
$naming
allow_workloads_on_master = $shape
tags                      = { note = "$note" }
master_nodes              = ["a0de0000-0000-4000-8000-000000000001"]
worker_nodes              = [for n in range($size) : format("a0de0000-0000-4000-8000-%012d", n + 2)]`,
	furnish: func(s *stage) {
		nodes := s.PF9.AddNodes(2)
		s.PF9.AddCluster(pf9.Service, pf9.Cluster{Fields: pf9.Fields{"name": theirNames[0]}, Masters: nodes[:1], Workers: nodes[1:]})
	},
	list: func(s *stage) (all []object) {
		for _, c := range s.PF9.Clusters("") {
			tags, _ := c.Fields["tags"].(pf9.Fields)
			all = append(all, object{
				key: c.ID, name: fmt.Sprint(c.Fields["name"]), shape: fmt.Sprint(c.Fields["allowWorkloadsOnMaster"] == 1.0), note: fmt.Sprint(tags["note"]),
				size: len(c.Workers), ready: len(c.Masters) == 1 && c.Fields["status"] == "ok" && c.Fields["taskStatus"] == "success", whole: whole(c),
			})
		}
		return all
	},
}

var claudieManifest = &kind{
	typeName: "fleetpool_claudie_input_manifest", system: kube.System, weight: 3, key: "metadata.0.name", hasTokens: true,
	styles: []style{plain},
	writes: byMethod(http.MethodPatch, http.MethodPatch),
	body: `
settle_time = "600ms"
metadata {
  name      = "$name"
  namespace = "claudie"
  labels    = { note = "$note" }
}
spec {
  providers {
    name          = "hetzner"
    provider_type = "hetzner"
    secret_ref {
      name      = "token"
      namespace = "claudie"
    }
  }
  node_pools {
    dynamic_pool {
      name        = "control"
      server_type = "cpx22"
      image       = "ubuntu-24.04"
      count       = $size
      provider_spec {
        name   = "hetzner"
        region = "fsn1"
        zone   = "fsn1-dc14"
      }
    }
  }
  kubernetes {
    clusters {
      name    = "$name"
      version = "1.34.1"
      network = "192.168.2.0/24"
      pools {
        control = ["control"]
        compute = []
      }
    }
  }
}`,
	furnish: addTheirManifest,
	list: func(s *stage) (all []object) {
		for _, name := range namesFrom("ours") {
			if m := s.Kube.Manifest(kube.Namespace, name); m != nil {
				all = append(all, object{
					key: name, name: name, note: m.Metadata.Labels["note"], size: int(m.Spec.NodePools.Dynamic[0].Count),
					ready: m.Status.Clusters[name].State == "DONE", whole: whole(m),
				})
			}
		}
		return all
	},
}

const theirManifest = `
apiVersion: claudie.io/v1beta1
kind: InputManifest
metadata: {name: ours-0-x}
spec:
  providers: [{name: hetzner, providerType: hetzner, secretRef: {name: token, namespace: claudie}}]
  nodePools:
    dynamic: [{name: control, serverType: cpx22, image: ubuntu-24.04, count: 1, providerSpec: {name: hetzner, region: fsn1, zone: fsn1-dc14}}]
  kubernetes:
    clusters: [{name: ours-0-x, version: 1.34.1, network: 192.168.2.0/24, pools: {control: [control], compute: []}}]
`

func addTheirManifest(s *stage) {
	token, err := os.ReadFile(s.Kube.TokenFile)
	require.NoError(s.t, err)
	url := s.front.PlainURL + "/apis/claudie.io/v1beta1/namespaces/claudie/inputmanifests/ours-0-x?fieldManager=kubectl"
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPatch, url, strings.NewReader(theirManifest))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+string(token))
	request.Header.Set("Content-Type", "application/apply-patch+yaml")
	reply, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	require.NoError(s.t, reply.Body.Close())
	require.Equal(s.t, http.StatusCreated, reply.StatusCode)
}
