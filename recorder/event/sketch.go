package event

// MaxSamples is the most samples that one Sketch may hold.
const MaxSamples = 256

// Sketch names a few samples of a prompt's content. An identity covers all the tokens before its block, so it cannot
// show that two prompts go on alike after they have parted; a sketch can.
type Sketch struct {
	Width int     `json:"width"`        // the tokens in each sample
	At    []int32 `json:"at,omitempty"` // the first token of each sample, in rising order
	// Serials numbers each sample's tokens. Equal numbers mean equal tokens, at any place in any prompt of the file.
	Serials IDs `json:"serials,omitempty"`
	// Salt and LoRA number the request's cache_salt and adapter, which keep equal prompts apart in the cache. Zero is none.
	Salt int `json:"salt,omitempty"`
	LoRA int `json:"lora,omitempty"`
	// LoRAName is the name under which the engine serves that adapter, if the recording has it.
	LoRAName string `json:"lora_name,omitempty"`
}

// sketch reads a Sketch into memory of its own, because the state keeps it for as long as its request lives.
func (d *Decoder) sketch() *Sketch {
	s, k := &d.s, new(Sketch)
	for ok := s.Object(); ok; ok = s.NextField() {
		if s.Null() {
			continue
		}
		switch string(s.Key()) {
		case "width":
			k.Width = s.Int()
		case "at":
			k.At = list(s, MaxSamples, d.samplePlace)
		case "serials":
			k.Serials = scanIDs(s, nil)
		case "salt":
			k.Salt = s.Int()
		case "lora":
			k.LoRA = s.Int()
		case "lora_name":
			k.LoRAName = s.String()
		default:
			s.Skip()
		}
	}
	return k
}

func (d *Decoder) samplePlace() int32 {
	at := d.s.Int()
	if at < 0 || at > MaxTokens {
		d.s.Failf("a sample at token %d: it must be from 0 to %d", at, MaxTokens)
	}
	return int32(at)
}
