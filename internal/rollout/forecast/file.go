package forecast

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// FileVariable names the file that a plan appends its forecasts to.
const FileVariable = "FLEETPOOL_FORECAST_FILE"

const maxFile = 64 << 20

// File is the path of a forecast file, or "" for none.
type File string

// FileInEnvironment is the file that the user has named.
func FileInEnvironment() File {
	return File(client.ExpandHome(os.Getenv(FileVariable)))
}

// Create lets a reader tell a plan with no rollout from one that never ran. It keeps what other provider configurations have written.
func (f File) Create() error { return f.write(nil) }

// Append adds one line.
func (f File) Append(forecast Forecast) error {
	forecast.Blockers, forecast.Notes = sorted(forecast.Blockers), sorted(forecast.Notes)
	line, err := json.Marshal(forecast)
	if err != nil {
		return err
	}
	return f.write(append(line, '\n'))
}

// writing keeps this process's lines apart. A single write in append mode does so for several processes.
var writing sync.Mutex

func (f File) write(text []byte) error {
	if f == "" {
		return nil
	}
	writing.Lock()
	defer writing.Unlock()
	file, err := os.OpenFile(string(f), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		_, err = file.Write(text)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", FileVariable, err)
	}
	return nil
}

// Read gives the last forecast of each object, those with blockers first.
func (f File) Read() ([]Forecast, error) {
	file, err := os.Open(string(f))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxFile {
		return nil, fmt.Errorf("%s is larger than %d MiB", f, maxFile>>20)
	}

	last := map[[2]string]Forecast{}
	for i, line := range bytes.Split(client.DecodeText(content), []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		forecast, err := parse(line)
		if err != nil {
			return nil, fmt.Errorf("line %d of %s is not a forecast: %w", i+1, f, err)
		}
		last[[2]string{forecast.Type, forecast.ID}] = forecast
	}
	return slices.SortedFunc(maps.Values(last), func(a, b Forecast) int {
		return cmp.Or(cmp.Compare(len(b.Blockers), len(a.Blockers)), cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	}), nil
}

func parse(line []byte) (f Forecast, _ error) {
	if err := json.Unmarshal(line, &f); err != nil {
		return f, err
	}
	if f.Type == "" || f.ID == "" || f.Operation == "" {
		return f, errors.New("it lacks a type, an id or an operation")
	}
	return f, nil
}
