package soak

import (
	"net/http"
	"os"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim/kube"
)

var claudieManifest = &kind{
	typeName: "fleetpool_claudie_input_manifest", system: kube.System, weight: 3, key: "metadata.0.name", parent: kube.Namespace + "/", hasTokens: true,
	styles: []style{plain}, scalings: []scaling{fixed}, versions: []string{"1.33.1", "1.34.1", "1.34.2"},
	paths: map[field]string{
		size: "spec[0].node_pools[0].dynamic_pool[0].count", note: "metadata[0].labels", version: "spec[0].kubernetes[0].clusters[0].version",
	},
	writes: byMethod(http.MethodPatch, http.MethodPatch),
	body: `
settle_time = "600ms"
metadata {
  name      = "$name"
  namespace = "claudie"
  labels    = { note = $note }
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
      version = $version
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
					key: name, uid: m.Metadata.UID, name: name, note: m.Metadata.Labels["note"], size: int(m.Spec.NodePools.Dynamic[0].Count),
					version: m.Spec.Kubernetes.Clusters[0].Version, leaving: m.Metadata.DeletionTimestamp != "",
					ready: m.Status.Clusters[name].State == "DONE" && !s.Kube.Building(name), whole: whole(m),
				})
			}
		}
		return all
	},
	deeds: map[deed]func(*stage, object){
		scales: func(s *stage, o object) {
			s.Kube.RewriteSpec(o.name, func(spec *kube.Spec) { spec.NodePools.Dynamic[0].Count = theirSize })
		},
		upgrades: func(s *stage, o object) {
			s.Kube.RewriteSpec(o.name, func(spec *kube.Spec) { spec.Kubernetes.Clusters[0].Version = "1.34.3" })
		},
		deletes:   func(s *stage, o object) { s.Kube.Remove(o.name) },
		recreates: func(s *stage, o object) { s.Kube.RecreateManifest(o.name, theirLabels()) },
		breaks:    func(s *stage, o object) { s.Kube.BreakManifest(o.name, theirReason) },
		mends:     func(s *stage, o object) { s.Kube.MendManifest(o.name) },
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

func addTheirManifest(s *stage, _ resource) {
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
