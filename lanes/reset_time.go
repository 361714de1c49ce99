package lanes

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"cli-bridge/lanes/internal/pattern"
)

// maxResetDelay is the longest delay that is accepted. No plan's period is longer than a month.
const maxResetDelay = 62 * 24 * time.Hour

const resetPrefix = `(?:try again|retry|retrying|resets?|refresh(?:e[sd])?|renews?|regain access|available again|until)`

var (
	secondsFieldPattern = pattern.New(`(?:retry[-_ ]?after|resets?_in|resets?_after)(?:_seconds)?["\\]*[:=]["\\ ]*(\d+(?:\.\d+)?)(?:["\\,;)}\r\n]|\.?\s*$)`)
	epochPattern        = pattern.New(`(?:resets?_?at|ratelimit-reset|limit reached\|)["\\:= ]*(\d{10})(?:\d{3})?\b`)
	delayPattern        = pattern.New(`(?:` + resetPrefix + ` (?:in|after)|retry-after:|\bwait(?: for)?|(?:retry|reset)Delay["\\: ]*) *(?:about |approximately |~)?` +
		`((?:(?:\d+(?:\.\d+)? ?|an? )[a-z]+(?:,? and |, | )?)+)`)
	delayPartPattern = pattern.New(`(?:(\d+(?:\.\d+)?) ?|\ban? )([a-z]+)`)
	isoPattern       = pattern.New(`(?:` + resetPrefix + `(?: at| on| after)?|reset_?(?:at|time|timestamp))["\\:= ]+(\d{4}-\d\d-\d\d)` +
		`(?:(?:T| at | )(\d\d:\d\d)(:\d\d)?(?:\.\d+)? ?(Z|UTC|GMT|[+-]\d\d:?\d\d)?)?`)
	clockPattern = pattern.New(resetPrefix + `(?: at| on| after)? (?:(tomorrow|mon|tue|wed|thu|fri|sat|sun)[a-z]*,? (?:at )?)?` +
		`(?:(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* (\d{1,2})(?:st|nd|rd|th)?\b(?:,? (\d{4}))?,? ?(?:at )?)?` +
		`(?:(\d{1,2})(?::(\d\d))?(?::\d\d)?[ \x{202f}]?([ap]m\b)?)?(?: ?\(?((?-i:[A-Z][a-z]+/[\w/+-]+|[A-Z]{3,4}\b)))?`)
)

var delayUnits = map[string]time.Duration{
	"ms": time.Millisecond, "millisecond": time.Millisecond, "s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute, "h": time.Hour, "hr": time.Hour, "hour": time.Hour,
	"d": 24 * time.Hour, "day": 24 * time.Hour, "w": 7 * 24 * time.Hour, "week": 7 * 24 * time.Hour, "month": 30 * 24 * time.Hour,
}

// zoneOffsets are in hours, for the abbreviations that are not in the time zone database.
var zoneOffsets = map[string]int{"PST": -8, "PDT": -7, "MDT": -6, "CDT": -5, "EDT": -4, "BST": 1, "CEST": 2, "JST": 9}

// parseResetTime returns the time at which a limit ends according to message, or the zero time.
func parseResetTime(message string, now time.Time) time.Time {
	for _, parse := range []func(string, time.Time) time.Time{parseResetField, parseResetDelay, parseResetDate, parseResetClock} {
		if reset := parse(message, now); !reset.IsZero() && reset.Sub(now) <= maxResetDelay {
			return reset
		}
	}
	return time.Time{}
}

func addDelay(now time.Time, count float64, unit time.Duration) time.Time {
	return now.Add(time.Duration(math.Min(count*float64(unit), float64(2*maxResetDelay))))
}

// parseResetField reads a header or JSON field whose name implies its unit.
func parseResetField(message string, now time.Time) time.Time {
	if match := epochPattern().FindStringSubmatch(message); match != nil {
		seconds, _ := strconv.ParseInt(match[1], 10, 64)
		return time.Unix(seconds, 0)
	}
	if match := secondsFieldPattern().FindStringSubmatch(message); match != nil {
		seconds, _ := strconv.ParseFloat(match[1], 64)
		return addDelay(now, seconds, time.Second)
	}
	return time.Time{}
}

