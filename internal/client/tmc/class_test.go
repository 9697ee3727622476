package tmc

import (
	"context"
	"encoding/json"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	simtmc "github.com/fleetpool/terraform-provider-fleetpool/internal/sim/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

func parse(t require.TestingT, text string) Variables {
	variables, err := ParseVariables(text)
	require.NoError(t, err)
	return variables
}

func TestVariablesCompareAsJSON(t *testing.T) {
	for _, same := range [][2]string{
		{"", "{}"},
		{`{"a":1,"b":{"c":[1.50]}}`, "\uFEFF{ \"b\": {\"c\": [1.5], \"d\": null},\r\n\"a\": 1e0 }\n"},
	} {
		assert.True(t, parse(t, same[0]).Equal(parse(t, same[1])), same)
	}
	for _, different := range [][2]string{{`{"a":[1,2]}`, `{"a":[2,1]}`}, {`{"a":1}`, `{"a":"1"}`}, {`{"a":9007199254740993}`, `{"a":9007199254740992}`}} {
		assert.False(t, parse(t, different[0]).Equal(parse(t, different[1])), different)
	}
	for _, bad := range []string{"[]", "null", `"x"`, "{", "{} {}", "a: b"} {
		_, err := ParseVariables(bad)
		assert.ErrorContains(t, err, "must be a JSON object", bad)
	}
}

func TestWhatTheServerAddsIsUnseenAndDriftIsSeen(t *testing.T) {
	own := parse(t, `{"o":{"a":1},"l":[{"k":"x"}],"blank":"mine","off":false,"none":[],"drift":true,"gone":"x","grown":[1]}`)
	served := parse(t, `{"added":1,"o":{"a":1,"b":2},"l":[{"k":"x","d":0}],"blank":"","drift":false,"grown":[1,2]}`)
	assert.JSONEq(t, `{"o":{"a":1},"l":[{"k":"x"}],"blank":"mine","off":false,"none":[],"drift":false,"grown":[1,2]}`, served.SeenBy(own).String())

	assert.False(t, served.needWrite(parse(t, `{}`), parse(t, `{"o":{"b":2}}`)), "the server has it already")
	assert.True(t, served.needWrite(parse(t, `{"o":{"a":1,"b":2}}`), parse(t, `{"o":{"a":1}}`)), "a field was removed")
	assert.True(t, served.needWrite(parse(t, `{"blank":"a"}`), parse(t, `{"blank":"b"}`)), "a blank hides what the server has")
}

func TestVariablesSurviveTheWire(t *testing.T) {
	acctest.Property(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.String().AsAny(), rapid.Int64().AsAny(), rapid.Float64().AsAny(), rapid.Bool().AsAny(), rapid.SliceOf(rapid.Int()).AsAny())
		text, err := json.Marshal(rapid.MapOf(rapid.String(), rapid.OneOf(value, rapid.MapOf(rapid.String(), value).AsAny())).Draw(t, "variables"))
		require.NoError(t, err)
		sent := parse(t, string(text))
		wire, err := json.Marshal(sent)
		require.NoError(t, err)
		var got Variables
		require.NoError(t, json.Unmarshal(wire, &got))
		assert.True(t, sent.Equal(got) && sent.Equal(got.SeenBy(sent)) && sent.Equal(parse(t, got.String())))
	})
}

func TestWritesToOneClusterTakeTurns(t *testing.T) {
	c, _, _ := connect(t)
	inside, release := make(chan struct{}), make(chan struct{})
	var first sync.WaitGroup
	first.Go(func() {
		assert.NoError(t, c.classPool(demo.ClassPool("a")).guard(t.Context(), func() error {
			close(inside)
			<-release
			return nil
		}))
	})
	<-inside
	write := func(g guard) (ran bool) {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_ = g(ctx, func() error { ran = true; return nil })
		return ran
	}
	assert.False(t, write(c.classPool(demo.ClassPool("b")).guard))
	assert.False(t, write(c.classCluster(demo).guard))
	assert.NoError(t, c.classCluster(ClusterName{Name: "other"}).guard(t.Context(), func() error { return nil }))
	close(release)
	first.Wait()
	assert.NoError(t, c.classPool(demo.ClassPool("b")).guard(t.Context(), func() error { return nil }))
}

func TestNoPoolIsAddedToANewCluster(t *testing.T) {
	c, server, served := connect(t)
	name := simtmc.ClusterName{ManagementCluster: "m", Provisioner: "p", Name: "c"}
	served.AddCluster(name, simtmc.KindClass)
	served.EditCluster(name, func(c *simtmc.Cluster) {
		c.Meta.CreationTime = time.Now().In(time.FixedZone("", -5*3600)).Format(time.RFC3339)
	})
	c.poolGuard = DefaultPoolGuard
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	_, err := c.CreateClassPool(ctx, &ClassPool{FullName: ClusterName(name).ClassPool("p"), Spec: ClassPoolSpec{WorkerClass: "node-pool"}})
	require.ErrorContains(t, err, "takes no pool until it is 30s old")
	assert.Empty(t, server.Requests().Writes())
}
