package event

// A browser writes a patch for every line of a snapshot-form file as it reads it, so these too are written by hand.

func (p *Patch) appendJSON(dst []byte) (_ []byte, err error) {
	dst = listField(append(dst, '{'), `"blocks":`, p.Blocks, (*BlockState).appendTo)
	dst = listField(dst, `"requests":`, p.Requests, (*RequestPatch).appendTo)
	dst = listField(dst, `"running":`, p.Running, appendInt)
	dst = listField(dst, `"waiting":`, p.Waiting, appendInt)
	dst = listField(dst, `"gone":`, p.Gone, appendInt)
	if p.Pool != nil {
		if dst, err = valueField(dst, `"pool":`, p.Pool); err != nil {
			return dst, err
		}
	}
	if r := p.Report; r != nil {
		figures := Report{DurationMS: r.DurationMS, Tokens: r.Tokens, Seqs: r.Seqs, PrefillSeqs: r.PrefillSeqs, DecodeSeqs: r.DecodeSeqs}
		if dst, err = appendValue(append(dst, `"report":`...), &figures); err != nil {
			return dst, err
		}
		dst[len(dst)-1] = ',' // the lists follow inside the same object
		dst = listField(dst, `"deltas":`, r.Deltas, (*Delta).appendTo)
		dst = listField(dst, `"admitted":`, r.Admitted, appendInt)
		dst = listField(dst, `"finished":`, r.Finished, appendInt)
		dst = closeWith(listField(dst, `"preempted":`, r.Preempted, appendInt), '}')
	}
	return closeWith(dst, '}'), nil
}

func appendInt(n *int, dst []byte) []byte { return appendNumber(dst, int64(*n)) }

func (b *BlockState) appendTo(dst []byte) []byte { return b.appendJSON(dst) }

func (r *RequestPatch) appendTo(dst []byte) []byte {
	dst = append(appendInt(&r.Req, append(dst, `{"req":`...)), ',')
	dst = stringField(dst, `"status":`, r.Status)
	dst = intField(dst, `"prompt_len":`, r.PromptLen)
	dst = intField(dst, `"generated":`, r.Generated)
	dst = intField(dst, `"computed":`, r.Computed)
	dst = intField(dst, `"cached":`, r.Cached)
	dst = intField(dst, `"keep":`, r.Keep)
	return closeWith(blocksField(dst, `"blocks":`, r.Blocks), '}')
}

func (d *Delta) appendTo(dst []byte) []byte {
	dst = append(appendInt(&d.Req, append(dst, `{"req":`...)), ',')
	dst = stringField(dst, `"text":`, d.Text)
	dst = boolField(dst, `"finished":`, d.Finished)
	return closeWith(stringField(dst, `"reason":`, d.Reason), '}')
}
