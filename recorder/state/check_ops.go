package state

import "github.com/kvreel/kvreel/recorder/event"

// checkOp judges an op against the state just before it, and keeps the count of references that tables name.
func (c *Checker) checkOp(op *event.Op, r *Request, blocks []int32) {
	switch op.Kind {
	case event.OpAlloc:
		c.checkAlloc(blocks)
		c.name(blocks, 1, false)
	case event.OpHit:
		c.checkHit(op, r, blocks)
		c.name(blocks, 1, false)
	case event.OpHash:
		c.checkHash(op, r, blocks)
	case event.OpRelease:
		c.checkRelease(op, r, blocks)
	case event.OpTable:
		c.name(r.Tables[op.Group][op.At:op.At+op.Count], -1, true)
		c.name(blocks, 1, true)
	case event.OpFinish:
		for _, table := range r.Tables {
			c.name(table, -1, true)
		}
	case event.OpAdmit:
		if r.Running {
			c.fault("order", "%s is admitted but is already running", r.Name())
		}
		if op.Tokens+op.Loaded > r.NumTokens() {
			c.fault("hit", "%s hits %d tokens but has only %d", r.Name(), op.Tokens+op.Loaded, r.NumTokens())
		}
	case event.OpPreempt:
		if !r.Running {
			c.fault("not_running", "%s is preempted but is not running", r.Name())
		}
	}
}

// name adjusts the count of table entries. alone says that the op does not move the ref counts with it.
func (c *Checker) name(blocks []int32, by int32, alone bool) {
	for _, b := range blocks {
		c.named[b] += by
	}
	if alone {
		c.touched = append(c.touched, blocks...)
	}
}

func (c *Checker) checkAlloc(blocks []int32) {
	pool := &c.State.Pool
	head, ordered := pool.next[pool.sentinel()], c.State.Header.Engine == "vllm"
	for _, b := range blocks {
		switch {
		case b == pool.Null:
		case pool.Refs[b] != 0:
			c.fault("alloc_in_use", "block %d is allocated while its ref count is %d", b, pool.Refs[b])
			ordered = false
		case ordered && b != head:
			c.fault("free_queue", "block %d is allocated, but the head of the free queue is block %d", b, head)
			ordered = false
		case ordered:
			head = pool.next[head]
		}
	}
}

func (c *Checker) checkHit(op *event.Op, r *Request, blocks []int32) {
	h, pool := c.State.Header, &c.State.Pool
	// An engine may pin a block, or share one of another kind, without a lookup.
	if r == nil || h.Groups[op.Group].Kind != event.FullAttention || h.Groups[op.Group].BlockSize != h.Settings.BlockSize {
		return
	}
	at := len(r.Tables[op.Group])
	for i, want := range event.IDs(nil).AppendRange(r.IDs, at, at+len(blocks)).All() {
		if b := blocks[i]; b != pool.Null && pool.IDs[b] != want && pool.IDs[b] > 0 {
			c.fault("hit", "%s hits block %d, which holds identity %d and not its own %d", r.Name(), b, pool.IDs[b], want)
		}
	}
	for _, b := range blocks {
		if b != pool.Null && pool.IDs[b] == 0 {
			c.fault("hit", "%s hits block %d, which is not in the prefix cache", r.Name(), b)
		}
	}
}

func (c *Checker) checkHash(op *event.Op, r *Request, blocks []int32) {
	if len(op.Blocks) > 0 || len(blocks) == 0 {
		return
	}
	group := c.State.Header.Groups[op.Group]
	if held := r.NumTokens() - (op.At+len(blocks)-1)*group.BlockSize; held < group.BlockSize {
		c.partialBlock(blocks[len(blocks)-1], held, group.BlockSize)
	}
}

func (c *Checker) partialBlock(b int32, tokens, size int) {
	c.fault("partial_block_hashed", "block %d is hashed but holds at most %d of %d tokens", b, max(tokens, 0), size)
}

func (c *Checker) checkRelease(op *event.Op, r *Request, blocks []int32) {
	if len(op.Blocks) == 0 {
		c.name(blocks, -1, false)
		return
	}
	c.touched = append(c.touched, blocks...)
	if r != nil {
		return // an OpTable in the same event must take them out of its table
	}
	dropped := map[int32]int32{}
	for _, b := range blocks {
		if dropped[b]++; dropped[b] <= c.State.held[b] {
			c.named[b]--
		}
	}
}
