package draft

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// This file drafts what only a run of replicas has. An engine's own findings are told as they are for one recording.

// GatherRun is Gather for a run. Its routing finding comes first, whatever that has cost.
func GatherRun(run *analysis.Run, buckets int) Facts {
	whole, files := analysis.Range{}, run.Files()
	summary := run.Summary(whole)
	f := Facts{Summary: summary.Summary, Run: &summary}
	series := files[0].Series(whole, buckets)
	f.Setting.Time = settingTime(files[0], &series)
	for _, finding := range run.Findings(whole) {
		if finding.In == nil {
			continue
		}
		file := finding.In.File
		var c Case
		if d := run.Request(file, finding.Link.Req); d != nil {
			c = caseOf(files[file], finding, &d.Detail)
			c.Elsewhere = d.Elsewhere
		} else {
			c = caseOf(files[file], finding, nil)
		}
		if holder := c.Elsewhere.Holder; holder != nil && c.Kind == analysis.ScatteredRouting {
			c.Moment.Time = slide.BeforeLookup(holder.Time)
		}
		c.Moment.File, c.Rank = file, files[file].Header().Rank
		f.Cases = append(f.Cases, c)
	}
	if i := slices.IndexFunc(f.Cases, func(c Case) bool { return c.Kind == analysis.ScatteredRouting }); i > 0 {
		f.Cases = slices.Concat(f.Cases[i:i+1], f.Cases[:i], f.Cases[i+1:])
	}
	return f
}

func (d *Draft) tellRunSetting(notes []string) {
	v := showing(slide.Fleet)
	v.Hide = slide.Classes
	replicas := words.Plural(len(d.Run.Engines), "replica")
	d.add(d.Setting.Time, "The setting: "+replicas, "Requests are spread over "+replicas+". Each has a KV cache and a queue of its own.", v,
		append(notes, "The busiest replica got "+d.Run.BusiestShare.Format(analysis.UnitShare)+" of the requests.")...)
}

// shareOf writes a class's part of the run's prompt tokens.
func (d *Draft) shareOf(class analysis.Class) string {
	for _, c := range d.Run.PromptClasses {
		if c.Class == class {
			return c.Share.Format(analysis.UnitShare)
		}
	}
	return analysis.Number(0).Format(analysis.UnitShare)
}

func (d *Draft) tellRunNoFinding() {
	caption := "kvreel found nothing that cost requests much time."
	if d.Run.HitRate.Known() {
		caption += " " + d.shareOf(analysis.ClassHit) + " of the prompt tokens hit where they were sent."
	}
	var notes []string
	for _, apart := range d.Run.Apart {
		notes = append(notes, apart.Why+" "+apart.Mend)
	}
	if len(notes) > 0 {
		caption += " Not all caches could be compared, so routing is in doubt."
	}
	d.add(d.Setting.Time, "No findings", caption, showing(slide.Fleet, slide.Classes),
		append(notes, "No finding does not mean that nothing could be faster. What if… tries other settings.")...)
}

// tellRunCase tells a finding about the whole run, and reports whether c is one.
func (d *Draft) tellRunCase(c *Case, opening string) bool {
	t, evidence := c.Moment.Time, c.Title+". "+c.evidence()
	v := showing(slide.Fleet)
	v.Hide = slide.Classes
	switch c.Kind {
	case analysis.ScatteredRouting:
		d.add(t, opening+"misses that another replica could have served",
			d.shareOf(analysis.ClassHit)+" of the prompt tokens hit where they were sent. "+d.shareOf(analysis.ClassElsewhere)+" were cached on another replica at that moment.",
			showing(slide.Fleet, slide.Classes), evidence, describeCost(c))
		if holder := c.Elsewhere.Holder; holder != nil {
			v.Req, v.Spot = c.Request.Req, strings.Join([]string{slide.Sent, slide.Holder, slide.Answer}, ",")
			d.add(t, "The cause: the router scatters conversations", "This request went to "+c.In.Engine+", but "+c.Elsewhere.Text, v,
				"Each replica has only the prefixes that it has computed itself. The marked blocks are this request's.")
		}
	case analysis.HotReplica:
		v.Spot = slide.Replica(c.Rank)
		d.add(t, opening+"one replica is overloaded", "Requests are slower on "+c.In.Engine+" than on the others. Here it has "+describeLoad(&c.Moment)+".",
			v, evidence, describeCost(c))
	case analysis.DuplicatePrefix:
		v.Req = cmp.Or(c.Request, new(analysis.Detail)).Req
		d.add(t, opening+"one prefix is stored many times", "Each replica that is sent this prefix keeps a copy of its own, in memory that could hold other prompts.",
			v, evidence, describeCost(c))
	default:
		return false
	}
	return true
}
