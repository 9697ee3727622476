package aws

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// anyPrice turns a price threshold off.
const anyPrice = 999999

// LaunchTemplate is a template's ID and name, and the versions that its aliases stand for.
type LaunchTemplate struct{ ID, Name, Latest, Default string }

// Is reports whether a fleet's specification names this template.
func (t LaunchTemplate) Is(spec Template) bool {
	return spec.ID == t.ID || (spec.ID == "" && spec.Name == t.Name)
}

// Number gives the version that a number or an alias stands for.
func (t LaunchTemplate) Number(version string) string {
	switch version {
	case "$Latest":
		return t.Latest
	case "$Default":
		return t.Default
	}
	return version
}

// sharedReads are reads that all callers with one key share.
type sharedReads[T any] struct {
	mu    sync.Mutex
	byKey map[string]*client.Shared[T]
}

func (s *sharedReads[T]) get(ctx context.Context, key string, read func(context.Context) (T, error)) (T, error) {
	s.mu.Lock()
	if s.byKey == nil {
		s.byKey = map[string]*client.Shared[T]{}
	}
	if s.byKey[key] == nil {
		s.byKey[key] = client.NewShared(read)
	}
	shared := s.byKey[key]
	s.mu.Unlock()
	return shared.Get(ctx, client.Recent())
}

// LaunchTemplate finds the template that a specification names. A refresh shares one list of its region's templates.
func (c *Client) LaunchTemplate(ctx context.Context, region string, spec Template, fresh client.Freshness) (LaunchTemplate, error) {
	named := func(t LaunchTemplate) bool { return t.Is(spec) }
	if fresh.IsRefresh() && !client.IsDirect(ctx) {
		all, _ := c.templates.get(ctx, region, func(ctx context.Context) ([]LaunchTemplate, error) { // If this fails, the direct read below reports why.
			return c.describeTemplates(withoutRetry(ctx), region, ec2.DescribeLaunchTemplatesInput{})
		})
		if i := slices.IndexFunc(all, named); i >= 0 {
			return all[i], nil
		}
	}
	in := ec2.DescribeLaunchTemplatesInput{LaunchTemplateIds: []string{spec.ID}}
	if spec.ID == "" {
		in = ec2.DescribeLaunchTemplatesInput{LaunchTemplateNames: []string{spec.Name}}
	}
	found, err := c.describeTemplates(ctx, region, in)
	if i := slices.IndexFunc(found, named); i >= 0 {
		return found[i], nil
	}
	if err == nil || HasCode(err, "InvalidLaunchTemplateId.NotFound", "InvalidLaunchTemplateName.NotFoundException") {
		err = fmt.Errorf("%w in %s", client.ErrNotFound, region)
	}
	return LaunchTemplate{}, err
}

func (c *Client) describeTemplates(ctx context.Context, region string, in ec2.DescribeLaunchTemplatesInput) ([]LaunchTemplate, error) {
	templates, _, err := client.AllTokenPages(func(token *string) (page []LaunchTemplate, _ *string, _ error) {
		in.NextToken = token
		out, err := read(ctx, c, region, c.ec2.templates, &in)
		if err != nil {
			return nil, nil, err
		}
		for _, t := range out.LaunchTemplates {
			page = append(page, LaunchTemplate{
				ID: sdk.ToString(t.LaunchTemplateId), Name: sdk.ToString(t.LaunchTemplateName),
				Latest: strconv.FormatInt(sdk.ToInt64(t.LatestVersionNumber), 10), Default: strconv.FormatInt(sdk.ToInt64(t.DefaultVersionNumber), 10),
			})
		}
		return page, out.NextToken, nil
	})
	return templates, err
}

// TypesMeeting returns the sorted types that meet the requirements at any price, for prices move while instances run.
func (c *Client) TypesMeeting(ctx context.Context, region string, requirements Requirements) ([]string, error) {
	requirements.OnDemandOverLowest, requirements.SpotOverLowest, requirements.SpotOfOnDemand = 0, 0, anyPrice
	key, err := json.Marshal(requirements)
	if err != nil {
		return nil, err
	}
	return c.typesMeeting.get(ctx, region+string(key), func(ctx context.Context) ([]string, error) {
		return c.InstanceTypes(ctx, region, TypeQuery{
			ArchitectureTypes: []string{"x86_64", "arm64", "i386"}, VirtualizationTypes: []string{"hvm", "paravirtual"}, InstanceRequirements: &requirements,
		})
	})
}
