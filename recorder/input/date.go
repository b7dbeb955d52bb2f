package input

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// calendar turns one table's dates into days since the first that it read.
// So whether 01/02/2024 is in January matters only once a second date appears.
type calendar struct {
	dayFirst, monthFirst bool // seen in a date that can be read in one way only

	first, last string // dates as written
	days        int64  // from first to last

	lastClock    float64 // the latest time of day that had no date, in seconds
	hasLastClock bool
}

// maxClockJump is the most seconds between two rows that have no date. It is under 12 hours for clocks without AM and PM.
const maxClockJump = 11 * 3600

// IsDate reports whether the cell is written as a date or a time of day, and not as a number.
func (c Cell) IsDate() bool {
	date, clock := splitDateTime(c.plain())
	return date != "" || clock != ""
}

// Seconds returns a date and time as seconds after the midnight that begins the first date read from its table.
// A time without a zone is taken as UTC.
func (c Cell) Seconds() (float64, error) {
	date, clock := splitDateTime(c.plain())
	if date == "" && strings.Count(clock, ":") == 1 && strings.ContainsAny(clock, ".,") {
		return 0, c.Errorf("is %w: a spreadsheet dropped its date and hour; use the original file", ErrAmbiguous)
	}
	seconds, ok := parseClock(clock)
	if !ok || date == "" && clock == "" {
		return 0, c.Errorf("is not a date and time")
	}
	k := &c.locale.calendar
	if date == "" {
		if k.hasLastClock && math.Abs(seconds-k.lastClock) > maxClockJump {
			return 0, c.Errorf("is %w: it has no date and is over 11 hours from the row before, so the clock may have passed midnight or noon; write times as 2024-05-12 18:15:59", ErrAmbiguous)
		}
		k.lastClock, k.hasLastClock = seconds, true
	}
	if date != k.last {
		k.learn(date)
		if _, ok := k.day(date); !ok {
			return 0, c.Errorf("is not a date and time")
		}
		if k.first == "" {
			k.first = date
		}
		if k.dayFirst == k.monthFirst && date != k.first && (twoReadings(date) || twoReadings(k.first)) {
			return 0, c.Errorf("is %w: the day or the month may come first; write dates as 2024-05-12", ErrAmbiguous)
		}
		from, _ := k.day(k.first)
		to, _ := k.day(date)
		if days, ok := daysIfYearFirst(k.first, date); ok && max(days, -days) < max(to-from, from-to) {
			return 0, c.Errorf("is %w: its two-digit year may come first or last; write dates as 2024-05-12", ErrAmbiguous)
		}
		k.last, k.days = date, to-from
	}
	return float64(k.days*86400) + seconds, nil
}

// splitDateTime parts a date from its time of day. Both are "" for a plain number.
func splitDateTime(text string) (date, clock string) {
	if len(text) >= 15 && strings.IndexByte("T _-", text[8]) >= 0 && allDigits(text[:8]) && allDigits(text[9:15]) {
		return text[:8], text[9:11] + ":" + text[11:13] + ":" + text[13:] // ISO 8601's basic form, and its likes in file names
	}
	i := strings.IndexByte(text, ':')
	if i < 0 {
		if _, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64); err == nil {
			return "", "" // 2.06E-01 has a date's three numbers
		}
		if strings.ContainsAny(strings.TrimLeft(text, "+-"), "-/ ") || strings.Count(text, ".") == 2 {
			if _, _, ok := readings(text); ok {
				return text, ""
			}
		}
		return "", ""
	}
	for range 2 {
		if i > 0 && isDigit(text[i-1]) {
			i--
		}
	}
	date, clock = strings.TrimRight(text[:i], "T_, "), text[i:]
	if n := len(clock) - 5; n > 0 && clock[n] == ' ' && allDigits(clock[n+1:]) {
		return date + clock[n:], clock[:n] // the year comes last in the output of date(1)
	}
	return date, clock
}

var clockNoise = strings.NewReplacer(" ", "", "\u202f", "", "\u00a0", "", "UTC", "", "GMT", "", "A.M.", "AM", "P.M.", "PM")

