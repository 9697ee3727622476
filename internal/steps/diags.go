package steps

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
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

// Warnings converts the SDK's.
func Warnings(warnings diag.Diagnostics) (converted Diags) {
	for _, warning := range warnings {
		converted = append(converted, Warning(warning.Summary, warning.Detail)...)
	}
	return converted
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
