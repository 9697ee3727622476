package examples

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// partsOf says which resource a page means when it shows only some arguments.
var partsOf = map[page]string{
	guide("rosa"):             "fleetpool_rosa_hcp_machine_pool",
	guide("patching-a-fleet"): "fleetpool_ec2_fleet",
}

// onlyParsed are the blocks that a module cannot hold, or that say nothing about this provider.
// The tests of export, and of examples/stack, run the imports, moves, queries and test files.
var onlyParsed = []string{"terraform", "variable", "module", "import", "moved", "list", "run", "variables", "mock_provider"}

var (
	outsideReference = regexp.MustCompile(`([^.\w])(?:var|local|module|(?:data\.)?(?:aws|rhcs)_\w+)\.[\w-]+`)
	ownReference     = regexp.MustCompile(`(data\.)?(fleetpool_\w+)\.([\w-]+)`)
)

func parse(t *testing.T, text string) *hclwrite.Body {
	t.Helper()
	file, diags := hclwrite.ParseConfig([]byte(text), "", hcl.InitialPos)
	require.Empty(t, diags, text)
	return file.Body()
}

// definition finds the resource or data source of that address on the page, or else renames the example of its type.
func definition(t *testing.T, p page, kind, resourceType, name string) *hclwrite.Block {
	t.Helper()
	for _, text := range p.hcl(t) {
		if block := parse(t, text).FirstMatchingBlock(kind, []string{resourceType, name}); block != nil {
			return block
		}
	}
	example := map[string][]string{"resource": {"resources", resourceType, "resource.tf"}, "data": {"data-sources", resourceType, "data-source.tf"}}[kind]
	blocks := parse(t, read(t, example...)).Blocks()
	block := blocks[slices.IndexFunc(blocks, func(b *hclwrite.Block) bool { return b.Type() == kind && b.Labels()[0] == resourceType })]
	block.SetLabels([]string{resourceType, name})
	return block
}

// asModule completes one of a page's examples. It adds the objects of ours that the
// example refers to, and makes every other reference an unknown value.
func asModule(t *testing.T, p page, example string) string {
	t.Helper()
	main, body := hclwrite.NewEmptyFile(), parse(t, example)
	isPart := len(body.Attributes()) > 0
	for i, block := range body.Blocks() {
		switch kind := block.Type(); {
		case slices.Contains(onlyParsed, kind):
		case kind == "check", kind == "locals", kind == "output":
			main.Body().AppendBlock(block)
		case len(block.Labels()) == 0, kind == "dynamic":
			isPart = true
		case kind == "provider" && len(block.Body().Attributes())+len(block.Body().Blocks()) == 0: // In a module it gets a warning.
		case strings.HasPrefix(block.Labels()[0], "fleetpool"):
			main.Body().AppendBlock(block)
			if kind == "provider" {
				main.Body().AppendBlock(userOf(block, i))
			}
		}
	}
	if isPart {
		require.Contains(t, partsOf, p, "which resource is this a part of?\n%s", example)
		main.Body().AppendBlock(overridden(definition(t, p, "resource", partsOf[p], "shown"), body))
	}

	for added := true; added; {
		added = false
		for _, match := range ownReference.FindAllStringSubmatch(string(main.Bytes()), -1) {
			kind := map[string]string{"": "resource", "data.": "data"}[match[1]]
			if !strings.Contains(string(main.Bytes()), fmt.Sprintf("%s %q %q", kind, match[2], match[3])) {
				main.Body().AppendBlock(definition(t, p, kind, match[2], match[3]))
				added = true
			}
		}
	}
	return outsideReference.ReplaceAllString(string(main.Bytes()), "${1}var.outside") + "variable \"outside\" {\n  type    = any\n  default = null\n}\n"
}

// overridden does the work of an override file, in which Terraform would ignore an unknown argument.
func overridden(resource *hclwrite.Block, part *hclwrite.Body) *hclwrite.Block {
	for name, attribute := range part.Attributes() {
		resource.Body().SetAttributeRaw(name, attribute.Expr().BuildTokens(nil))
	}
	for _, block := range part.Blocks() {
		if old := resource.Body().FirstMatchingBlock(block.Type(), nil); old != nil {
			resource.Body().RemoveBlock(old)
		}
		resource.Body().AppendBlock(block)
	}
	return resource
}

// userOf is a data source that uses a provider block, since Terraform checks no other.
func userOf(provider *hclwrite.Block, number int) *hclwrite.Block {
	address := hcl.Traversal{hcl.TraverseRoot{Name: "fleetpool"}}
	if alias := provider.Body().GetAttribute("alias"); alias != nil {
		address = append(address, hcl.TraverseAttr{Name: strings.Trim(string(alias.Expr().BuildTokens(nil).Bytes()), ` "`)})
	}
	user := hclwrite.NewBlock("data", []string{"fleetpool_ec2_fleets", fmt.Sprint("user", number)})
	user.Body().SetAttributeTraversal("provider", address)
	return user
}

// addModule writes a module to a folder of the workspace, and returns its call.
func addModule(t *testing.T, w *acctest.Workspace, name, config string) string {
	t.Helper()
	require.NoError(t, os.Mkdir(filepath.Join(w.Dir, name), 0o750))
	w.WriteFile(filepath.Join(name, "main.tf"), acctest.RequiredProviders+config)
	return fmt.Sprintf("module %[1]q {\n  source = \"./%[1]s\"\n}\n", name)
}

func TestEveryPagesHCLIsFormatted(t *testing.T) {
	t.Parallel()
	for _, p := range writtenPages(t) {
		for _, example := range p.hcl(t) {
			assert.Equal(t, string(hclwrite.Format([]byte(example))), example, p)
		}
	}
}

func TestEveryPagesHCLIsValid(t *testing.T) {
	t.Parallel()
	w := acctest.NewWorkspace(t, acctest.Latest, nil)
	var calls strings.Builder
	for _, p := range writtenPages(t) {
		for i, example := range p.hcl(t) {
			calls.WriteString(addModule(t, w, fmt.Sprint(strings.TrimSuffix(filepath.Base(string(p)), ".md"), "-", i+1), asModule(t, p, example)))
		}
	}
	// These show that a mistake survives the completing.
	calls.WriteString(addModule(t, w, "wrong-provider", asModule(t, guide("rosa"), "provider \"fleetpool\" {\n  alias = \"a\"\n  rossa {}\n}\n")))
	calls.WriteString(addModule(t, w, "wrong-part", asModule(t, guide("rosa"), "no_such_argument = var.version\n")))

	var report struct {
		Diagnostics []struct {
			Summary, Detail string
			Range           struct{ Filename string }
		}
	}
	result := w.Config(calls.String()).Start("validate", "-json").Wait()
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &report), result.Text)
	var folders []string
	for _, diagnostic := range report.Diagnostics {
		folders = append(folders, filepath.Dir(diagnostic.Range.Filename))
	}
	assert.ElementsMatch(t, []string{"wrong-provider", "wrong-part"}, folders, "%+v", report.Diagnostics)
}
