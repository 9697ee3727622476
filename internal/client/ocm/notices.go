package ocm

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// warningValue is the standard form of a Warning header: code, agent, quoted text, optional date.
var warningValue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{3} \S+ "(.*?)"(?: "[^"]*")?$`) })

// notices holds what OCM said in headers, each text once.
type notices struct {
	mu    sync.Mutex
	texts []string
	taken int
}

// Notices returns the warnings and deprecations that OCM has sent and no earlier call has returned.
func (c *Client) Notices() []string {
	n := &c.notices
	n.mu.Lock()
	defer n.mu.Unlock()
	fresh := slices.Clone(n.texts[n.taken:])
	n.taken = len(n.texts)
	return fresh
}

func (n *notices) collect(header http.Header) {
	var texts []string
	for _, value := range header.Values("Warning") {
		texts = append(texts, "OCM warns: "+warningValue().ReplaceAllString(value, "$1"))
	}
	if when, why := header.Get("Deprecation"), header.Get("X-OCM-Deprecation-Message"); when+why != "" {
		text := "OCM has deprecated a call that the provider makes"
		if when != "" && !strings.EqualFold(when, "true") {
			text += " (" + when + ")"
		}
		texts = append(texts, strings.TrimSuffix(text+": "+why, ": "))
	}
	for _, value := range header.Values("X-OCM-Field-Deprecation") {
		texts = append(texts, "OCM has deprecated a field: "+value)
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	for _, text := range texts {
		if !slices.Contains(n.texts, text) {
			n.texts = append(n.texts, text)
		}
	}
}
