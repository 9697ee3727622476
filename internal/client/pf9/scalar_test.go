package pf9

import (
	"encoding/json"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var encodings = []struct {
	json, text string
	number     int
	list       []string
}{
	{`true`, "true", 1, []string{"true"}},
	{`false`, "false", 0, []string{"false"}},
	{`1`, "1", 1, []string{"1"}},
	{`0`, "0", 0, []string{"0"}},
	{`"true"`, "true", 1, []string{"true"}},
	{`"False"`, "False", 0, []string{"False"}},
	{`" 1440\n"`, " 1440\n", 1440, []string{" 1440\n"}},
	{`1.44e3`, "1.44e3", 1440, []string{"1.44e3"}},
	{`-3`, "-3", -3, []string{"-3"}},
	{`1e400`, "1e400", 0, []string{"1e400"}},
	{`"NaN"`, "NaN", 0, []string{"NaN"}},
	{`""`, "", 0, nil},
	{`null`, "", 0, nil},
	{`"[]"`, "[]", 0, nil},
	{`"[\"--a=1\",\"--b=x,y\"]"`, `["--a=1","--b=x,y"]`, 0, []string{"--a=1", "--b=x,y"}},
	{`["a",2]`, `["a",2]`, 0, []string{"a", "2"}},
	{`{"warn":"x"}`, `{"warn":"x"}`, 0, []string{`{"warn":"x"}`}},
}

func TestScalarReadsEveryEncoding(t *testing.T) {
	for _, c := range encodings {
		var s Scalar
		require.NoError(t, json.Unmarshal([]byte(c.json), &s), c.json)
		assert.Equal(t, []any{c.text, c.number, c.number != 0, c.list, c.json != "null"}, []any{s.String(), s.Int(), s.Bool(), s.Strings(), s.IsSet()}, c.json)
	}
}

func FuzzScalar(f *testing.F) {
	for _, c := range encodings {
		f.Add([]byte(c.json))
	}
	for _, seed := range []string{``, `"`, ` null `, `"\ud800"`, "\"\xff\"", `2147483648`, `-0.5`, `"0x10"`, `[[null]]`, `{"storageProperties":""}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var s Scalar
		if !json.Valid(data) {
			_ = s.UnmarshalJSON(data) // It must only not panic.
			return
		}
		require.NoError(t, json.Unmarshal(data, &s), "no JSON value may fail a read")

		// encoding/json is the reference for what the value means.
		var plain any
		if json.Unmarshal(data, &plain) == nil {
			require.Equal(t, plain != nil, s.IsSet())
			switch value := plain.(type) {
			case string:
				require.Equal(t, value, s.String())
			case bool:
				require.Equal(t, value, s.Bool())
			case float64:
				if value > -1e9 && value < 1e9 {
					require.Equal(t, int(value), s.Int())
				}
			case []any:
				require.Len(t, s.Strings(), len(value))
			}
		}

		// Whichever way it is sent, it reads back the same.
		var back [3]Scalar
		sent, err := json.Marshal([]any{s, Number{s}, Boolean{s}})
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(sent, &back))
		require.Equal(t, []any{s.Int(), s.Bool(), len(s.Strings())}, []any{back[0].Int(), back[0].Bool(), len(back[0].Strings())})
		require.Equal(t, strconv.Itoa(s.Int()), back[1].String())
		require.Equal(t, strconv.FormatBool(s.Bool()), back[2].String())

		// It may stand wherever an object is expected, too.
		var cluster Cluster
		if reply := `{"mtuSize":` + string(data) + `,"tags":` + string(data) + `,"etcdBackup":` + string(data) + `}`; json.Valid([]byte(reply)) {
			require.NoError(t, json.Unmarshal([]byte(reply), &cluster))
			require.Equal(t, s, cluster.MTUSize)
		}
	})
}