// parseResetDelay reads "try again in 2 hours 5 minutes". The delay ends before its first unknown unit.
func parseResetDelay(message string, now time.Time) (reset time.Time) {
	for _, match := range delayPattern().FindAllStringSubmatch(message, -1) {
		if strings.HasPrefix(strings.ToLower(match[0]), "retrying") { // the CLI's own backoff
			continue
		}
		for _, part := range delayPartPattern().FindAllStringSubmatch(strings.ToLower(match[1]), -1) {
			unit := cmp.Or(delayUnits[part[2]], delayUnits[strings.TrimSuffix(part[2], "s")])
			if unit == 0 {
				break
			}
			count, _ := strconv.ParseFloat(cmp.Or(part[1], "1"), 64)
			reset = addDelay(cmp.Or(reset, now), count, unit)
		}
		if !reset.IsZero() {
			break
		}
	}
	return reset
}

// parseResetDate reads "resets at 2030-03-07T09:05:00Z". Without a zone the time is local.
func parseResetDate(message string, now time.Time) time.Time {
	match := isoPattern().FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	layout, text := time.DateTime, match[1]+" "+cmp.Or(match[2], "00:00")+cmp.Or(match[3], ":00")
	if zone := match[4]; strings.ContainsAny(zone, "+-") {
		layout, text = layout+"-0700", text+strings.ReplaceAll(zone, ":", "")
	} else if zone != "" {
		layout, text = layout+"-0700", text+"+0000"
	}
	reset, _ := time.ParseInLocation(layout, text, now.Location()) // zero on error
	return reset
}

// parseResetClock reads "try again at 9:14 PM" or "resets Mar 7, 3pm (Europe/Paris)" as the next such time.
func parseResetClock(message string, now time.Time) time.Time {
	for _, match := range clockPattern().FindAllStringSubmatch(message, -1) {
		weekday, month, day, year, minutes, meridiem := strings.ToLower(match[1]), match[2], match[3], match[4], match[6], strings.ToLower(match[7])
		hour, _ := strconv.Atoi(match[5])
		minute, _ := strconv.Atoi(minutes)
		hasClock := minutes != "" || meridiem != ""
		if !hasClock && (month == "" || match[5] != "") || hour > 23 || minute > 59 {
			continue
		}
		if meridiem != "" {
			hour = hour%12 + map[string]int{"pm": 12}[meridiem]
		}
		date := now.In(findZone(match[8], now.Location()))
		if weekday == "tomorrow" {
			date, weekday = date.AddDate(0, 0, 1), ""
		}
		if year != "" {
			stated, _ := time.ParseInLocation("Jan 2 2006 15:4", month+" "+day+" "+year+" "+strconv.Itoa(hour)+":"+strconv.Itoa(minute), date.Location())
			return stated
		}
		for days := range int(maxResetDelay / (24 * time.Hour)) {
			reset := time.Date(date.Year(), date.Month(), date.Day()+days, hour, minute, 0, 0, date.Location())
			if !reset.Before(now.Truncate(time.Minute)) && (weekday == "" || strings.EqualFold(reset.Format("Mon"), weekday)) &&
				(month == "" || strings.EqualFold(reset.Format("Jan2"), month+strings.TrimLeft(day, "0"))) {
				return reset
			}
		}
	}
	return time.Time{}
}

func findZone(name string, fallback *time.Location) *time.Location {
	if hours, found := zoneOffsets[name]; found {
		return time.FixedZone(name, hours*3600)
	}
	if zone, err := time.LoadLocation(name); name != "" && err == nil {
		return zone
	}
	return fallback
}

// ParseRetryAfter returns the time until which the Retry-After-Ms or Retry-After header requests a wait, or the zero time.
func ParseRetryAfter(header http.Header, now time.Time) time.Time {
	if milliseconds, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && milliseconds >= 0 {
		return addDelay(now, milliseconds, time.Millisecond)
	}
	if seconds, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && seconds >= 0 {
		return addDelay(now, seconds, time.Second)
	}
	date, _ := http.ParseTime(header.Get("Retry-After")) // zero on error
	return date
}
