package aws

import (
	"context"
	"errors"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// maxTypes is how many instance types one call describes.
const maxTypes = 100

// MachineType is what EC2 tells of an instance type.
type MachineType struct {
	Name       string
	VCPUs, MiB int64
	// Arch is in Kubernetes' terms, or "" if EC2 names none that Kubernetes runs on.
	Arch   string
	HasGPU bool
}

// MachineTypes describes instance types, in no order.
func (c *Client) MachineTypes(ctx context.Context, region string, names []string) ([]MachineType, error) {
	return c.machineTypes.get(ctx, region+" "+strings.Join(names, " "), func(ctx context.Context) (all []MachineType, _ error) {
		for chunk := range slices.Chunk(names, maxTypes) {
			in := &ec2.DescribeInstanceTypesInput{}
			for _, name := range chunk {
				in.InstanceTypes = append(in.InstanceTypes, types.InstanceType(name))
			}
			described, _, err := client.AllTokenPages(func(token *string) ([]types.InstanceTypeInfo, *string, error) {
				in.NextToken = token
				out, err := read(ctx, c, region, c.ec2.typeSizes, in)
				if err != nil {
					return nil, nil, err
				}
				return out.InstanceTypes, out.NextToken, nil
			})
			if err != nil {
				return nil, err
			}
			for _, info := range described {
				all = append(all, machineTypeOf(info))
			}
		}
		return all, nil
	})
}

func machineTypeOf(info types.InstanceTypeInfo) MachineType {
	t := MachineType{Name: string(info.InstanceType), HasGPU: info.GpuInfo != nil}
	if info.VCpuInfo != nil && info.MemoryInfo != nil {
		t.VCPUs, t.MiB = int64(sdk.ToInt32(info.VCpuInfo.DefaultVCpus)), sdk.ToInt64(info.MemoryInfo.SizeInMiB)
	}
	switch processor := info.ProcessorInfo; {
	case processor == nil:
	case slices.Contains(processor.SupportedArchitectures, types.ArchitectureTypeX8664):
		t.Arch = "amd64"
	case slices.Contains(processor.SupportedArchitectures, types.ArchitectureTypeArm64):
		t.Arch = "arm64"
	}
	return t
}

// TemplateOverride gives what a version of a launch template says of the type and the place, which an override may replace.
func (c *Client) TemplateOverride(ctx context.Context, region string, spec Template) (Override, error) {
	return c.templateOverrides.get(ctx, strings.Join([]string{region, spec.ID, spec.Name, spec.Version}, " "), func(ctx context.Context) (o Override, _ error) {
		in := &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: &spec.ID, Versions: []string{spec.Version}}
		if spec.ID == "" {
			in.LaunchTemplateId, in.LaunchTemplateName = nil, &spec.Name
		}
		out, err := read(ctx, c, region, c.ec2.templateVersions, in)
		if err != nil {
			return o, err
		}
		if len(out.LaunchTemplateVersions) == 0 || out.LaunchTemplateVersions[0].LaunchTemplateData == nil {
			return o, errors.New("EC2 did not give that version")
		}
		data := out.LaunchTemplateVersions[0].LaunchTemplateData
		o.InstanceType = string(data.InstanceType)
		if data.Placement != nil {
			o.AvailabilityZone = sdk.ToString(data.Placement.AvailabilityZone)
		}
		if len(data.NetworkInterfaces) > 0 {
			o.SubnetID = sdk.ToString(data.NetworkInterfaces[0].SubnetId)
		}
		return o, nil
	})
}

// ZoneOf gives a subnet's zone.
func (c *Client) ZoneOf(ctx context.Context, region, subnet string) (string, error) {
	return c.zones.get(ctx, region+" "+subnet, func(ctx context.Context) (string, error) {
		out, err := read(ctx, c, region, c.ec2.subnets, &ec2.DescribeSubnetsInput{SubnetIds: []string{subnet}})
		if err != nil || len(out.Subnets) == 0 {
			return "", err
		}
		return sdk.ToString(out.Subnets[0].AvailabilityZone), nil
	})
}
