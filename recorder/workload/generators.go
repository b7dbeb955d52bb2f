package workload

import "strconv"

// Lengths of shared text are exact. Other lengths are means; rates are per second, and other times in seconds.
var generators = []generator{
	{
		name: "chat", about: "conversations in which each turn repeats all that was said before",
		parameters: []parameter{
			whole("sessions", 50, 1), whole("turns", 4, 1), whole("system", 256, 0), whole("input", 80, 1), whole("output", 200, 1),
			rate(1), {name: "think", value: 10},
		},
		size: func(p map[string]float64) (float64, float64) {
			return p["sessions"] * p["turns"], p["system"] + 1.5*p["turns"]*(p["input"]+p["output"])
		},
		run: generateChat,
	},
	{
		name: "system-prompt", about: "single requests that begin with one of a few system prompts",
		parameters: []parameter{
			whole("requests", 200, 1), whole("prompts", 1, 1), whole("system", 1024, 1), whole("input", 100, 1), whole("output", 150, 1),
			rate(4),
		},
		size: func(p map[string]float64) (float64, float64) { return p["requests"], p["system"] + 1.5*p["input"] },
		run:  func(b *builder, p map[string]float64) { generateShared(b, p, p["prompts"], p["system"]) },
	},
	{
		name: "documents", about: "short questions about long documents",
		parameters: []parameter{
			whole("requests", 40, 1), whole("documents", 10, 1), whole("length", 16000, 1), whole("input", 60, 1), whole("output", 150, 1),
			rate(0.5),
		},
		size: func(p map[string]float64) (float64, float64) { return p["requests"], p["length"] + 1.5*p["input"] },
		run:  func(b *builder, p map[string]float64) { generateShared(b, p, p["documents"], p["length"]) },
	},
	{
		name: "bursts", about: "crowds of unrelated requests, with quiet between them",
		parameters: []parameter{
			whole("bursts", 3, 1), whole("size", 100, 1), whole("input", 1000, 1), whole("output", 200, 1),
			{name: "every", value: 30}, {name: "spread", value: 1},
		},
		size: func(p map[string]float64) (float64, float64) { return p["bursts"] * p["size"], 0 },
		run:  generateBursts,
	},
}

func whole(name string, value, least float64) parameter {
	return parameter{name: name, value: value, least: least, whole: true}
}

func rate(value float64) parameter { return parameter{name: "rate", value: value, least: 1e-6} }

func generateChat(b *builder, p map[string]float64) {
	system, start := b.share(int(p["system"])), 0.0
	for session := range int(p["sessions"]) {
		said, now := system, start
		var after *After
		for turn := range int(p["turns"]) {
			question, answer := b.around(p["input"]), b.around(p["output"])
			r := Request{Arrival: now, InputLength: said.tokens() + question, OutputLength: answer, Session: strconv.Itoa(session), Turn: turn + 1, After: after}
			said = b.extend(said, question+answer)
			b.add(r, said)
			after = &After{Rows: []int{len(b.w.Requests) - 1}, Think: b.gap(p["think"])}
			now += float64(float64(answer)*secondsPerToken) + after.Think // the conversion forbids a fused multiply-add
		}
		start += b.gap(1 / p["rate"])
	}
}

// generateShared starts each request with one of several texts, drawn evenly.
func generateShared(b *builder, p map[string]float64, texts, length float64) {
	made, now := map[int]text{}, 0.0
	for range int(p["requests"]) {
		k := int(b.uniform() * texts)
		if _, ok := made[k]; !ok {
			made[k] = b.share(int(length))
		}
		prompt := b.extend(made[k], b.around(p["input"]))
		b.add(Request{Arrival: now, InputLength: prompt.tokens(), OutputLength: b.around(p["output"])}, prompt)
		now += b.gap(1 / p["rate"])
	}
}

func generateBursts(b *builder, p map[string]float64) {
	for burst := range int(p["bursts"]) {
		for range int(p["size"]) {
			at := float64(float64(burst)*p["every"]) + float64(b.uniform()*p["spread"])
			b.add(Request{Arrival: at, InputLength: b.around(p["input"]), OutputLength: b.around(p["output"])}, text{})
		}
	}
}
