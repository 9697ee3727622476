package aws

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

// Writes are the calls that a rollout will make on a fleet.
type Writes struct {
	// Tag is the key of a tag that it sets and removes.
	Tag    string
	Modify *Change
	// Terminate has instances that it ends.
	Terminate []string
	// Delete says that it deletes the fleet, with its instances.
	Delete bool
}

// Denied tries the calls as dry runs, and names the IAM actions that are refused.
// Any other failure tells nothing of the rights, and is left for the real call to meet.
func (c *Client) Denied(ctx context.Context, ref Ref, w Writes) (actions []string) {
	dry := new(true)
	note := func(action string, err error) {
		if HasCode(err, "UnauthorizedOperation") {
			actions = append(actions, "ec2:"+action)
		}
	}
	if w.Tag != "" {
		note("CreateTags", dryRun(ctx, c, ref, c.ec2.createTags, &ec2.CreateTagsInput{DryRun: dry, Resources: []string{ref.ID}, Tags: sortedTags(map[string]string{w.Tag: "x"})}))
		note("DeleteTags", dryRun(ctx, c, ref, c.ec2.deleteTags, &ec2.DeleteTagsInput{DryRun: dry, Resources: []string{ref.ID}, Tags: []types.Tag{{Key: &w.Tag}}}))
	}
	if w.Modify != nil {
		if in, err := convert[ec2.ModifyFleetInput](*w.Modify); err == nil {
			in.DryRun, in.FleetId = dry, &ref.ID
			note("ModifyFleet", dryRun(ctx, c, ref, c.ec2.modify, &in))
		}
	}
	if len(w.Terminate) > 0 {
		note("TerminateInstances", dryRun(ctx, c, ref, c.ec2.terminate, &ec2.TerminateInstancesInput{DryRun: dry, InstanceIds: w.Terminate[:min(len(w.Terminate), maxInstances)]}))
	}
	if w.Delete {
		note("DeleteFleets", dryRun(ctx, c, ref, c.ec2.delete, &ec2.DeleteFleetsInput{DryRun: dry, FleetIds: []string{ref.ID}, TerminateInstances: new(true)}))
	}
	return actions
}

func dryRun[In, Out any](ctx context.Context, c *Client, ref Ref, op operation[In, Out], in *In) error {
	_, err := read(ctx, c, ref.Region, op, in)
	return err
}
