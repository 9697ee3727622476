package ocm

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxHostedNodes = 500

var (
	poolName          = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)
	hostedDefaultName = regexp.MustCompile(`^workers?(-[0-9]+)?$`)
	localZone         = regexp.MustCompile(`-\d+-[a-z]+-\d+[a-z]$`)
)

// rule is an error, in the server's words, unless it holds.
func rule(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// checkNew holds the rules for what is fixed at creation.
func (c *cluster) checkNew(o object) error {
	name, longest := o.common().ID, 30
	if c.Hosted {
		longest = 15
	}
	_, _, autoscaled := o.bounds()
	if err := cmp.Or(
		rule(poolName.MatchString(name) && len(name) <= longest, "%s id '%s' is not a valid name of at most %d characters", c.noun(), name, longest),
		rule(name != "worker" && (!c.Hosted || !hostedDefaultName.MatchString(name)), "%s id '%s' is reserved", c.noun(), name),
		rule(autoscaled || o.common().Replicas != nil, "One of 'replicas' and 'autoscaling' is required"),
	); err != nil {
		return err
	}
	if c.Hosted {
		return c.checkNewHosted(o.Hosted)
	}

	p := o.Classic
	_, known := c.awsMachineType(p.InstanceType)
	subnet, zone, disk := cmp.Or(p.Subnets...), cmp.Or(p.Zones...), p.RootVolume.AWS.Size
	return cmp.Or(
		rule(known, "Machine type '%s' is not supported for cloud provider 'aws'", p.InstanceType),
		rule(len(p.Subnets)+len(p.Zones) <= 1, "At most one subnet or availability zone can be provided"),
		rule(subnet == "" || c.Subnets[subnet] != "", "Failed to find subnet with ID '%s'", subnet),
		rule(zone == "" || (len(c.Zones) > 1 && slices.Contains(c.Zones, zone)), "Availability zone '%s' can't be chosen in this cluster", zone),
		rule(disk == 0 || (disk >= 128 && disk <= 16384), "Invalid root disk size: %d GiB", disk),
		rule(p.AWS.Spot == nil || p.AWS.Spot.MaxPrice >= 0, "Spot max price must be positive"),
		rule(p.AWS.Spot == nil || !localZone.MatchString(c.Subnets[subnet]), "Spot instances are not supported for local zones"),
		c.checkSecurityGroups(p.AWS.SecurityGroups),
		checkTags("aws.tags", p.AWS.Tags),
	)
}

func (c *cluster) checkNewHosted(p *NodePool) error {
	_, known := c.awsMachineType(p.AWS.InstanceType)
	zone, disk, reservation := c.Subnets[p.Subnet], p.AWS.RootVolume.Size, p.AWS.Reservation
	version := c.rawVersion(cmp.Or(p.Version.ID, versionID(c.Version, c.ChannelGroup)), c.ChannelGroup)
	return cmp.Or(
		rule(p.AWS.InstanceType != "", "'aws_node_pool.instance_type' cannot be empty."),
		rule(zone != "", "The subnet ID '%s' does not exist", p.Subnet),
		rule(!localZone.MatchString(zone), "Creating a node pool in a local zone is not supported"),
		rule(known, "Instance type '%s' is not supported in availability zone '%s'", p.AWS.InstanceType, zone),
		rule(disk == 0 || (disk >= 75 && disk <= 16384), "Invalid root disk size: %d GiB", disk),
		rule(slices.Contains([]string{"", "optional", "required"}, p.AWS.MetadataTokens), "Invalid 'ec2_metadata_http_tokens'"),
		rule(slices.Contains([]string{"", "Default", "Windows"}, p.ImageType), "Invalid 'image_type'"),
		rule(slices.Contains([]string{"", "none", "open", "capacity-reservations-only"}, reservation.Preference), "Invalid capacity reservation preference"),
		rule(reservation.ID == "" || reservation.Preference == "" || reservation.Preference == "capacity-reservations-only", "A capacity reservation needs the preference 'capacity-reservations-only'"),
		rule(p.AWS.Spot == nil || (reservation.ID == "" && cmp.Or(reservation.Preference, "none") == "none"), "Spot instances can't use capacity reservations"),
		rule(version != "" && version != classicOnly, "Version '%s' is not available in channel group '%s'", p.Version.ID, c.ChannelGroup),
		rule(!c.newer(version, c.Version), "Node pool version '%s' must not be greater than Control Plane version '%s'", version, c.Version),
		rule(minor(version) >= minor(c.Version)-2, "Node pool version '%s' must be no less than 2 minor versions behind the Control Plane version", version),
		c.checkSecurityGroups(p.AWS.SecurityGroups),
		checkTags("aws_node_pool.tags", p.AWS.Tags),
	)
}

func (c *cluster) checkSecurityGroups(groups []string) error {
	err := cmp.Or(
		rule(len(groups) == 0 || len(c.Subnets) > 0, "Security groups can't be added: the cluster is non-byo vpc cluster"),
		rule(len(groups) <= 10, "The limit for Additional Security Groups is '10', but '%d' have been supplied", len(groups)),
	)
	for _, group := range groups {
		err = cmp.Or(err,
			rule(group != ManagedSecurityGroup, "Provided Additional Security Group '%s' is Red Hat managed", group),
			rule(slices.Contains(c.SecurityGroups, group), "Provided Additional Security Group '%s' is not attached to VPC", group),
		)
	}
	return err
}

func checkTags(path string, tags map[string]string) error {
	err := rule(len(tags) <= 25, "Resource has too many AWS tags")
	for key := range tags {
		err = cmp.Or(err,
			rule(!strings.HasPrefix(key, "aws:"), "Tags that begin with 'aws:' are reserved"),
			rule(!strings.HasPrefix(key, "red-hat-") && !strings.HasPrefix(key, "api.openshift.com/"), "'%s' can not contain system tag '%s'", path, key),
		)
	}
	return err
}

// checkChangeable holds the rules for what a PATCH can change too. The pool is complete.
func (c *cluster) checkChangeable(o object) error {
	low, high, autoscaled := o.bounds()
	err := cmp.Or(
		rule(low >= 0 && high >= 0, "The number of replicas must be a non-negative integer"),
		rule(!autoscaled || high > 0, "'max_replicas' must be a integer greater than 0"),
		rule(low <= high, "'min_replicas' must be less than or equal to 'max_replicas'"),
	)
	for _, taint := range o.common().Taints {
		err = cmp.Or(err,
			rule(taint.Key != "", "Invalid taint: taint key is mandatory"),
			rule(slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, taint.Effect), "Invalid taint effect '%s'", taint.Effect),
		)
	}
	if !c.Hosted {
		return cmp.Or(err, rule(len(o.Classic.Zones) == 1 || (low%3 == 0 && high%3 == 0), "Multi AZ clusters require that the number of replicas be a multiple of 3"))
	}

	p, total := o.Hosted, high
	for _, other := range c.others(p.ID) {
		_, most, _ := other.bounds()
		total += most
	}
	return cmp.Or(err,
		rule(total <= maxHostedNodes, "The total number of compute nodes for a single cluster '%d' exceeds the maximum allowed '%d'", total, maxHostedNodes),
		rule(p.Drain.Value >= 0 && p.Drain.Value <= 10080, "The node drain grace period must be from 0 to 10080 minutes"),
		rule(len(p.KubeletConfigs) <= 1, "Only one KubeletConfig can be applied"),
		c.checkConfigs("Tuning config", p.TuningConfigs, c.TuningConfigs),
		c.checkConfigs("KubeletConfig", p.KubeletConfigs, c.KubeletConfigs),
		checkRollout(p.Rollout),
	)
}

