package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

const offloadingConnector = "OffloadingConnector"

// reconcileOffload lets a size that is asked for replace the workload's CPU tier, and keeps the tier's bytes when its
// chunks change in size.
func reconcileOffload(carried, asked values) {
	if carried.text("kv_connector") != offloadingConnector && carried.text("kv_offload_chunks") == "" {
		return
	}
	resized := slices.ContainsFunc([]string{"model", "block_size", "kv_cache_dtype", "tensor_parallel_size"}, func(name string) bool {
		return asked.text(name) != "" && asked.text(name) != carried.text(name)
	})
	if asked.text("kv_offloading_size") != "" || resized && carried.text("kv_offloading_size") != "" {
		delete(carried, "kv_offload_chunks")
		delete(carried, "kv_connector")
	}
}

func (c *Config) offloads(v values) bool {
	return c.offloadGiB > 0 || v.number("kv_offload_chunks") > 0
}

// sizeCPUTier works out how many chunks --kv-offloading-size holds, and how long one takes to copy.
func (c *Config) sizeCPUTier(v values) error {
	switch connector := v.text("kv_connector"); {
	case !(c.offloadGiB >= 0 && c.offloadGiB <= 1e6):
		return fmt.Errorf("kv_offloading_size is %g: it must be from 0 to 1000000 GiB", c.offloadGiB)
	case fleet.Splits(connector, nil):
		return fmt.Errorf("%s (kv_connector is %.60s) %w", fleet.Split, connector, ErrUnsupported)
	case connector != "" && connector != offloadingConnector:
		return fmt.Errorf("a KV connector (kv_connector is %.60s) %w", connector, ErrUnsupported)
	case connector != "" && !c.offloads(v):
		return fmt.Errorf("a KV connector (%s) whose size was not recorded, nor given with --kv-offloading-size, %w", connector, ErrUnsupported)
	case !c.offloads(v):
		return nil
	}
	var bytes int64
	copies := int64(c.Profile.TensorParallelSize)
	if c.Layout != nil {
		if bytes = c.Layout.BlockBytes; c.Layout.Replicated {
			copies = 1
		}
	}
	if c.OffloadChunks = v.number("kv_offload_chunks"); c.OffloadChunks == 0 {
		if bytes == 0 {
			return errors.New("kv_offloading_size needs the bytes of a block, which this workload does not say (kv_block_bytes): " +
				"record it again with this kvreel's tap, or name the model with --model")
		}
		const page = 4096
		if c.OffloadChunks = int(int64(c.offloadGiB*(1<<30)) / (copies * ((bytes + page - 1) / page * page))); c.OffloadChunks == 0 {
			return fmt.Errorf("kv_offloading_size of %g GiB holds no block of %d bytes: raise it", c.offloadGiB, copies*bytes)
		}
	}
	switch {
	case c.Stepped:
	case bytes == 0:
		c.notef("the bytes of a block are unknown, so copies to and from the CPU tier are taken to need no time")
	case c.hostGBs == 0:
		c.notef("the link to CPU memory is assumed to carry %g GB/s each way for each GPU, one copy at a time and without slowing the steps, "+
			"and a block to take %s bytes on each; --kv-offload-bandwidth gives another speed", hostBandwidth(c.Profile.GPU.Name), digits.Count(int(bytes)))
	}
	if c.hostGBs = cmp.Or(c.hostGBs, hostBandwidth(c.Profile.GPU.Name)); !(c.hostGBs >= 0.01 && c.hostGBs <= 1e6) {
		return fmt.Errorf("kv_offload_bandwidth is %g: it must be from 0.01 to 1000000 GB/s", c.hostGBs)
	}
	c.chunkSeconds, c.transferSteps = float64(bytes)/(c.hostGBs*1e9), v.number("kv_transfer_steps")
	return nil
}

// hostBandwidth returns the GB/s between a GPU and CPU memory, each way: four fifths of PCIe 4 or 5 with 16 lanes.
func hostBandwidth(gpu string) float64 {
	if slices.Contains([]string{"a10g", "a100-40gb", "a100", "l4", "l40s", "rtx3090", "rtx4090"}, gpu) {
		return 25
	}
	return 50
}

// pollSeconds is how long vLLM sleeps after a step with no tokens, while it waits for a transfer.
const pollSeconds = 1e-3

// link times the transfers between the pool and the CPU tier. Each direction carries one at a time, beside the steps.
type link struct {
	loadsEnd, storesEnd float64
	underWay            []transferEnd
}

type transferEnd struct {
	job int
	at  float64 // seconds, or in a scenario the step that reports it
}

// start takes the transfers of a step. Loads begin with it, and stores once it has computed what they copy.
func (l *link) start(c *Config, o *event.Offload, step flight) {
	for i := range o.Started {
		t, end := &o.Started[i], &l.storesEnd
		from := step.end
		if t.Load {
			from, end = step.start, &l.loadsEnd
		}
		*end = max(*end, from) + float64(c.chunkSeconds*float64(t.Len()))
		at := math.Nextafter(*end, math.Inf(1)) // no step reports its own stores
		if c.Stepped {
			at = float64(step.step + c.transferSteps)
		}
		l.underWay = append(l.underWay, transferEnd{t.Job, at})
	}
}

// ended returns the transfers that a step's output reports: those up to its own last that have ended by then.
func (l *link) ended(c *Config, step flight) (jobs []int) {
	if len(l.underWay) == 0 {
		return nil
	}
	clock := step.end
	if c.Stepped {
		clock = float64(step.step)
	}
	l.underWay = slices.DeleteFunc(l.underWay, func(t transferEnd) bool {
		if t.at <= clock {
			jobs = append(jobs, t.job)
		}
		return t.at <= clock
	})
	return jobs
}
