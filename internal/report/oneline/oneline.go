// Package oneline makes text fit for a line of a terminal or a log.
package oneline

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const ellipsis = "..."

// GitHub's runner obeys a line that starts with ::name, and Terraform wraps its messages, so any word may start one.
// It and Azure's runner also obey ##[name] and ##vso[name] anywhere.
var (
	workflowCommand = regexp.MustCompile(`(^|[\s\pZ]):(:[A-Za-z][\w-]*(?:::|\b(?:[^:]|$)))`)
	loggingCommand  = regexp.MustCompile(`(?i)#(#(?:vso)?\[)`)
)

// Printable keeps the lines of a text. Whatever a terminal would obey and not show, such as an escape or
// a change of direction, becomes a question mark, and a space breaks up what a CI runner would obey.
func Printable(text string) string {
	text = strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return '?'
	}, strings.ReplaceAll(text, "\r\n", "\n"))
	for workflowCommand.MatchString(text) { // One match can hide the start of the next.
		text = workflowCommand.ReplaceAllString(text, "$1: $2")
	}
	return loggingCommand.ReplaceAllString(text, "# $1")
}

// Clean is [Printable] on one line, with single spaces between the words.
func Clean(text string) string { return Printable(strings.Join(strings.Fields(text), " ")) }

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

// Count reads like "1 instance is" or "3 instances are".
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// First keeps that many items of a longer list, and ends it with one like "and 3 more".
func First(items []string, most int) []string {
	if len(items) <= most {
		return items
	}
	return append(items[:most:most], fmt.Sprintf("and %d more", len(items)-most))
}

// WithDetails follows a status with the first few of its details.
func WithDetails(status string, details []string) string {
	const most = 5
	return strings.Join(append([]string{status}, First(details, most)...), "; ")
}
