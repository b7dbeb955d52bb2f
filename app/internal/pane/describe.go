package pane

import (
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/view"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/state"
)

// describe words the tip of a target, which may be nil.
func describe(c *Context, target *paint.Target) Tip {
	switch st := c.Recording.State(); {
	case target == nil || target.Block >= len(st.Pool.Refs):
		return Tip{}
	case target.Block != view.None:
		return Tip{Text: describeBlock(st, target.Block)}
	}
	return Tip{Text: target.Label}
}

func describeBlock(st *state.State, b int) string {
	const mostNames = 4
	var names []string
	for i, r := range paint.Owners(st, int32(b)) {
		if i == mostNames {
			names = append(names, "…")
			break
		}
		names = append(names, paint.Name(r))
	}
	return strings.TrimSpace("Block " + strconv.Itoa(b) + "\n" + BlockState(&st.Pool, b) + "\n" + strings.Join(names, ", "))
}

// BlockState names the state of a block that is in the pool.
func BlockState(pool *state.Pool, b int) string {
	hashed := ""
	if pool.IDs[b] != 0 {
		hashed = ", hashed"
	}
	switch refs := int(pool.Refs[b]); {
	case int32(b) == pool.Null:
		return "the null block: a placeholder that is never handed out"
	case refs > 1:
		return "shared by " + words.Count(refs) + hashed
	case refs == 1:
		return "in use" + hashed
	case hashed != "":
		return "cached, idle: free, but it can still give a hit"
	}
	return "empty"
}
