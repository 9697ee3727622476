package forecast

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/cli/selection"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/forecast"
)

const (
	web = `{"type": "fleetpool_ec2_fleet", "id": "fleet-0a1b", "name": "web", "operation": "roll", "nodes": 12, "batches": 4, "extra_nodes": 3, "pods": 86,` +
		`"blockers": [{"kind": "no_room", "object": "shop/db-0", "reason": "its volume is in us-east-1c"}],` +
		`"notes": [{"kind": "restart", "object": "shop/admin", "reason": "it has one replica"}]}` + "\n"
	mendedWeb = `{"type": "fleetpool_ec2_fleet", "id": "fleet-0a1b", "name": "web", "operation": "roll", "nodes": 12, "batches": 4, "extra_nodes": 3, "pods": 86}` + "\n"
	pool      = `{"type": "fleetpool_rosa_machine_pool", "id": "c,db", "name": "db", "operation": "delete", "nodes": 3}` + "\n"
)

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "forecast.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func run(t *testing.T, args ...string) (string, error) {
	var out bytes.Buffer
	err := Run(t.Context(), "test", args, &out, &out)
	return out.String(), err
}

func TestBothReportsPutWhatWouldStopFirst(t *testing.T) {
	path := fileWith(t, pool+web)
	out, err := run(t, path)
	require.ErrorIs(t, err, ErrBlocked)
	assert.Equal(t, `TYPE               OBJECT            OPERATION  NODES  BATCHES  EXTRA  PODS  BLOCKERS
ec2_fleet          web (fleet-0a1b)  roll       12     4        3      86    1
rosa_machine_pool  c,db              delete     3      ?        ?      ?     0

web (fleet-0a1b)
  Would stop it:
    shop/db-0 fits no Node: its volume is in us-east-1c
  Worth knowing:
    shop/admin has one replica, and is down while it restarts

2 rollouts: 1 would stop, 1 not checked against a cluster
`, out)

	out, err = run(t, path, "--markdown")
	require.ErrorIs(t, err, ErrBlocked)
	assert.Equal(t, strings.ReplaceAll(`### 2 rollouts: 1 would stop, 1 not checked against a cluster

| Type | Object | Operation | Nodes | Batches | Extra | Pods | Blockers |
| --- | --- | --- | --: | --: | --: | --: | --: |
| 'ec2_fleet' | 'web (fleet-0a1b)' | 'roll' | 12 | 4 | 3 | 86 | 1 |
| 'rosa_machine_pool' | 'c,db' | 'delete' | 3 | ? | ? | ? | 0 |

#### 'web (fleet-0a1b)'

Would stop it:

- 'shop/db-0 fits no Node: its volume is in us-east-1c'

Worth knowing:

- 'shop/admin has one replica, and is down while it restarts'
`, "'", "`"), out)
}

func TestTheLastLineOfAnObjectCountsHoweverTheFileWasSaved(t *testing.T) {
	out, err := run(t, fileWith(t, "\ufeff"+strings.ReplaceAll(web+"\n"+strings.TrimSpace(mendedWeb), "\n", "\r\n"))+"\n")
	require.NoError(t, err)
	assert.Contains(t, out, "\n1 rollout: no blockers\n")
}

func TestAnEmptyFileMeansNoRolloutsAndABadOneIsAnError(t *testing.T) {
	out, err := run(t, "--markdown", fileWith(t, ""))
	require.NoError(t, err)
	assert.Equal(t, "The plan has no rollouts.\n", out)

	_, err = run(t, filepath.Join(t.TempDir(), "none"))
	require.ErrorContains(t, err, "none does not exist; a plan creates it if FLEETPOOL_FORECAST_FILE names it")
	for _, bad := range []string{web[:90], "null", "{}", `{"format_version": "1.2"}`, strings.Replace(web, "12", `"12"`, 1), "PK\x03\x04"} {
		out, err = run(t, fileWith(t, pool+bad))
		require.ErrorContains(t, err, "line 2 of ", bad)
		assert.Empty(t, out)
	}
	huge := fileWith(t, "")
	require.NoError(t, os.Truncate(huge, 1<<30))
	_, err = run(t, huge)
	require.ErrorContains(t, err, "larger than 64 MiB")

	for _, args := range [][]string{nil, {"a", "b"}, {"--json", "a"}} {
		_, err = run(t, args...)
		require.ErrorAs(t, err, new(*selection.UsageError), "%q", args)
	}
}

func TestTextFromTheClusterStaysText(t *testing.T) {
	const odd = "a|b\\|c `` <b>@team\x1b[2J\n# d\t`"
	file := forecast.File(fileWith(t, ""))
	require.NoError(t, file.Append(forecast.Forecast{Type: "t", ID: odd, Operation: forecast.Roll, Notes: []forecast.Finding{{Kind: forecast.Unknown, Object: "x", Reason: odd}}}))

	out, err := run(t, string(file))
	require.NoError(t, err)
	assert.Regexp(t, `^[ -~\n]*$`, out)
	assert.Contains(t, out, "    x: a|b\\|c `` <b>@team?[2J # d `\n")

	out, err = run(t, "--markdown", string(file))
	require.NoError(t, err)
	assert.Contains(t, out, "| `t` | ``` a\\|b\\ \\|c `` <b>@team?[2J # d ` ``` | `roll` |")
	assert.Contains(t, out, "\n- ``` x: a|b\\|c `` <b>@team?[2J # d ` ```\n")
}

func TestLinesWrittenAtOnceStayWholeAndOnlyMarkdownIsCut(t *testing.T) {
	file := forecast.File(filepath.Join(t.TempDir(), "new"))
	var notes []forecast.Finding
	for i := range 200 {
		notes = append(notes, forecast.Finding{Kind: forecast.Restart, Object: fmt.Sprint("shop/app-", i), Reason: "it has one replica"})
	}
	var plans sync.WaitGroup
	for i := range 20 {
		plans.Go(func() {
			assert.NoError(t, file.Create())
			assert.NoError(t, file.Append(forecast.Forecast{Type: "t", ID: fmt.Sprint(i), Operation: forecast.Roll, Notes: notes}))
		})
	}
	plans.Wait()
	out, err := run(t, string(file))
	require.NoError(t, err)
	assert.Equal(t, 20*200, strings.Count(out, "has one replica"))
	out, err = run(t, "--markdown", string(file))
	require.NoError(t, err)
	assert.Equal(t, 20*10, strings.Count(out, "has one replica"))
	assert.Equal(t, 20, strings.Count(out, "- and 190 more of that kind\n"))
}

func FuzzForecastFile(f *testing.F) {
	f.Add(web + pool)
	f.Add(`{"type": "a|b", "id": "\u001b[2J", "operation": "x", "notes": [{"kind": "\n# a", "object": "\n# b", "reason": "\r"}]}`)
	f.Fuzz(func(t *testing.T, content string) {
		forecasts, err := forecast.File(fileWith(t, content)).Read()
		if err != nil {
			return
		}
		markdown := markdownReport(forecasts)
		assert.NotRegexp(t, `[\x00-\x09\x0b-\x1f\x{7f}-\x{9f}]`, terminalReport(forecasts)+markdown)
		for line := range strings.Lines(markdown) {
			assert.Regexp(t, "^(\n|The plan has|### \\d|#### `|\\| |- (`|and \\d)|Would stop it:|Worth knowing:|Covered by start_first:)", line)
		}
	})
}
