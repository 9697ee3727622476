package export

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/provider"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/report/advice"
)

const (
	providerFile  = "provider.tf"
	variablesFile = "variables.tf"
	importsFile   = "imports.tf"
	scriptFile    = "import.sh"
)

const providerText = `terraform {
  required_providers {
    fleetpool = {
      source = "` + provider.Address + `"
    }
  }
}

# Credentials come from the environment.
provider "fleetpool" {}
`

const scriptHead = `#!/bin/sh
# Imports each object that is not in state yet. Run "terraform init" first.
set -u
cd "$(dirname "$0")" || exit 1

# With no state yet, this fails and prints nothing.
known=$(terraform state list 2>/dev/null)
status=0

import_once() {
  if printf '%s\n' "$known" | grep -Fqx -- "$1"; then
    printf 'Already in state: %s\n' "$1"
  else
    terraform import -input=false "$1" "$2" || status=1
  fi
}

`

func kindFile(kind provider.Kind) string { return strings.TrimPrefix(kind.Name, "fleetpool_") + ".tf" }

// render lays the objects out as files, by name.
func render(objects []object, legacy bool) map[string]*bytes.Buffer {
	files := map[string]*bytes.Buffer{providerFile: bytes.NewBufferString(providerText)}
	block := func(name string) *bytes.Buffer {
		if files[name] == nil {
			files[name] = new(bytes.Buffer)
		} else {
			fmt.Fprintln(files[name])
		}
		return files[name]
	}

	script := bytes.NewBufferString(scriptHead)
	for _, o := range objects {
		fmt.Fprintf(block(kindFile(o.kind)), "%s", o.hcl)
		if legacy {
			fmt.Fprintf(script, "import_once %s %s\n", o.address(), advice.ShellQuote(o.ID))
		} else {
			fmt.Fprintf(block(importsFile), "import {\n  to = %s\n  id = %s\n}\n", o.address(), quoted(o.ID).Bytes())
		}
		for _, s := range o.secrets {
			sensitive := "  sensitive   = true\n"
			if legacy {
				sensitive = "" // Terraform 0.12 and 0.13 do not know it.
			}
			fmt.Fprintf(block(variablesFile), "variable %q {\n  description = %q\n%s}\n", s.variable, "The "+s.argument+".", sensitive)
		}
	}
	if legacy {
		script.WriteString("\nexit \"$status\"\n")
		files[scriptFile] = script
	}
	return files
}

// checkFree refuses before any request is made, so that a long export is not wasted.
func checkFree(dir string, kinds []provider.Kind, legacy bool) error {
	names := []string{providerFile, variablesFile, importsFile}
	if legacy {
		names[2] = scriptFile
	}
	for _, kind := range kinds {
		names = append(names, kindFile(kind))
	}
	for _, name := range names {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists and is not overwritten; give --out a new folder", path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("--out must be a folder: %w", err)
		}
	}
	return nil
}

func writeFiles(dir string, files map[string]*bytes.Buffer) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	for name, content := range files {
		mode := fs.FileMode(0o644)
		if name == scriptFile {
			mode = 0o755
		}
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode) //nolint:gosec // The user names the folder.
		if err != nil {
			return err
		}
		_, err = content.WriteTo(file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}
