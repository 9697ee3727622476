package lifecycle

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

// Check reports what the description of a resource lacks, and each path in it that the schema does not have.
func (t Type) Check(r *schema.Resource) error {
	var errs []error
	need := func(present bool, what string) {
		if !present {
			errs = append(errs, fmt.Errorf("%s needs %s", t.Name, what))
		}
	}
	need(t.Noun != "", "Noun")
	need(len(t.ID.Parts) > 0, "ID")
	need(t.List != nil, "List")
	need((t.Locate != nil) != (len(t.IDFrom) == len(t.ID.Parts)), "either Locate, or IDFrom with a path for each part of the ID")
	need(t.Locate != nil || !t.NamesMayRepeat, "Locate, since its names may repeat")
	need(len(t.Marks) > 0, "Marks")
	need(t.DefaultLimit != nil, "DefaultLimit")
	need(r.Importer != nil && r.Timeouts != nil, "an Importer and Timeouts")
	need((r.Schema[ReadyKey] == nil) == (r.Schema[WaitForReadyKey] == nil), "both "+ReadyKey+" and "+WaitForReadyKey+", or neither")

	paths := slices.Concat(t.IDFrom, t.Marks, t.Status, t.Resettable)
	for argument, reached := range t.Reach {
		paths = append(append(paths, argument), reached...)
	}
	paths = append(paths, t.EndsMachines)
	if t.Cluster != nil {
		paths = append(paths, t.Cluster.Settings...)
	}
	if size := t.Size; size != nil {
		need(size.Count != "", "Size.Count")
		need(size.Autoscaled == "" || (size.Min != "" && size.Max != ""), "Size.Min and Size.Max, since it autoscales")
		paths = slices.Concat(paths, size.Shares, []string{size.Count, size.Autoscaled, size.Min, size.Max, size.Running})
	}
	if pool := t.Pool; pool != nil {
		need(t.Size != nil && len(t.IDFrom) > 0 && r.Schema[ReadyKey] != nil, "Size, IDFrom and "+ReadyKey+", since it is a pool")
		need(pool.MaxName > 0 && pool.StandIns != nil, "Pool.MaxName and Pool.StandIns")
		paths = append(paths, pool.ClusterUID)
	}
	for _, path := range paths {
		if path != "" && !declares(r.Schema, path) {
			need(false, "an attribute at "+path)
		}
	}
	return errors.Join(errs...)
}

func declares(attributes map[string]*schema.Schema, path string) bool {
	name, rest, deeper := strings.Cut(path, ".")
	s := attributes[name]
	if s == nil || !deeper {
		return s != nil
	}
	nested, hasBlocks := s.Elem.(*schema.Resource)
	return hasBlocks && declares(nested.Schema, rest)
}
