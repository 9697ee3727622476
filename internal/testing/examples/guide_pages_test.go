package examples

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fleetpool/terraform-provider-fleetpool/internal/testing/acctest"
)

// page is the path of a Markdown file, from the top of the checkout.
type page string

func guide(name string) page { return page("docs/guides/" + name + ".md") }

// writtenPages are the pages that are not generated.
func writtenPages(t *testing.T) []page {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(acctest.Root(), "docs", "guides"))
	require.NoError(t, err)
	pages := []page{"README.md", "docs/architecture.md"}
	for _, entry := range entries {
		if name, isPage := strings.CutSuffix(entry.Name(), ".md"); isPage {
			pages = append(pages, guide(name))
		}
	}
	return pages
}

func (p page) text(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(acctest.Root(), string(p)))
	require.NoError(t, err)
	return string(text)
}

var fenced = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

// code returns the page's fenced blocks in these languages.
func (p page) code(t *testing.T, languages ...string) (blocks []string) {
	t.Helper()
	for _, match := range fenced.FindAllStringSubmatch(p.text(t), -1) {
		if slices.Contains(languages, match[1]) {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

func (p page) hcl(t *testing.T) []string {
	t.Helper()
	return p.code(t, "hcl", "terraform")
}

var (
	link         = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchors = regexp.MustCompile(`[^\w -]`)
)

func (p page) prose(t *testing.T) string {
	t.Helper()
	return fenced.ReplaceAllString(p.text(t), "")
}

// anchors are the page's headings, as GitHub names them.
func (p page) anchors(t *testing.T) (anchors []string) {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(p.prose(t), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, from := range writtenPages(t) {
		for _, match := range link.FindAllStringSubmatch(from.prose(t), -1) {
			file, anchor, _ := strings.Cut(match[1], "#")
			to := from
			if file != "" {
				to = page(filepath.Join(filepath.Dir(string(from)), file))
			}
			_, err := os.Stat(filepath.Join(acctest.Root(), string(to)))
			if assert.NoError(t, err, "%s links to %s", from, match[1]) && anchor != "" {
				assert.Contains(t, to.anchors(t), anchor, "%s links to %s", from, match[1])
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	t.Parallel()
	readme := page("README.md").text(t)
	for _, p := range writtenPages(t)[1:] {
		assert.True(t, strings.Contains(readme, "]("+string(p)+")"), "README.md has no link to %s", p)
	}
}