// parseClock returns seconds after midnight UTC.
func parseClock(clock string) (float64, bool) {
	if clock == "" {
		return 0, true
	}
	if strings.ContainsFunc(clock, func(r rune) bool { return r == ' ' || r > ':' }) {
		clock = clockNoise.Replace(strings.ToUpper(clock))
	}
	layout := "15:04"
	if strings.HasSuffix(clock, "M") || strings.ContainsAny(clock, "AP") {
		layout = "3:04"
	}
	end := strings.IndexAny(clock+"Z", "+-Z")
	if strings.Count(clock[:end], ":") > 1 {
		layout += ":05"
	}
	if layout[0] == '3' {
		layout += "PM"
	}
	zone, known := zoneLayouts[len(clock)-end]
	t, err := time.Parse(layout+zone, clock)
	return t.Sub(time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC)).Seconds(), known && err == nil
}

// zoneLayouts is keyed by the length of the zone as written.
var zoneLayouts = map[int]string{0: "", 1: "Z07", 3: "Z07", 5: "Z0700", 6: "Z07:00"}

func (k *calendar) learn(date string) {
	if dayFirst, monthFirst, ok := readings(date); ok {
		k.dayFirst = k.dayFirst || monthFirst.IsZero()
		k.monthFirst = k.monthFirst || dayFirst.IsZero()
	}
}

// day returns a date as days since 1970.
func (k *calendar) day(date string) (int64, bool) {
	dayFirst, monthFirst, ok := readings(date)
	if monthFirst.IsZero() || k.dayFirst && !dayFirst.IsZero() {
		return dayFirst.Unix() / 86400, ok
	}
	return monthFirst.Unix() / 86400, ok
}

// daysIfYearFirst returns the days between two dates such as 23-11-16, if both can be read with the year first.
// The year is taken to come last, unless this reading brings them closer.
func daysIfYearFirst(from, to string) (days int64, ok bool) {
	var dates [2]time.Time
	for i, date := range []string{from, to} {
		switch n, month := dateParts(date); {
		case month > 0 && len(n) == 2:
			dates[i] = makeDate(n[0], month, n[1])
		case month == 0 && len(n) == 3:
			dates[i] = makeDate(n[0], n[1], n[2])
		}
	}
	return (dates[1].Unix() - dates[0].Unix()) / 86400, !dates[0].IsZero() && !dates[1].IsZero()
}

func twoReadings(date string) bool {
	dayFirst, monthFirst, _ := readings(date)
	return !dayFirst.IsZero() && !monthFirst.IsZero() && !dayFirst.Equal(monthFirst)
}

// readings returns a date as read with its day first and with its month first; an impossible one is zero.
// They are equal for a date that says which is which.
func readings(date string) (dayFirst, monthFirst time.Time, ok bool) {
	if len(date) == 8 && allDigits(date) {
		date = date[:4] + "-" + date[4:6] + "-" + date[6:]
	}
	numbers, month := dateParts(date)
	switch n := numbers; {
	case month > 0 && len(n) == 2 && n[0] > 31:
		dayFirst = makeDate(n[0], month, n[1])
	case month > 0 && len(n) == 2:
		dayFirst = makeDate(n[1], month, n[0])
	case month > 0 || len(n) != 3:
	case n[0] > 31:
		dayFirst = makeDate(n[0], n[1], n[2])
	case strings.Contains(date, "."): // no country writes the month first with dots
		dayFirst = makeDate(n[2], n[1], n[0])
	default:
		dayFirst, monthFirst = makeDate(n[2], n[1], n[0]), makeDate(n[2], n[0], n[1])
		return dayFirst, monthFirst, !dayFirst.IsZero() || !monthFirst.IsZero()
	}
	return dayFirst, dayFirst, !dayFirst.IsZero()
}

// dateParts returns a date's numbers, and its month if that is an English word. Other words, such as weekdays, are passed over.
func dateParts(date string) (numbers []int, month int) {
	if len(date) > 60 {
		return nil, 0
	}
	for _, digits := range strings.FieldsFunc(date, func(r rune) bool { return r < '0' || r > '9' }) {
		n, err := strconv.Atoi(digits)
		if err != nil || len(digits) == 3 || len(digits) > 4 { // 1 001 012 is a number
			return nil, 0
		}
		numbers = append(numbers, n)
	}
	for _, word := range strings.FieldsFunc(strings.ToLower(date), func(r rune) bool { return !unicode.IsLetter(r) }) {
		for m := time.January; m <= time.December; m++ {
			if len(word) >= 3 && strings.HasPrefix(strings.ToLower(m.String()), word) {
				month = int(m)
			}
		}
	}
	return numbers, month
}

func makeDate(year, month, day int) time.Time {
	if year < 100 {
		year += 2000
	}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if year < 1900 || int(t.Month()) != month || t.Day() != day {
		return time.Time{}
	}
	return t
}
