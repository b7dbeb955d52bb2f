package event

// Every keyframe repeats the live requests, so they are written by hand. Their rare fields are left to encoding/json.

func (r *Request) appendJSON(dst []byte) ([]byte, error) {
	dst, err := r.appendFields(append(dst, '{'))
	return closeWith(dst, '}'), err
}

// appendFields writes each field and a comma.
func (r *Request) appendFields(dst []byte) (_ []byte, err error) {
	dst = append(appendInt(&r.Req, append(dst, `"req":`...)), ',')
	dst = stringField(dst, `"id":`, r.ID)
	dst = stringField(dst, `"trace_id":`, r.TraceID)
	if r.Arrival != nil {
		if dst, err = secondsField(dst, `"arrival":`, *r.Arrival); err != nil {
			return dst, err
		}
	}
	dst = append(appendInt(&r.PromptLen, append(dst, `"prompt_len":`...)), ',')
	dst = intField(dst, `"max_tokens":`, r.MaxTokens)
	dst = intField(dst, `"priority":`, r.Priority)
	dst = idsField(dst, `"ids":`, r.IDs)
	if r.Sketch != nil {
		dst = append(r.Sketch.appendJSON(append(dst, `"sketch":`...)), ',')
	}
	if r.Half != nil {
		dst, _ = valueField(dst, `"half":`, r.Half) // it has no float, and so always encodes
	}
	dst = intField(dst, `"passes":`, r.Passes)
	dst = boolField(dst, `"no_lookup":`, r.NoLookup)
	dst = boolField(dst, `"unseen":`, r.Unseen)
	dst = stringField(dst, `"prompt":`, r.Prompt)
	dst = listField(dst, `"pieces":`, r.Pieces, func(s *string, dst []byte) []byte { return appendString(dst, *s) })
	if r.SeqID != nil {
		dst = append(appendInt(r.SeqID, append(dst, `"seq_id":`...)), ',')
	}
	if r.Cause != nil {
		return valueField(dst, `"cause":`, r.Cause)
	}
	return dst, nil
}

func (k *Sketch) appendJSON(dst []byte) []byte {
	dst = append(appendInt(&k.Width, append(dst, `{"width":`...)), ',')
	dst = listField(dst, `"at":`, k.At, func(at *int32, dst []byte) []byte { return appendNumber(dst, int64(*at)) })
	dst = idsField(dst, `"serials":`, k.Serials)
	dst = intField(dst, `"salt":`, k.Salt)
	dst = intField(dst, `"lora":`, k.LoRA)
	return closeWith(stringField(dst, `"lora_name":`, k.LoRAName), '}')
}

func (r *RequestState) appendJSON(dst []byte) (_ []byte, err error) {
	if dst, err = r.appendFields(append(dst, '{')); err != nil {
		return dst, err
	}
	if dst, err = secondsField(dst, `"queued":`, r.Queued); err != nil {
		return dst, err
	}
	dst = intField(dst, `"computed":`, r.Computed)
	dst = intField(dst, `"generated":`, r.Generated)
	dst = intField(dst, `"cached":`, r.Cached)
	dst = intField(dst, `"loaded":`, r.Loaded)
	dst = intField(dst, `"admissions":`, r.Admissions)
	dst = intField(dst, `"preemptions":`, r.Preemptions)
	dst = stringField(dst, `"blocked":`, r.Blocked)
	dst = stringField(dst, `"status":`, r.Status)
	dst = listField(dst, `"block_tables":`, r.Tables, (*Blocks).appendJSON)
	return closeWith(listField(dst, `"table_ids":`, r.TableIDs, (*IDs).appendJSON), '}'), nil
}
