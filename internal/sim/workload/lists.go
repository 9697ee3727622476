package workload

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

func (a *API) get(k *kind) handler {
	return func(r *http.Request) reply {
		a.refresh()
		for _, e := range a.store.tables[k].entries {
			if e.Metadata.Name == r.PathValue("name") && e.Metadata.Namespace == r.PathValue("namespace") && e.home.shownBy(r) {
				return reply{http.StatusOK, k.typed(e.document)}
			}
		}
		return k.notFound(r.PathValue("name"))
	}
}

// list gives one page. Every page of a list shows the cluster as it was at the first.
func (a *API) list(k *kind, r *http.Request) reply {
	selects, err := selector(k, r)
	if err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	limit, err := number(r, "limit")
	if err != nil {
		return refuse(http.StatusBadRequest, "%s", err)
	}
	version, after, err := readContinue(r.FormValue("continue"))
	if err != nil {
		return refuse(http.StatusBadRequest, "continue key is not valid")
	}
	if version == 0 {
		a.refresh()
		version = a.store.version
	}
	if version < a.store.tables[k].oldest {
		return refuse(http.StatusGone, "The provided continue parameter is too old to display a consistent list result.")
	}

	page := list{Kind: k.name + "List", APIVersion: k.apiVersion, Items: []document{}}
	page.Metadata.Version = strconv.Itoa(version)
	entries := a.store.tables[k].at(version)
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if key <= after || !selects(entries[key]) {
			continue
		}
		if limit > 0 && len(page.Items) == min(limit, a.switches.PageSize) {
			page.Metadata.Continue = base64.RawURLEncoding.EncodeToString(fmt.Append(nil, version, "/", page.Items[len(page.Items)-1].Metadata.key()))
			break
		}
		page.Items = append(page.Items, entries[key].document)
	}
	return reply{http.StatusOK, page}
}

func readContinue(token string) (version int, after string, err error) {
	if token == "" {
		return 0, "", nil
	}
	text, decodeErr := base64.RawURLEncoding.DecodeString(token)
	digits, after, _ := strings.Cut(string(text), "/")
	version, err = strconv.Atoi(digits)
	return version, after, errors.Join(decodeErr, err)
}

// number is 0 for a parameter that is not given.
func number(r *http.Request, parameter string) (int, error) {
	n, err := strconv.Atoi(cmp.Or(r.FormValue(parameter), "0"))
	if err != nil {
		return 0, fmt.Errorf("%s is not a number", parameter)
	}
	return n, nil
}

// selector tells which objects a list or a watch asks for. It selects no nil entry.
func selector(k *kind, r *http.Request) (func(*entry) bool, error) {
	byLabel, err := labels.Parse(r.FormValue("labelSelector"))
	if err != nil {
		return nil, err
	}
	byField, err := fields.ParseSelector(r.FormValue("fieldSelector"))
	if err != nil {
		return nil, err
	}
	for _, term := range byField.Requirements() {
		if !k.fields(document{}).Has(term.Field) {
			return nil, fmt.Errorf("field label not supported: %s", term.Field)
		}
	}
	namespace := r.PathValue("namespace")
	return func(e *entry) bool {
		return e != nil && e.home.shownBy(r) && (namespace == "" || namespace == e.Metadata.Namespace) &&
			byLabel.Matches(labels.Set(e.Metadata.Labels)) && (byField.Empty() || byField.Matches(k.fields(e.document)))
	}, nil
}

// fields are those that a field selector may name.
func (k *kind) fields(d document) fields.Set {
	set := fields.Set{"metadata.name": d.Metadata.Name, "metadata.namespace": d.Metadata.Namespace}
	switch k {
	case nodes:
		spec, _ := d.Spec.(NodeSpec)
		set["spec.unschedulable"] = strconv.FormatBool(spec.Unschedulable)
	case pods:
		spec, _ := d.Spec.(podSpec)
		state, _ := d.Status.(podStatus)
		set["spec.nodeName"], set["status.phase"] = spec.NodeName, state.Phase
	}
	return set
}
