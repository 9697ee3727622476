package soak

import (
	"regexp"
	"strings"
)

// plan is what a command showed for one resource type, at whatever address.
type plan struct {
	creates, updates, deletes bool
	// diff is the printed change. Terraform 0.12 prints none in an apply that needs no approval.
	diff string
}

var (
	heading = regexp.MustCompile(`(?m)^  # (fleetpool_\w+)\.\w+.* (?:will|must) be (created|updated|replaced|destroyed)`)
	// progress is all that Terraform 0.12 shows of a plan that it does not print.
	progress = regexp.MustCompile(`(?m)^(fleetpool_\w+)\.\w+.*: (Creating|Modifying|Destroying)\.\.\.`)
)

// readPlan reads the output as a user does, which takes one command where JSON takes three.
func readPlan(output, typeName string) (p plan) {
	headings := heading.FindAllStringSubmatchIndex(output, -1)
	for i, at := range headings {
		end := len(output)
		if i+1 < len(headings) {
			end = headings[i+1][0]
		}
		if verb := output[at[4]:at[5]]; output[at[2]:at[3]] == typeName {
			if p.add(verb); verb == "updated" {
				p.diff += output[at[0]:end]
			}
		}
	}
	if len(headings) > 0 {
		return p
	}
	for _, line := range progress.FindAllStringSubmatch(output, -1) {
		if line[1] == typeName {
			p.add(line[2])
		}
	}
	return p
}

func (p *plan) add(verb string) {
	p.creates = p.creates || verb == "created" || verb == "replaced" || verb == "Creating"
	p.deletes = p.deletes || verb == "destroyed" || verb == "replaced" || verb == "Destroying"
	p.updates = p.updates || verb == "updated" || verb == "Modifying"
}

func (p plan) empty() bool { return !p.creates && !p.updates && !p.deletes }

// changes says that an update changes the attribute at a path, or may if there is no diff to tell.
func (p plan) changes(path string) bool {
	name := path[strings.LastIndex(path, ".")+1:]
	return p.updates && name != "" && (p.diff == "" || regexp.MustCompile(`(?m)^ +[~+-] `+name+` += `).MatchString(p.diff))
}
