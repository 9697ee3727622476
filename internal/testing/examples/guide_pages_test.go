package examples

import (
	"io/fs"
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
	pages := []page{"README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs/architecture.md"}
	for _, entry := range entries {
		if name, isPage := strings.CutSuffix(entry.Name(), ".md"); isPage {
			pages = append(pages, guide(name))
		}
	}
	return pages
}

// publishedPages are those that a provider registry shows.
func publishedPages(t *testing.T) []page {
	t.Helper()
	files, err := fs.Glob(os.DirFS(acctest.Root()), "docs/*/*.md")
	require.NoError(t, err)
	pages := []page{"docs/index.md"}
	for _, file := range files {
		pages = append(pages, page(file))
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

type destination struct {
	page   page
	anchor string
}

// links leaves out the generator's links to nested blocks.
func (p page) links(t *testing.T) (links []destination) {
	t.Helper()
	for _, match := range link.FindAllStringSubmatch(p.prose(t), -1) {
		file, anchor, _ := strings.Cut(match[1], "#")
		switch {
		case file != "":
			links = append(links, destination{page(filepath.Join(filepath.Dir(string(p)), file)), anchor})
		case !strings.HasPrefix(anchor, "nested"):
			links = append(links, destination{p, anchor})
		}
	}
	return links
}

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages := append(writtenPages(t), publishedPages(t)...)
	slices.Sort(pages)
	for _, from := range slices.Compact(pages) {
		for _, to := range from.links(t) {
			_, err := os.Stat(filepath.Join(acctest.Root(), string(to.page)))
			if assert.NoError(t, err, "a link in %s", from) && to.anchor != "" {
				assert.Contains(t, to.page.anchors(t), to.anchor, "%s links to %s", from, to.page)
			}
		}
	}
}

func TestPublishedPagesWorkInARegistry(t *testing.T) {
	t.Parallel()
	pages := publishedPages(t)
	for _, from := range pages {
		for _, to := range from.links(t) {
			assert.True(t, slices.Contains(pages, to.page), "%s links to %s, which a registry does not show", from, to.page)
		}
	}
	subcategory := regexp.MustCompile(`(?m)^subcategory: ".+"$`)
	for _, p := range pages[1:] {
		assert.True(t, subcategory.MatchString(p.text(t)), "%s has no subcategory", p)
	}
}

// variableIn matches a whole name, and so leaves out a prefix.
var variableIn = regexp.MustCompile("[\"`](FLEETPOOL_[A-Z_]*[A-Z])[\"`=]")

func variables(text string) (names []string) {
	for _, match := range variableIn.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func TestOneTableHasEveryVariable(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	err := fs.WalkDir(os.DirFS(acctest.Root()), "internal", func(name string, _ fs.DirEntry, err error) error {
		if name == "internal/testing" {
			return fs.SkipDir
		}
		if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			source.WriteString(page(name).text(t))
		}
		return err
	})
	require.NoError(t, err)
	_, section, found := strings.Cut(guide("ci").text(t), "\n## Variables\n")
	require.True(t, found)
	section, _, _ = strings.Cut(section, "\n## ")
	assert.Equal(t, variables(source.String()), variables(section))
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	t.Parallel()
	readme := page("README.md").text(t)
	for _, p := range writtenPages(t)[1:] {
		assert.True(t, strings.Contains(readme, "]("+string(p)+")"), "README.md has no link to %s", p)
	}
}
