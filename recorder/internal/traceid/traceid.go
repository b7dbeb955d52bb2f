// Package traceid reads the trace ids of W3C Trace Context, which OpenTelemetry uses.
package traceid

import (
	"regexp"
	"strings"
)

// Later versions of a traceparent may have more fields after the flags.
var traceparent = regexp.MustCompile(`^([0-9a-f]{2})-([0-9a-f]{32})-([0-9a-f]{16})-[0-9a-f]{2}(-.*)?$`)

// FromHeader returns the trace id in the value of a traceparent header, or "" if that is not valid.
func FromHeader(value string) string {
	parts := traceparent.FindStringSubmatch(strings.Trim(value, " \t"))
	if parts == nil {
		return ""
	}
	version, trace, span, more := parts[1], parts[2], parts[3], parts[4]
	if version == "ff" || (version == "00" && more != "") || strings.Trim(trace, "0") == "" || strings.Trim(span, "0") == "" {
		return ""
	}
	return trace
}

// FromUser returns, in lower case, the trace id that a text is or that it has as a whole traceparent. Otherwise it returns "".
func FromUser(text string) string {
	text = strings.ToLower(strings.TrimSpace(text))
	if len(text) == 32 && strings.Trim(text, "0123456789abcdef") == "" {
		return text
	}
	return FromHeader(strings.TrimPrefix(text, "traceparent:"))
}
