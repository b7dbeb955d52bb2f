package supervise

import (
	"strings"
	"sync"
	"time"
	"unicode"
)

// quietPeriod is the time within which lines that are alike are counted.
const quietPeriod = time.Hour

// quietLog keeps a fault that repeats, such as an engine that restarts again and again, from flooding a log.
type quietLog struct {
	log  func(string)
	most int // lines that differ only in their numbers, in one period

	mu     sync.Mutex
	began  time.Time
	counts map[string]int
}

func (q *quietLog) say(news string, now time.Time) {
	kind := strings.Join(strings.FieldsFunc(news, unicode.IsDigit), "")
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.counts == nil || now.Sub(q.began) >= quietPeriod {
		q.began, q.counts = now, map[string]int{}
	}
	q.counts[kind]++
	if n := q.counts[kind]; n < q.most {
		q.log(news)
	} else if n == q.most {
		q.log(news + " (more lines like this are left out for up to an hour)")
	}
}
