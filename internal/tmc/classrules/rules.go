// Package classrules checks a configuration against a ClusterClass, and tells its defaults from what someone wrote.
package classrules

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	api "github.com/fleetpool/terraform-provider-fleetpool/internal/client/tmc"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/core/attr"
	"github.com/fleetpool/terraform-provider-fleetpool/internal/tmc/classspec"
)

// ErrNoClass says that a provisioner does not offer the class that was named.
var ErrNoClass = errors.New("no such ClusterClass")

// Rules are what a ClusterClass allows. They are checked with the library
// that Cluster API checks them with.
type Rules struct {
	name    string
	workers []string
	// variables is the schema of an object that holds them all.
	variables spec.Schema
}

// Load fetches the rules of a class. With no name, they are those of the
// provisioner's only class, or nil if there are several.
func Load(ctx context.Context, c *api.Client, cluster api.ClusterName, name string) (*Rules, error) {
	classes, err := c.Classes(ctx, cluster, name)
	if err != nil {
		return nil, fmt.Errorf("reading the ClusterClasses of %s/%s: %w", cluster.ManagementCluster, cluster.Provisioner, err)
	}
	for _, class := range classes {
		if class.FullName.Name == name || (name == "" && len(classes) == 1) {
			return New(class)
		}
	}
	if name == "" {
		return nil, nil
	}
	return nil, fmt.Errorf("%w: %s/%s does not offer %q", ErrNoClass, cluster.ManagementCluster, cluster.Provisioner, name)
}

// New reads the schemas of a class.
func New(class *api.Class) (*Rules, error) {
	rules := &Rules{name: class.FullName.Name, workers: class.Spec.WorkerClasses}
	all := &rules.variables
	all.Properties, all.AdditionalProperties = map[string]spec.Schema{}, &spec.SchemaOrBool{}
	for _, variable := range class.Spec.Variables {
		var template struct {
			Schema spec.Schema `json:"openAPIV3Schema"`
		}
		if raw := variable.Schema.Template.Raw; len(raw) > 0 {
			if err := json.Unmarshal(raw, &template); err != nil {
				return nil, fmt.Errorf("reading the schema of variable %q in ClusterClass %q: %w", variable.Name, rules.name, err)
			}
		}
		all.Properties[variable.Name] = template.Schema
		if variable.Required {
			all.Required = append(all.Required, variable.Name)
		}
	}
	tighten(all)
	return rules, nil
}

// tighten spells out what Kubernetes implies: an object takes only the fields
// that it lists, and a field with a default need not be given.
func tighten(s *spec.Schema) {
	s.Ref = spec.Ref{} // A class cannot have one, and the library panics on it.
	if open, _ := s.Extensions.GetBool("x-kubernetes-preserve-unknown-fields"); !open && len(s.Properties) > 0 && s.AdditionalProperties == nil {
		s.AdditionalProperties = &spec.SchemaOrBool{}
	}
	s.Required = slices.DeleteFunc(s.Required, func(key string) bool { return s.Properties[key].Default != nil })
	for key, field := range s.Properties {
		tighten(&field)
		s.Properties[key] = field
	}
	if s.Items != nil && s.Items.Schema != nil {
		tighten(s.Items.Schema)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		tighten(s.AdditionalProperties.Schema)
	}
}

// CheckVariables checks a whole set of variables, if it is known.
func (r *Rules) CheckVariables(text attr.Config) error { return r.check(text, r.variables) }

// CheckOverrides checks the overrides in a [classspec.MachinesSchema] block, where no variable is required.
func (r *Rules) CheckOverrides(machines attr.Config) error {
	some := r.variables
	some.Required = nil
	return r.check(machines.Attr(classspec.OverridesKey), some)
}

// CheckPool checks a [classspec.PoolSchema] block.
func (r *Rules) CheckPool(pool attr.Config) error {
	err := r.CheckOverrides(pool)
	if worker := pool.Attr(classspec.WorkerClassKey); worker.IsSet() && !slices.Contains(r.workers, worker.String()) {
		err = errors.Join(err, fmt.Errorf("%s is %q, but ClusterClass %q has only the worker classes %q", worker.Name(), worker.String(), r.name, r.workers))
	}
	return err
}

func (r *Rules) check(text attr.Config, schema spec.Schema) error {
	if !text.IsSet() {
		return nil
	}
	var values any // The library wants plain numbers.
	if err := json.Unmarshal([]byte(classspec.ExpandVariables(text.String()).String()), &values); err != nil {
		return fmt.Errorf("%s: %w", text.Name(), err)
	}
	var faults []string
	plain := strings.NewReplacer(" in body", "", "is a forbidden property", "is not defined by the class")
	for _, fault := range validate.NewSchemaValidator(&schema, nil, "", strfmt.Default).Validate(values).Errors {
		faults = append(faults, strings.TrimPrefix(plain.Replace(fault.Error()), "."))
	}
	if len(faults) == 0 {
		return nil
	}
	slices.Sort(faults)
	return fmt.Errorf("%s does not fit ClusterClass %q: %s", text.Name(), r.name, strings.Join(faults, "; "))
}

// Written is the part of a server's variables that someone may have written:
// without what the class does not list, and without its defaults. With no rules it is all of them.
func (r *Rules) Written(variables api.Variables) api.Variables {
	if r == nil {
		return variables
	}
	return writtenFields(variables, &r.variables)
}

func writtenFields(fields map[string]any, s *spec.Schema) map[string]any {
	kept := map[string]any{}
	for key, value := range fields {
		field, listed := s.Properties[key]
		if others := s.AdditionalProperties; !listed && others != nil {
			if !others.Allows {
				continue
			}
			if others.Schema != nil {
				field = *others.Schema
			}
		}
		if !listed || field.Default == nil || (api.Variables{key: value}).String() != (api.Variables{key: field.Default}).String() {
			kept[key] = writtenValue(value, &field)
		}
	}
	return kept
}

func writtenValue(value any, s *spec.Schema) any {
	if fields, ok := value.(map[string]any); ok {
		return writtenFields(fields, s)
	}
	items, ok := value.([]any)
	if !ok || s.Items == nil || s.Items.Schema == nil {
		return value
	}
	kept := make([]any, len(items))
	for i, item := range items {
		kept[i] = writtenValue(item, s.Items.Schema)
	}
	return kept
}

// InUse is [Load] for a cluster that exists. Its class may have been withdrawn, which gives nil.
func InUse(ctx context.Context, c *api.Client, cluster *api.ClassCluster) (*Rules, error) {
	rules, err := Load(ctx, c, cluster.FullName, cluster.Spec.Topology.Class)
	if errors.Is(err, ErrNoClass) {
		return nil, nil
	}
	return rules, err
}

// ImportPool is the block that a user might have written for a pool.
func ImportPool(pool *api.ClassPool, rules *Rules) attr.Block {
	written := *pool
	written.Spec.Machines = ImportMachines(pool.Spec.Machines, rules)
	return classspec.FlattenPool(&written)
}

// ImportMachines is what a user might have written for some machines.
func ImportMachines(server api.Machines, rules *Rules) api.Machines {
	return classspec.MachinesAsWritten(server, api.Machines{Overrides: rules.Written(server.Overrides)})
}
