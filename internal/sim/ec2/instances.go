package ec2

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxInstancePage is the longest page that DescribeInstances can be asked for, and the most that TerminateInstances takes.
const maxInstancePage = 1000

// listedInstance is an instance as DescribeInstances shows it.
type listedInstance struct {
	Instance
	tags map[string]string
}

// shownInstances lag behind launches and terminations as reads of a fleet lag behind its writes.
func (a *API) shownInstances(r request) (shown []listedInstance) {
	asOf := r.now.Add(-time.Duration(a.switches.StaleReads))
	for _, f := range a.fleets {
		for _, i := range f.Instances {
			if f.Region != r.region || (f.kind() == maintain && i.LaunchedAt.After(asOf)) {
				continue
			}
			if i.EndedAt.After(asOf) {
				i.State = "running"
			}
			if i.State == "running" && r.now.Sub(i.LaunchedAt) < time.Duration(a.switches.BootTime) {
				i.State = "pending"
			}
			if i.State == "terminated" && r.now.Sub(i.EndedAt) < time.Duration(a.switches.ShutdownTime) {
				i.State = "shutting-down"
			}
			tags := map[string]string{"aws:ec2:fleet-id": f.ID}
			if !a.switches.OmitTemplateTags {
				tags["aws:ec2launchtemplate:id"], tags["aws:ec2launchtemplate:version"] = i.TemplateID, strconv.Itoa(i.Version)
			}
			shown = append(shown, listedInstance{Instance: i, tags: tags})
		}
	}
	return shown
}

func (a *API) describeInstances(r request) (string, *failure) {
	found, refusal := filtered(r, a.shownInstances(r), func(name string) func(listedInstance) []string {
		switch name {
		case "instance-id":
			return func(i listedInstance) []string { return []string{i.ID} }
		case "instance-state-name":
			return func(i listedInstance) []string { return []string{i.State} }
		}
		return tagField(name, func(i listedInstance) map[string]string { return i.tags })
	})
	asked := r.Number("MaxResults")
	if refusal = cmp.Or(refusal, firstBroken("InvalidParameterValue", rule{r.has("MaxResults") && (asked < 5 || asked > maxInstancePage), "MaxResults must be from 5 to 1000."})); refusal != nil {
		return "", refusal
	}
	size := a.switches.PageSize
	if size == usualPageSize && asked > 0 {
		size = maxInstancePage
	}
	return paged(r, size, "reservationSet", found, func(i listedInstance) string {
		fields := text("instanceId", i.ID) + text("instanceType", i.Type) + wrap("instanceState", text("name", i.State)) + text("launchTime", stamp(i.LaunchedAt)) +
			text("subnetId", i.Subnet) + wrap("placement", text("availabilityZone", i.Zone)) + renderTags(i.tags)
		if n := slices.IndexFunc(a.catalogue, func(t instanceType) bool { return t.name == i.Type }); n >= 0 {
			fields += wrap("cpuOptions", text("coreCount", decimal(a.catalogue[n].vcpus))+text("threadsPerCore", "1"))
		}
		if i.Lifecycle == spot {
			fields += text("instanceLifecycle", spot)
		}
		return wrap("instancesSet", wrap("item", fields))
	})
}

// terminateInstances ends all of the instances or, if one is unknown, none.
func (a *API) terminateInstances(r request) (string, *failure) {
	ids := r.Values("InstanceId")
	if len(ids) == 0 || len(ids) > maxInstancePage {
		return "", fail("InvalidParameterCombination", "A call takes 1 to 1000 instances.")
	}
	known := map[string]*Instance{}
	for _, f := range a.fleets {
		for n := range f.Instances {
			if f.Region == r.region {
				known[f.Instances[n].ID] = &f.Instances[n]
			}
		}
	}
	if unknown := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return known[id] != nil }); len(unknown) > 0 {
		return "", fail("InvalidInstanceID.NotFound", "The instance IDs '%s' do not exist", strings.Join(unknown, ", "))
	}
	return list("instancesSet", ids, func(id string) string {
		i, previous := known[id], known[id].State
		if previous == "running" {
			i.State, i.EndedAt = "shutting-down", r.now
		}
		return text("instanceId", id) + wrap("currentState", text("name", i.State)) + wrap("previousState", text("name", previous))
	}), nil
}

// finishTerminations gives an instance the settle time to shut down. Until then its fleet counts it.
func (a *API) finishTerminations(f *Fleet, now time.Time) {
	for n, i := range f.Instances {
		if i.State == "shutting-down" && !i.EndedAt.IsZero() && now.Sub(i.EndedAt) >= a.server.Settle {
			f.Instances[n].State = "terminated"
		}
	}
}

func (a *API) describeInstanceTypes(r request) (string, *failure) {
	var found []instanceType
	for _, name := range r.Values("InstanceType") {
		i := slices.IndexFunc(a.catalogue, func(t instanceType) bool { return t.name == name })
		if i < 0 {
			return "", fail("InvalidInstanceType", "The following supplied instance types do not exist: [%s]", name)
		}
		found = append(found, a.catalogue[i])
	}
	if found == nil {
		found = a.catalogue
	}
	return paged(r, a.switches.PageSize, "instanceTypeSet", found, func(t instanceType) string {
		architecture, gpus := "x86_64", ""
		if t.cpu == "amazon-web-services" {
			architecture = "arm64"
		}
		if t.gpu != "" {
			gpus = wrap("gpuInfo", wrap("gpus", wrap("item", text("name", t.gpu)+text("count", "1"))))
		}
		return text("instanceType", t.name) + wrap("processorInfo", wrap("supportedArchitectures", text("item", architecture))) + gpus +
			wrap("vCpuInfo", text("defaultVCpus", decimal(t.vcpus))) + wrap("memoryInfo", text("sizeInMiB", decimal(t.gib*1024))) +
			text("burstablePerformanceSupported", strconv.FormatBool(strings.HasPrefix(t.name, "t")))
	})
}

// Running returns the instances that are neither ending nor ended.
func (f *Fleet) Running() []Instance {
	return slices.DeleteFunc(slices.Clone(f.Instances), func(i Instance) bool { return i.State != "running" })
}
