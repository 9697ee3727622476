package workload

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzPod(f *testing.F) {
	f.Add(`{"metadata":{"name":"a","ownerReferences":[{"uid":"u","controller":true}]},"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`)
	f.Add(`{"metadata":{"deletionTimestamp":null},"status":{"conditions":[{"type":"PodScheduled","message":"no room"}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var pod Pod
		if pod.UnmarshalJSON([]byte(text)) == nil {
			require.Equal(t, pod.Ready, pod.Trouble == "", "a pod that is not Ready says why")
			require.True(t, pod.Controller.UID == "" || pod.Controller.Controller)
		}
	})
}
