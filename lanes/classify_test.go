package lanes

import (
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

func getCause(f *Failure) Cause {
	switch {
	case f.IsRefusal:
		return CauseRefusal
	case f.NeedsNewSession:
		return CauseContext
	case f.Permanent:
		return CausePermanent
	}
	return Cause(f.Kind)
}

func TestClassify_VendorMessages(t *testing.T) {
	table, err := os.ReadFile("testdata/error_messages.txt")
	if err != nil {
		t.Fatal(err)
	}
	registry := NewRegistry(Builtin(), nil)
	for line := range strings.Lines(string(table)) {
		if strings.HasPrefix(line, "#") || line == "\n" {
			continue
		}
		fields := strings.SplitN(strings.TrimSpace(line), " ", 4)
		status, _ := strconv.Atoi(fields[2])
		lanes := registry
		if fields[0] != "*" {
			lanes = Registry{registry.Find(fields[0])}
		}
		for _, lane := range lanes {
			if actual := getCause(lane.Classify(VendorError{Status: status, Message: fields[3]})); actual != Cause(fields[1]) {
				t.Errorf("%s: status %d and %q are classified as %s, expected %s", lane.Key, status, fields[3], actual, fields[1])
			}
		}
	}
}

func TestClassify_PrefersStructureThenTheLongestPhrase(t *testing.T) {
	spec := NewSpec("stub")
	spec.ErrorMessages = map[string]string{"tank is empty": "limit", "the TANK is empty of keys": "auth", "rate limit test": "failed"}
	for reported, expected := range map[VendorError]Cause{
		{Message: "The tank  is\nempty"}:                    CauseLimit,
		{Message: "The tank is empty of keys"}:              CauseAuth,
		{Message: "the rate limit test failed"}:             CauseFailed,
		{Status: 402, Message: "The tank is empty of keys"}: CauseLimit,
		{Type: "billing_error", Message: "log in again"}:    CauseLimit,
	} {
		if actual := getCause(spec.Classify(reported)); actual != expected {
			t.Errorf("%+v is classified as %s, expected %s", reported, actual, expected)
		}
	}
	spec.Ask, spec.ErrorMessages = []string{}, map[string]string{"a phrase": "quota"}
	if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), "limit auth") {
		t.Errorf("Validate = %v, expected the list of causes", err)
	}
}

func TestParseResetTime(t *testing.T) {
	now := time.Date(2030, time.March, 5, 22, 30, 0, 0, time.UTC) // a Tuesday
	at := func(day, hour, minute int) time.Time {
		return time.Date(2030, time.March, day, hour, minute, 0, 0, time.UTC)
	}
	for message, expected := range map[string]time.Time{
		"try again in 2 hours 5 minutes":                       now.Add(125 * time.Minute),
		"It will reset in 2 days, 1 hr and 3 min. To continue": now.Add(49*time.Hour + 3*time.Minute),
		"Your quota will reset after 4h28m20s.":                now.Add(4*time.Hour + 28*time.Minute + 20*time.Second),
		"Please retry in 1.5s":                                 now.Add(1500 * time.Millisecond),
		"Retry after 2 minutes":                                now.Add(2 * time.Minute),
		"try again in 250ms":                                   now.Add(250 * time.Millisecond),
		"try again in about an hour":                           now.Add(time.Hour),
		"resets in 2 weeks":                                    now.AddDate(0, 0, 14),
		"resets in 1 month":                                    now.AddDate(0, 0, 30),
		"Please wait 20 seconds before retrying":               now.Add(20 * time.Second),
		"Retry-After: 90":                                      now.Add(90 * time.Second),
		`{"retryDelay": "34s"}`:                                now.Add(34 * time.Second),
		`{"resets_in_seconds":600,"plan":"plus"}`:              now.Add(10 * time.Minute),
		`{"resets_at":1899100800}`:                             time.Unix(1899100800, 0),
		"usage limit reached|1899100800":                       time.Unix(1899100800, 0),
		"try again at 11:14 PM.":                               now.Add(44 * time.Minute),
		"resets 1am":                                           now.Add(150 * time.Minute),
		"resets at 14:30":                                      at(6, 14, 30),
		"resets 3pm (Asia/Tokyo)":                              at(6, 6, 0),
		"resets 5pm PST":                                       at(6, 1, 0),
		"resets Mar 9, 3:30pm (UTC)":                           at(9, 15, 30),
		"resets Mar 9 at 12am":                                 at(9, 0, 0),
		"resets Mon 12:00am":                                   at(11, 0, 0),
		"resets tomorrow at 11pm":                              at(6, 23, 0),
		"Your limit resets on March 20, 2030.":                 at(20, 0, 0),
		"try again at Mar 7th, 2030 9:05 AM":                   at(7, 9, 5),
		"will reset at 2030-03-07 09:05:00":                    at(7, 9, 5),
		"reset at 2030-03-07T09:05:00.5+02:00":                 at(7, 7, 5),
		"regain access on 2030-03-31 at 00:00 UTC":             at(31, 0, 0),
		"try again later":                                      {},
		"try again in 3 fortnights":                            {},
		"try again in 30":                                      {},
		"retry after 3 attempts":                               {},
		"resets in 99999999999999 days":                        {},
		"Retrying in 4s (attempt 2/7): HTTP 429":               {},
	} {
		if actual := parseResetTime(message, now); !actual.Equal(expected) {
			t.Errorf("parseResetTime(%q) = %v, expected %v", message, actual, expected)
		}
	}
	for value, expected := range map[string]time.Time{"90": now.Add(90 * time.Second), "Thu, 07 Mar 2030 09:05:00 GMT": at(7, 9, 5), "soon": {}} {
		if actual := ParseRetryAfter(http.Header{"Retry-After": {value}}, now); !actual.Equal(expected) {
			t.Errorf("Retry-After: %s is parsed as %v, expected %v", value, actual, expected)
		}
	}
}
