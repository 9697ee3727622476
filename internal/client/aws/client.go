// Package aws is the client of the EC2 Fleet API. The AWS SDK finds the
// credentials, signs and marshals; the shared transport sends and retries.
package aws

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client"
)

// System is the name of the provider block.
const System = "aws"

// Config is the provider block. What it leaves empty is up to the SDK's own chain.
type Config struct {
	Region, Profile                    string
	AccessKey, SecretKey, SessionToken string
	ConfigFiles, CredentialsFiles      []string
	// WebIdentity, if set, replaces the chain. Roles are then assumed in order.
	WebIdentity *WebIdentity
	Roles       []Role

	EC2Endpoint, STSEndpoint           *url.URL
	AllowedAccounts, ForbiddenAccounts []string
	Tags                               TagRules
}

// Client reaches EC2 in any region with one set of credentials.
type Client struct {
	// Region is where a fleet lives unless it names another.
	Region string
	Tags   TagRules

	userAgent    string
	transport    *client.Transport
	login        *login
	ec2          operations
	fleets       *client.ListCache[string, *Fleet]
	batches      batches
	members      *client.ListCache[string, []Member]
	templates    sharedReads[[]LaunchTemplate]
	typesMeeting sharedReads[[]string]
	// These are read for a forecast.
	machineTypes      sharedReads[[]MachineType]
	templateOverrides sharedReads[Override]
	zones             sharedReads[string]
	// deleted has the IDs that this client deleted, which a stale read may still show as active.
	deleted sync.Map
}

// operation is a method of an SDK client.
type operation[In, Out any] func(context.Context, *In, ...func(*ec2.Options)) (*Out, error)

// operations holds method values, not the SDK's client: the linker would keep
// all of EC2's calls alive for a type that can be reached from an interface.
type operations struct {
	create        operation[ec2.CreateFleetInput, ec2.CreateFleetOutput]
	modify        operation[ec2.ModifyFleetInput, ec2.ModifyFleetOutput]
	delete        operation[ec2.DeleteFleetsInput, ec2.DeleteFleetsOutput]
	describe      operation[ec2.DescribeFleetsInput, ec2.DescribeFleetsOutput]
	history       operation[ec2.DescribeFleetHistoryInput, ec2.DescribeFleetHistoryOutput]
	members       operation[ec2.DescribeFleetInstancesInput, ec2.DescribeFleetInstancesOutput]
	instances     operation[ec2.DescribeInstancesInput, ec2.DescribeInstancesOutput]
	createTags    operation[ec2.CreateTagsInput, ec2.CreateTagsOutput]
	deleteTags    operation[ec2.DeleteTagsInput, ec2.DeleteTagsOutput]
	describeTags  operation[ec2.DescribeTagsInput, ec2.DescribeTagsOutput]
	instanceTypes operation[ec2.GetInstanceTypesFromInstanceRequirementsInput, ec2.GetInstanceTypesFromInstanceRequirementsOutput]
	typeSizes     operation[ec2.DescribeInstanceTypesInput, ec2.DescribeInstanceTypesOutput]
	templates     operation[ec2.DescribeLaunchTemplatesInput, ec2.DescribeLaunchTemplatesOutput]
	terminate     operation[ec2.TerminateInstancesInput, ec2.TerminateInstancesOutput]

	templateVersions operation[ec2.DescribeLaunchTemplateVersionsInput, ec2.DescribeLaunchTemplateVersionsOutput]
	subnets          operation[ec2.DescribeSubnetsInput, ec2.DescribeSubnetsOutput]
}

