package ec2

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	templateData = "LaunchTemplateData"
	usualType    = "m5.large"
	maxVersions  = 10_000
)

var (
	templateName = regexp.MustCompile(`^[a-zA-Z0-9().\-/_]{3,128}$`)
	templateID   = regexp.MustCompile(`^lt-[0-9a-f]{8,17}$`)
	typeName     = regexp.MustCompile(`^[a-z0-9-]+\.[a-z0-9-]+$`)
)

// template is a launch template. It is there in every region.
type template struct {
	id, name, token string
	createdAt       time.Time
	tags            map[string]string
	// versions start at number 1.
	versions       []templateVersion
	defaultVersion int
	// anyVersion lets a fleet name a version that was never made.
	anyVersion bool
}

type templateVersion struct {
	data               Params
	description, token string
}

// TemplateSeed describes a launch template. Only the name is required.
type TemplateSeed struct {
	Name           string `json:"name"`
	ID             string `json:"id"`
	InstanceType   string `json:"instance_type"`
	Versions       int    `json:"versions"`
	DefaultVersion int    `json:"default_version"`
}

// AddTemplate adds a launch template that has every version and launches m5.large. Its $Default is 1 and its $Latest is 3.
func (a *API) AddTemplate(name, id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.templates = append(a.templates, &template{id: id, name: name, createdAt: time.Now(), versions: make([]templateVersion, 3), defaultVersion: 1, anyVersion: true})
}

// SeedTemplate adds a launch template that has only the given versions. An error starts with the key at fault.
func (a *API) SeedTemplate(seed TemplateSeed) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	seed.ID, seed.InstanceType = cmp.Or(seed.ID, a.newTemplateID()), cmp.Or(seed.InstanceType, usualType)
	seed.Versions, seed.DefaultVersion = cmp.Or(seed.Versions, 1), cmp.Or(seed.DefaultVersion, 1)
	switch {
	case !templateName.MatchString(seed.Name):
		return fmt.Errorf("name: must be 3 to 128 letters, digits and ().-/_, not %q", seed.Name)
	case !templateID.MatchString(seed.ID):
		return fmt.Errorf("id: must be lt- and 8 to 17 hexadecimal digits, not %q", seed.ID)
	case !typeName.MatchString(seed.InstanceType):
		return fmt.Errorf("instance_type: must be a type such as %s, not %q", usualType, seed.InstanceType)
	case seed.Versions < 1 || seed.Versions > maxVersions:
		return fmt.Errorf("versions: must be from 1 to %d, not %d", maxVersions, seed.Versions)
	case seed.DefaultVersion < 1 || seed.DefaultVersion > seed.Versions:
		return fmt.Errorf("default_version: must be from 1 to %d, not %d", seed.Versions, seed.DefaultVersion)
	case a.template("", seed.Name) != nil:
		return fmt.Errorf("name: there is already a launch template called %q", seed.Name)
	case a.template(seed.ID, "") != nil:
		return fmt.Errorf("id: there is already a launch template with the ID %s", seed.ID)
	}
	a.templates = append(a.templates, &template{
		id: seed.ID, name: seed.Name, createdAt: time.Now(), defaultVersion: seed.DefaultVersion,
		versions: slices.Repeat([]templateVersion{{data: Params{"InstanceType": seed.InstanceType}}}, seed.Versions),
	})
	return nil
}

// AddVersion copies the latest version of the template with that name, and returns the copy's number.
func (a *API) AddVersion(name string) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	t := a.template("", name)
	t.versions = append(t.versions, templateVersion{data: t.versions[len(t.versions)-1].data})
	return len(t.versions)
}

func (a *API) newTemplateID() string {
	a.serial++
	return fmt.Sprintf("lt-%017x", a.serial)
}

func (a *API) template(id, name string) *template {
	for _, t := range a.templates {
		if t.id == id || t.name == name {
			return t
		}
	}
	return nil
}

// templateIn finds the template that a call, or a part of one, names.
func (a *API) templateIn(p Params) (*template, *failure) {
	id, name := p["LaunchTemplateId"], p["LaunchTemplateName"]
	switch t := a.template(id, name); {
	case (id == "") == (name == ""):
		return nil, fail("InvalidParameterCombination", "Give either a launch template's ID or its name.")
	case t != nil:
		return t, nil
	case name != "":
		return nil, fail("InvalidLaunchTemplateName.NotFoundException", "The specified launch template, with template name %s, does not exist.", name)
	}
	return nil, fail("InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID %s, does not exist.", id)
}

// number gives the version that a number or an alias stands for.
func (t *template) number(version string) (int, *failure) {
	n, _ := strconv.Atoi(version) // An alias gives 0.
	n = cmp.Or(map[string]int{"$Latest": len(t.versions), "$Default": t.defaultVersion}[version], n)
	if !t.anyVersion && (n < 1 || n > len(t.versions)) {
		return 0, fail("InvalidLaunchTemplateId.VersionNotFound", "Could not find launch template version %s for template %s.", version, t.id)
	}
	return n, nil
}

func (t *template) version(number int) templateVersion {
	if number < 1 || number > len(t.versions) {
		return templateVersion{}
	}
	return t.versions[number-1]
}

