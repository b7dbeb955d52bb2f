package event

// A keyframe's lists are written by hand, because encoding/json would check the text of each again, which takes longer
// than making it.

func (k *Keyframe) appendJSON(dst []byte) (_ []byte, err error) {
	dst = boolField(append(dst, '{'), `"sync":`, k.Sync)
	request := func(r *RequestState, dst []byte) []byte {
		if err == nil {
			dst, err = r.appendJSON(dst)
		}
		return dst
	}
	dst = listField(dst, `"running":`, k.Running, request)
	dst = listField(dst, `"waiting":`, k.Waiting, request)
	if dst = listField(dst, `"aside":`, k.Aside, request); err != nil {
		return dst, err
	}
	dst = blocksField(dst, `"free":`, k.Free)
	dst = idsField(dst, `"free_ids":`, k.FreeIDs)
	dst = blocksField(dst, `"held":`, k.Held)
	dst = listField(dst, `"blocks":`, k.Blocks, (*BlockState).appendTo)
	tail, err := appendValue(nil, &Keyframe{Steps: k.Steps, Totals: k.Totals, Paused: k.Paused})
	if err != nil {
		return dst, err
	}
	return closeWith(append(dst, tail[1:len(tail)-1]...), '}'), nil
}
