package tfvalue

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-cty/cty"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/oneline"
)

// Diags are errors and warnings as the protocol carries them.
type Diags []*tfprotov5.Diagnostic

// Errorf is one error.
func Errorf(format string, args ...any) Diags {
	return Diags{{Severity: tfprotov5.DiagnosticSeverityError, Summary: fmt.Sprintf(format, args...)}}
}

// Warning is one warning.
func Warning(summary, detail string) Diags {
	return Diags{{Severity: tfprotov5.DiagnosticSeverityWarning, Summary: summary, Detail: detail}}
}

// Failed reports whether there is an error.
func (d Diags) Failed() bool { return d.Err() != nil }

// Err joins the errors, or is nil if there are only warnings.
func (d Diags) Err() error {
	var errs []error
	for _, one := range d {
		if one.Severity == tfprotov5.DiagnosticSeverityError {
			errs = append(errs, errors.New(strings.TrimSpace(one.Summary+"\n"+one.Detail)))
		}
	}
	return errors.Join(errs...)
}

// Advise replaces the advice of each error, since what follows from a failure
// depends on what the step was part of.
func (d Diags) Advise(format string, args ...any) Diags {
	for _, one := range d {
		if one.Severity == tfprotov5.DiagnosticSeverityError {
			one.Detail = fmt.Sprintf(format, args...)
		}
	}
	return d
}

// Printable is the last step before Terraform shows them, since any of them may quote a server.
func (d Diags) Printable() Diags {
	for _, one := range d {
		one.Summary, one.Detail = oneline.Printable(one.Summary), oneline.Printable(one.Detail)
	}
	return d
}

// FromSDK converts diagnostics whose paths lead through no set.
func FromSDK(diags diag.Diagnostics) (wire Diags) {
	for _, d := range diags {
		path := tftypes.NewAttributePath()
		for _, step := range d.AttributePath {
			switch step := step.(type) {
			case cty.GetAttrStep:
				path = path.WithAttributeName(step.Name)
			case cty.IndexStep:
				if key := attr.NewConfig(step.Key); step.Key.Type() == cty.String {
					path = path.WithElementKeyString(key.String())
				} else {
					path = path.WithElementKeyInt(int(key.Float()))
				}
			}
		}
		severity := tfprotov5.DiagnosticSeverityError
		if d.Severity == diag.Warning {
			severity = tfprotov5.DiagnosticSeverityWarning
		}
		if len(d.AttributePath) == 0 {
			path = nil
		}
		wire = append(wire, &tfprotov5.Diagnostic{Severity: severity, Summary: d.Summary, Detail: d.Detail, Attribute: path})
	}
	return wire
}

// Explain puts a paragraph ahead of the advice of each error. What follows a blank line in its summary comes first.
func (d Diags) Explain(paragraph string) Diags {
	for _, one := range d {
		if one.Severity == tfprotov5.DiagnosticSeverityError {
			summary, rest, _ := strings.Cut(one.Summary, "\n\n")
			one.Summary, one.Detail = summary, strings.Trim(rest+"\n\n"+paragraph+"\n\n"+one.Detail, "\n")
		}
	}
	return d
}

// Conclude keeps only the cause of each error, which is its first paragraph and any list that follows, and ends it with the advice.
func (d Diags) Conclude(format string, args ...any) Diags {
	for _, one := range d.Explain("") {
		if one.Severity == tfprotov5.DiagnosticSeverityError {
			list, _, _ := strings.Cut(one.Detail, "\n\n")
			one.Detail = fmt.Sprintf(format, args...)
			if strings.HasPrefix(list, "  - ") {
				one.Detail = list + "\n\n" + one.Detail
			}
		}
	}
	return d
}