func (a *API) createTemplate(r request) (string, *failure) {
	name, token := r.Params["LaunchTemplateName"], r.Params["ClientToken"]
	t := a.template("", name)
	switch {
	case !templateName.MatchString(name):
		return "", fail("InvalidLaunchTemplateName.MalformedException", "A launch template name has 3 to 128 letters, digits and ().-/_")
	case t != nil && (token == "" || token != t.token):
		return "", fail("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.")
	case t == nil:
		tags, refusal := withTags(nil, r.Under("TagSpecification.1").Items("Tag"))
		if refusal != nil {
			return "", refusal
		}
		first := templateVersion{data: r.Under(templateData), description: r.Params["VersionDescription"]}
		t = &template{id: a.newTemplateID(), name: name, token: token, createdAt: r.now, tags: tags, versions: []templateVersion{first}, defaultVersion: 1}
		a.templates = append(a.templates, t)
	}
	return wrap("launchTemplate", t.render()), nil
}

func (a *API) createTemplateVersion(r request) (string, *failure) {
	t, refusal := a.templateIn(r.Params)
	if refusal != nil {
		return "", refusal
	}
	next := templateVersion{data: Params{}, description: r.Params["VersionDescription"], token: r.Params["ClientToken"]}
	if r.has("SourceVersion") {
		source, refusal := t.number(r.Params["SourceVersion"])
		if refusal != nil {
			return "", refusal
		}
		maps.Copy(next.data, t.version(source).data)
	}
	maps.Copy(next.data, r.Under(templateData))
	number := 1 + slices.IndexFunc(t.versions, func(v templateVersion) bool { return v.token != "" && v.token == next.token })
	if number == 0 {
		t.versions = append(t.versions, next)
		number = len(t.versions)
	}
	return wrap("launchTemplateVersion", t.renderVersion(number)), nil
}

func (a *API) modifyTemplate(r request) (string, *failure) {
	t, refusal := a.templateIn(r.Params)
	if refusal != nil {
		return "", refusal
	}
	number, refusal := t.number(cmp.Or(r.Params["SetDefaultVersion"], "$Default"))
	if refusal != nil {
		return "", refusal
	}
	t.defaultVersion = number
	return wrap("launchTemplate", t.render()), nil
}

func (a *API) deleteTemplate(r request) (string, *failure) {
	t, refusal := a.templateIn(r.Params)
	if refusal != nil {
		return "", refusal
	}
	a.templates = slices.DeleteFunc(a.templates, func(other *template) bool { return other == t })
	return wrap("launchTemplate", t.render()), nil
}

func (a *API) describeTemplates(r request) (string, *failure) {
	var found []*template
	for _, key := range []string{"LaunchTemplateId", "LaunchTemplateName"} {
		for _, value := range r.Values(key) {
			t, refusal := a.templateIn(Params{key: value})
			if refusal != nil {
				return "", refusal
			}
			found = append(found, t)
		}
	}
	if found == nil {
		found = a.templates
	}
	found, refusal := filtered(r, found, func(name string) func(*template) []string {
		if name == "launch-template-name" {
			return func(t *template) []string { return []string{t.name} }
		}
		return tagField(name, func(t *template) map[string]string { return t.tags })
	})
	if refusal != nil {
		return "", refusal
	}
	return paged(r, a.switches.PageSize, "launchTemplates", found, (*template).render)
}

func (a *API) describeTemplateVersions(r request) (string, *failure) {
	t, refusal := a.templateIn(r.Params)
	if refusal != nil {
		return "", refusal
	}
	var numbers []int
	for _, version := range r.Values("LaunchTemplateVersion") {
		number, refusal := t.number(version)
		if refusal != nil {
			return "", refusal
		}
		numbers = append(numbers, number)
	}
	if numbers == nil {
		for i := range slices.Backward(t.versions) {
			numbers = append(numbers, i+1)
		}
	}
	return paged(r, a.switches.PageSize, "launchTemplateVersionSet", numbers, t.renderVersion)
}

func (t *template) renderIdentity() string {
	return text("launchTemplateId", t.id) + text("launchTemplateName", t.name) + text("createTime", stamp(t.createdAt)) + text("createdBy", "arn:aws:iam::"+Account+":root")
}

func (t *template) render() string {
	return t.renderIdentity() + text("defaultVersionNumber", strconv.Itoa(t.defaultVersion)) + text("latestVersionNumber", strconv.Itoa(len(t.versions))) + renderTags(t.tags)
}

// replyLists matches the lists of structures whose names gain Set in a reply.
var replyLists = regexp.MustCompile(`\b(BlockDeviceMapping|NetworkInterface|TagSpecification|Tag|PrivateIpAddresses|Ipv6Addresses)\.(\d)`)

func (t *template) renderVersion(number int) string {
	version, data := t.version(number), Params{}
	for name, value := range version.data {
		if strings.HasPrefix(name, "NetworkInterface.") {
			name = strings.Replace(name, ".SecurityGroupId.", ".Group.", 1)
		}
		data[replyLists.ReplaceAllString(name, "${1}Set.$2")] = value
	}
	return t.renderIdentity() + text("versionNumber", strconv.Itoa(number)) + text("versionDescription", version.description) +
		text("defaultVersion", strconv.FormatBool(number == t.defaultVersion)) + wrap("launchTemplateData", data.render(false))
}
