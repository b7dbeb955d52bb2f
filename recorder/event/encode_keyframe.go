package event

// A keyframe's lists are written by hand, because encoding/json would check the text of each again, which takes longer
// than making it.

func (k *Keyframe) appendJSON(dst []byte) (_ []byte, err error) {
	dst = boolField(append(dst, '{'), `"sync":`, k.Sync)
	request := untilError(&err, (*RequestState).appendJSON)
	dst = listField(dst, `"running":`, k.Running, request)
	dst = listField(dst, `"waiting":`, k.Waiting, request)
	dst = listField(dst, `"aside":`, k.Aside, request)
	dst = blocksField(dst, `"free":`, k.Free)
	dst = idsField(dst, `"free_ids":`, k.FreeIDs)
	dst = blocksField(dst, `"held":`, k.Held)
	dst = listField(dst, `"blocks":`, k.Blocks, (*BlockState).appendTo)
	dst = listField(dst, `"steps":`, k.Steps, untilError(&err, (*StepState).appendJSON))
	if err == nil && k.Totals != nil {
		dst, err = valueField(dst, `"totals":`, k.Totals)
	}
	return closeWith(stringField(dst, `"paused":`, string(k.Paused)), '}'), err
}

// untilError lets listField take a write that may fail. It leaves the first error in err.
func untilError[T any](err *error, write func(*T, []byte) ([]byte, error)) func(*T, []byte) []byte {
	return func(item *T, dst []byte) []byte {
		if *err == nil {
			dst, *err = write(item, dst)
		}
		return dst
	}
}

func (s *StepState) appendJSON(dst []byte) (_ []byte, err error) {
	dst = append(appendInt(&s.Step, append(dst, `{"step":`...)), ',')
	if dst, err = secondsField(dst, `"start":`, s.Start); err == nil && s.End != 0 {
		dst, err = secondsField(dst, `"end":`, s.End)
	}
	dst = boolField(dst, `"done":`, s.Done)
	dst = listField(dst, `"grants":`, s.Grants, (*Grant).appendTo)
	dst = stopField(dst, s.Stop)
	if err == nil && s.Report != nil {
		dst, err = valueField(dst, `"report":`, s.Report)
	}
	return closeWith(dst, '}'), err
}
