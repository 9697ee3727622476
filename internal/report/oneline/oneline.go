// Package oneline makes a server's text fit for one line of a terminal or a log.
package oneline

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "..."

// Clean joins the words with single spaces. Whatever a terminal would obey and
// not show, such as an escape or a change of direction, becomes a question mark.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, strings.Join(strings.Fields(text), " "))
}

// Head keeps the start of a text that is longer than limit bytes.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	end := limit - len(ellipsis)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + ellipsis
}

// Ends cuts the middle out of a text that is longer than limit bytes. Its start gets that many of them.
func Ends(text string, limit, forStart int) string {
	if len(text) <= limit {
		return text
	}
	head := Head(text, forStart)
	start := len(text) - (limit - len(head))
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return head + text[start:]
}