// New reads the SDK's files and variables. Credentials are fetched by the first call.
func New(ctx context.Context, settings Config, opts client.Options) (*Client, error) {
	c := &Client{Tags: settings.Tags, userAgent: opts.UserAgent}
	cfg, sources, err := settings.load(ctx, append(settings.loadOptions(), config.WithAPIOptions([]func(*middleware.Stack) error{c.useTransport}))...)
	if err != nil {
		return nil, err
	}
	if cfg.Region == "" {
		return nil, fmt.Errorf("region (or AWS_REGION, or the profile's region) is not set (%s)", sources)
	}
	if cfg.Region, err = ParseRegion(cfg.Region); err != nil {
		return nil, fmt.Errorf("region (or AWS_REGION) %w", err)
	}
	var tlsConfig *tls.Config
	if withBundle, ok := cfg.HTTPClient.(*awshttp.BuildableClient); ok {
		tlsConfig = withBundle.GetTransport().TLSClientConfig
	}
	c.Region = cfg.Region
	c.transport = client.NewTransport(System, opts, client.Policy{DecodeError: decodeError, Retry: retryable}, client.NewHTTP(tlsConfig))
	c.fleets = client.NewListCache(c.listForCache, func(ctx context.Context, region, id string) (*Fleet, error) {
		return c.readFleet(ctx, region, id, briefLull)
	})
	c.members = c.newMemberCache()

	if c.login, err = newLogin(&cfg, settings, sources); err != nil {
		return nil, err
	}
	api := ec2.NewFromConfig(cfg, func(o *ec2.Options) { o.BaseEndpoint, err = endpoint("EC2", settings.EC2Endpoint, o.BaseEndpoint) })
	c.ec2 = operations{
		create: api.CreateFleet, modify: api.ModifyFleet, delete: api.DeleteFleets, describe: api.DescribeFleets,
		history: api.DescribeFleetHistory, members: api.DescribeFleetInstances, instances: api.DescribeInstances,
		createTags: api.CreateTags, deleteTags: api.DeleteTags, describeTags: api.DescribeTags,
		instanceTypes: api.GetInstanceTypesFromInstanceRequirements, typeSizes: api.DescribeInstanceTypes,
		templates: api.DescribeLaunchTemplates, terminate: api.TerminateInstances,
		templateVersions: api.DescribeLaunchTemplateVersions, subnets: api.DescribeSubnets,
	}
	return c, err
}

func (s Config) loadOptions() []func(*config.LoadOptions) error {
	options := []func(*config.LoadOptions) error{
		config.WithRegion(s.Region), config.WithSharedConfigProfile(s.Profile),
		config.WithCredentialsCacheOptions(renewEarly),
	}
	switch {
	case s.WebIdentity != nil:
		options = append(options, config.WithCredentialsProvider(sdk.AnonymousCredentials{}))
	case s.AccessKey != "":
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(s.AccessKey, s.SecretKey, s.SessionToken)))
	}
	if s.STSEndpoint != nil {
		//nolint:staticcheck // Nothing newer reaches the STS client that the SDK builds for a profile's role.
		options = append(options, config.WithEndpointResolverWithOptions(sdk.EndpointResolverWithOptionsFunc(
			func(service, region string, _ ...any) (sdk.Endpoint, error) {
				if service != sts.ServiceID {
					return sdk.Endpoint{}, &sdk.EndpointNotFoundError{}
				}
				return sdk.Endpoint{URL: s.STSEndpoint.String(), SigningRegion: region, Source: sdk.EndpointSourceCustom}, nil
			})))
	}
	return options
}

// endpoint prefers the block's address to the one that the SDK found, if any.
func endpoint(service string, configured *url.URL, found *string) (_ *string, err error) {
	if configured == nil && found != nil {
		if configured, err = client.ParseEndpoint(*found); err != nil {
			return nil, fmt.Errorf("the %s endpoint (AWS_ENDPOINT_URL_%[1]s, AWS_ENDPOINT_URL or the profile's) %w", service, err)
		}
	}
	if configured == nil {
		return nil, nil
	}
	return new(configured.String()), nil
}

// ParseRegion reads a region's name, which becomes part of a host name.
func ParseRegion(text string) (string, error) {
	region := strings.ToLower(strings.TrimSpace(text))
	if ok, _ := regexp.MatchString(`^[a-z]+(-[a-z]+)+-\d+$`, region); !ok {
		return "", fmt.Errorf(`must be a region such as "us-east-1", not %q`, text)
	}
	return region, nil
}
