package probe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

const queryPath = "/api/v1/query"

// Sample is one value of a query's result.
type Sample struct {
	// Series reads like `{job="web"}`, and is empty if it has no labels.
	Series string
	Value  float64
}

// Query runs an instant query. A range gives a sample for each of its points.
func (e *Endpoint) Query(ctx context.Context, query string) ([]Sample, error) {
	address := *e.url
	address.Path, address.RawPath = strings.TrimSuffix(strings.TrimRight(address.Path, "/"), queryPath)+queryPath, ""
	reply, err := e.send(ctx, client.Request{
		Method: http.MethodPost, URL: address.String(), Body: []byte(url.Values{"query": {query}}.Encode()),
		Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
	})
	if err != nil {
		return nil, err
	}
	var body struct {
		Status string `json:"status"`
		Data   struct {
			Type   string          `json:"resultType"`
			Result json.RawMessage `json:"result"`
		} `json:"data"`
	}
	if err := reply.Decode(&body); err != nil {
		return nil, err
	}
	if body.Status != "success" {
		return nil, errors.New("the reply is not the result of a Prometheus query")
	}
	return samplesOf(body.Data.Type, body.Data.Result)
}

type series struct {
	Labels map[string]string `json:"metric"`
	Point  *point            `json:"value"`
	Points []point           `json:"values"`
}

func (s series) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(s.Labels)) {
		pairs = append(pairs, name+"="+strconv.Quote(s.Labels[name]))
	}
	if len(pairs) == 0 {
		return ""
	}
	return "{" + strings.Join(pairs, ",") + "}"
}

// point is a time, and a number in a string.
type point float64

func (p *point) UnmarshalJSON(data []byte) error {
	var pair [2]any
	if err := json.Unmarshal(data, &pair); err != nil {
		return err
	}
	text, _ := pair[1].(string)
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return errors.New("a sample is not a number")
	}
	*p = point(value)
	return nil
}

func samplesOf(resultType string, result json.RawMessage) (samples []Sample, err error) {
	var all []series
	switch resultType {
	case "scalar":
		all = make([]series, 1)
		err = json.Unmarshal(result, &all[0].Point)
	case "vector", "matrix":
		err = json.Unmarshal(result, &all)
	default:
		err = fmt.Errorf("it is a %.20q, not numbers", resultType)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the query's result: %w", err)
	}
	for _, s := range all {
		if s.Point != nil {
			s.Points = append(s.Points, *s.Point)
		}
		if len(s.Points) == 0 {
			return nil, errors.New("a series has no number, as a histogram has none")
		}
		name := s.String()
		for _, value := range s.Points {
			samples = append(samples, Sample{Series: name, Value: float64(value)})
		}
	}
	return samples, nil
}