func (c *cluster) checkConfigs(kind string, names, known []string) (err error) {
	for i, name := range names {
		err = cmp.Or(err,
			rule(slices.Contains(known, name), "%s with name '%s' does not exist for cluster '%s'", kind, name, c.ID),
			rule(!slices.Contains(names[:i], name), "%s with name '%s' is duplicated", kind, name),
		)
	}
	return err
}

func checkRollout(r Rollout) error {
	surgeText, percent := strings.CutSuffix(r.MaxSurge, "%")
	unavailableText, alsoPercent := strings.CutSuffix(r.MaxUnavailable, "%")
	surge, errSurge := strconv.ParseUint(surgeText, 10, 31)
	unavailable, errUnavailable := strconv.ParseUint(unavailableText, 10, 31)
	return cmp.Or(
		rule(errSurge == nil && errUnavailable == nil, "'max_surge' and 'max_unavailable' must be non-negative integers or percentages"),
		rule(percent == alsoPercent, "'max_surge' and 'max_unavailable' must use the same units"),
		rule(!percent || max(surge, unavailable) <= 100, "A percentage must be between 0 and 100"),
		rule(surge+unavailable > 0, "One of 'max_surge' and 'max_unavailable' must be greater than zero"),
	)
}

// checkStaysViable keeps a classic cluster a pool for its own workloads. A nil next is a delete.
func (c *cluster) checkStaysViable(p *pool, next *object) error {
	return rule(
		c.Hosted || !c.viable(p.object) || (next != nil && c.viable(*next)) || slices.ContainsFunc(c.others(p.Classic.ID), c.viable),
		"At least one machine pool able to run OCP workload is required.",
	)
}

func (c *cluster) viable(o object) bool {
	low, _, _ := o.bounds()
	t, _ := c.awsMachineType(o.Classic.InstanceType)
	return len(o.Classic.Taints) == 0 && low >= max(2, len(c.Zones)) && t.CPU.Value >= 4 && t.Memory.Value >= 16<<30
}

// checkKeepsUntainted keeps a hosted cluster two replicas without taints, when a pool is to have that many left.
func (c *cluster) checkKeepsUntainted(p *pool, left int) error {
	total := left
	for _, other := range c.others(p.common().ID) {
		total += untainted(other)
	}
	return rule(!c.Hosted || total >= 2 || left >= untainted(p.object), "We need to have at least 2 replicas without taints across all the node pools.")
}

func untainted(o object) int {
	if len(o.common().Taints) > 0 {
		return 0
	}
	low, _, _ := o.bounds()
	return low
}
