// Package ec2 simulates EC2 Fleet, and the part of STS that logs in to it.
package ec2

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/sim"
)

const (
	// System is the API's name in faults and in the request log.
	System = "aws"
	// Account owns everything in the simulator, and Region is the one that Env picks.
	Account = "123456789012"
	Region  = "us-east-1"
	// TemplateID is the ID of the launch template that Seed adds under the name "workers".
	TemplateID = "lt-0a1b2c3d4e5f60718"

	ec2Path, stsPath = "/aws/ec2", "/aws/sts"
)

// API is the simulated EC2 and STS.
type API struct {
	server *sim.Server

	mu        sync.Mutex
	switches  Switches
	keys      map[string]*key
	assumed   []Params
	templates []*template
	fleets    []*Fleet
	serial    int
	catalogue []instanceType
	// subnets has the zone of each that was added.
	subnets map[string]string
}

// New mounts an empty AWS account on the server.
func New(server *sim.Server) *API {
	a := &API{server: server, switches: defaultSwitches(server.Settle), keys: map[string]*key{AccessKey: {secret: SecretKey, account: Account}}}
	a.catalogue = builtinTypes
	server.Mount(a)
	return a
}

// Seed adds the launch template "workers".
func (a *API) Seed() { a.AddTemplate("workers", TemplateID) }

// Name implements [sim.System].
func (*API) Name() string { return System }

// Routes implements [sim.System]. Clients differ in whether they add a slash to an endpoint.
func (a *API) Routes() []sim.Route {
	ec2, sts := a.handler("ec2", a.serveEC2), a.handler("sts", a.serveSTS)
	return []sim.Route{
		{Pattern: "POST " + ec2Path, Handler: ec2}, {Pattern: "POST " + ec2Path + "/{$}", Handler: ec2},
		{Pattern: "POST " + stsPath, Handler: sts, Login: true}, {Pattern: "POST " + stsPath + "/{$}", Handler: sts, Login: true},
	}
}

// Env implements [sim.System]. It blanks what could point a user's shell at a real account.
func (a *API) Env() map[string]string {
	env := map[string]string{
		"AWS_ENDPOINT_URL":                    a.server.PlainURL + "/aws",
		"AWS_ENDPOINT_URL_EC2":                a.server.PlainURL + ec2Path,
		"AWS_ENDPOINT_URL_STS":                a.server.PlainURL + stsPath,
		"AWS_REGION":                          Region,
		"AWS_ACCESS_KEY_ID":                   AccessKey,
		"AWS_SECRET_ACCESS_KEY":               SecretKey,
		"AWS_CONFIG_FILE":                     os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE":         os.DevNull,
		"AWS_EC2_METADATA_DISABLED":           "true",
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
		"AWS_USE_FIPS_ENDPOINT":               "false",
		"AWS_USE_DUALSTACK_ENDPOINT":          "false",
	}
	for _, name := range []string{
		"AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CA_BUNDLE",
		"AWS_DEFAULTS_MODE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI",
	} {
		env[name] = ""
	}
	return env
}

// Remove implements [sim.System] for a fleet's ID, Name tag or name.
func (a *API) Remove(name string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	before := len(a.fleets)
	a.fleets = slices.DeleteFunc(a.fleets, func(f *Fleet) bool { return f.ID == name || f.name() == name })
	return len(a.fleets) < before
}

// request is one call whose signature has been checked.
type request struct {
	Params
	action, region, account string
	now                     time.Time
}

// handler serves one service. Calls run one at a time.
func (a *API) handler(service string, serve func(request) (string, *failure)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.serial++
		body, _ := io.ReadAll(r.Body) // The server has already buffered it.
		req := request{Params: ParseParams(string(body)), now: time.Now()}
		req.action = req.Params["Action"]
		reply, f := "", a.authenticate(service, r, body, &req)
		if f == nil {
			reply, f = serve(req)
		}
		if f != nil {
			f.write(w, r, a.serial)
			return
		}
		w.Header().Set("Content-Type", "text/xml")
		fmt.Fprintf(w, `<?xml version="1.0" encoding="UTF-8"?><%sResponse><requestId>sim-%d</requestId>%s</%[1]sResponse>`, req.action, a.serial, reply)
	}
}

func (a *API) serveEC2(r request) (string, *failure) {
	serve := map[string]func(request) (string, *failure){
		"CreateFleet": a.createFleet, "ModifyFleet": a.modifyFleet, "DeleteFleets": a.deleteFleets, "CreateTags": a.createTags, "DeleteTags": a.deleteTags,
		"DescribeFleets": a.describeFleets, "DescribeFleetHistory": a.describeHistory, "DescribeFleetInstances": a.describeFleetInstances,
		"DescribeInstances": a.describeInstances, "DescribeTags": a.describeTags, "GetInstanceTypesFromInstanceRequirements": a.matchInstanceTypes,
		"TerminateInstances": a.terminateInstances, "DescribeInstanceTypes": a.describeInstanceTypes, "DescribeSubnets": a.describeSubnets,
		"CreateLaunchTemplate": a.createTemplate, "CreateLaunchTemplateVersion": a.createTemplateVersion, "ModifyLaunchTemplate": a.modifyTemplate,
		"DeleteLaunchTemplate": a.deleteTemplate, "DescribeLaunchTemplates": a.describeTemplates, "DescribeLaunchTemplateVersions": a.describeTemplateVersions,
	}[r.action]
	switch {
	case serve == nil || r.Params["Version"] != "2016-11-15":
		return "", fail("InvalidAction", "The action %s is not valid for this web service.", r.action)
	case slices.Contains(a.switches.DeniedActions, r.action):
		return "", &failure{status: http.StatusForbidden, code: "UnauthorizedOperation", message: "You are not authorized to perform ec2:" + r.action + "."}
	}
	if f := checkParams(r.action, r.Params); f != nil {
		return "", f
	}
	if r.Params["DryRun"] == "true" {
		return "", &failure{status: http.StatusPreconditionFailed, code: "DryRunOperation", message: "Request would have succeeded, but DryRun flag is set."}
	}
	a.advanceAll(r.now)
	return serve(r)
}

// Calls returns the parameters of each logged EC2 call with one of the actions, or with any if none is given. A dry run is only among the latter.
func Calls(requests sim.Requests, actions ...string) (calls []Params) {
	for _, r := range requests.Calls() {
		var body string
		if r.System == System && sim.DecodeStrict(r.Body, &body) == nil {
			if p := ParseParams(body); len(actions) == 0 || slices.Contains(actions, p["Action"]) && p["DryRun"] != "true" {
				calls = append(calls, p)
			}
		}
	}
	return calls
}

// ParseParams reads a form. What it cannot read is left out, and then missed.
func ParseParams(form string) Params {
	values, _ := url.ParseQuery(form)
	p := Params{}
	for name := range values {
		p[name] = values.Get(name)
	}
	return p
}
