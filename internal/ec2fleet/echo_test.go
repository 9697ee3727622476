package ec2fleet

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/client/aws"
)

func TestOnlyWhatAWSMayHaveDoneItselfIsUndone(t *testing.T) {
	type configs = []aws.TemplateConfig
	config := func(version string, overrides ...aws.Override) aws.TemplateConfig {
		return aws.TemplateConfig{Template: aws.Template{Name: "workers", Version: version}, Overrides: overrides}
	}
	m5, c6 := aws.Override{InstanceType: "m5.large"}, aws.Override{InstanceType: "c6i.large"}
	priced := func(o aws.Override, price string) aws.Override { o.MaxPrice = price; return o }
	for name, c := range map[string]struct{ live, written, want configs }{
		"an alias as a number":      {live: configs{config("3")}, written: configs{config("$Latest")}},
		"an alias and a new pool":   {configs{config("3", m5, c6)}, configs{config("$Latest", m5)}, configs{config("$Latest", m5, c6)}},
		"an alias beside its twin":  {live: configs{config("3", c6), config("3", m5)}, written: configs{config("3", m5), config("$Latest", c6)}},
		"both aliases":              {live: configs{config("3", c6), config("1", m5)}, written: configs{config("$Default", m5), config("$Latest", c6)}},
		"the other alias":           {configs{config("$Default")}, configs{config("$Latest")}, configs{config("$Default")}},
		"another number":            {configs{config("3")}, configs{config("2")}, configs{config("3")}},
		"no price shown":            {live: configs{config("1", m5)}, written: configs{config("1", priced(m5, "0.5"))}},
		"one price removed":         {configs{config("1", m5, priced(c6, "1"))}, configs{config("1", priced(m5, "1"), priced(c6, "1"))}, configs{config("1", m5, priced(c6, "1"))}},
		"a price that someone adds": {configs{config("1", priced(m5, "1"))}, configs{config("1", m5)}, configs{config("1", priced(m5, "1"))}},
		"a weight and a zone": {
			live:    configs{config("1", aws.Override{SubnetID: "subnet-a", AvailabilityZone: "us-east-1a", WeightedCapacity: 1})},
			written: configs{config("1", aws.Override{SubnetID: "subnet-a"})},
		},
	} {
		if c.want == nil {
			c.want = c.written
		}
		assert.Equal(t, templatesPrint(c.want), templatesPrint(templatesAsWritten(c.live, c.written)), name)
	}
}
