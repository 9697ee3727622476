package provider

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/rollout/schedule"
)

const (
	windowKey   = "maintenance_window"
	daysKey     = "days"
	startKey    = "start"
	durationKey = "duration"
	timeZoneKey = "time_zone"
)

var everyDay = []time.Weekday{time.Sunday, time.Monday, time.Tuesday, time.Wednesday, time.Thursday, time.Friday, time.Saturday}

func maintenanceWindowSchema() *schema.Schema {
	return &schema.Schema{
		Type: schema.TypeList,
		Description: "A time in which Nodes may be taken away; repeat it for more. Outside every window, such an operation fails before its first write, and other changes go ahead. " +
			"With none, any time will do. `FLEETPOOL_SKIP_GATES=true` lifts them for one run.",
		Optional: true,
		Elem: &schema.Resource{Schema: map[string]*schema.Schema{
			daysKey: {
				Type: schema.TypeList, Optional: true, Elem: &schema.Schema{Type: schema.TypeString, ValidateDiagFunc: attr.Valid(schedule.ParseDay)},
				Description: "The days on which it opens, such as `Sat` or `saturday`. Unset, it opens every day.",
			},
			startKey: {
				Type: schema.TypeString, Required: true, ValidateDiagFunc: attr.Valid(schedule.ParseStart),
				Description: "When it opens, such as `02:00` or `10:30pm`. If the clocks skip that time, it opens as they do; if they repeat it, the first time.",
			},
			durationKey: {
				Type: schema.TypeString, Required: true, ValidateDiagFunc: attr.Valid(parseWindowDuration),
				Description: "How long it stays open, such as `4h`, up to `168h`. It may pass midnight, and a change of the clocks does not alter it.",
			},
			timeZoneKey: {
				Type: schema.TypeString, Optional: true, ValidateDiagFunc: attr.Valid(schedule.ParseZone),
				Description: "The zone of `days` and `start`, such as `Europe/Berlin`. Default `UTC`.",
			},
		}},
	}
}

func parseWindowDuration(text string) (time.Duration, error) {
	d, err := attr.ParseDuration(text)
	if d > schedule.MaxDuration {
		return 0, fmt.Errorf(`must be at most a week, which is "168h", not %q`, text)
	}
	return d, err
}

// configureSchedule leaves out a window that is not known yet. Only an apply uses them, and it knows all.
func configureSchedule(s *schedule.Schedule, blocks attr.Config) (diags diag.Diagnostics) {
	for _, block := range blocks.Items() {
		if block.Value().IsWhollyKnown() {
			window, refusal := expandWindow(block)
			s.Windows, diags = append(s.Windows, window), append(diags, refusal...)
		}
	}
	if text := strings.TrimSpace(os.Getenv(schedule.LimitVariable)); text != "" {
		var err error
		if s.Limit, err = attr.ParseDuration(text); err != nil {
			diags = append(diags, diag.Errorf("%s %s", schedule.LimitVariable, err)...)
		}
	}
	return diags
}

// expandWindow checks the values again, since not every CLI validates those that come from variables.
func expandWindow(block attr.Config) (w schedule.Window, diags diag.Diagnostics) {
	w.Start = parsed(block.Attr(startKey), schedule.ParseStart, &diags)
	w.Duration = parsed(block.Attr(durationKey), parseWindowDuration, &diags)
	w.Zone = parsed(block.Attr(timeZoneKey), schedule.ParseZone, &diags)
	days := block.Attr(daysKey)
	for _, day := range days.Items() {
		w.Days = append(w.Days, parsed(day, schedule.ParseDay, &diags))
	}
	switch {
	case days.IsUnset():
		w.Days = everyDay
	case len(w.Days) == 0:
		diags = append(diags, days.Errorf("is empty, so the window would never open; name a day, or leave it out for every day")...)
	}
	return w, diags
}

func parsed[T any](value attr.Config, parse func(string) (T, error), diags *diag.Diagnostics) T {
	result, err := parse(value.String())
	if err != nil {
		*diags = append(*diags, value.Errorf("%s", err)...)
	}
	return result
}
