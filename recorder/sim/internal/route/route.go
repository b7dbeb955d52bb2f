// Package route has the policies that choose a replica for each request: those of vllm-router 0.1.17 in front of HTTP
// workers, and vLLM's own data-parallel balancer. A policy knows only what the real one does.
package route

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
)

// The policies' names.
const (
	RoundRobin     = "round_robin"
	Random         = "random"
	PowerOfTwo     = "power_of_two"
	ConsistentHash = "consistent_hash"
	CacheAware     = "cache_aware"
	DataParallel   = "vllm_dp"
	Recorded       = "recorded"
)

// Names lists the policies.
func Names() []string {
	return []string{RoundRobin, Random, PowerOfTwo, ConsistentHash, CacheAware, DataParallel, Recorded}
}

// Unsupported reports whether the name is that of one of vllm-router's other policies.
func Unsupported(name string) bool {
	return slices.Contains([]string{"kv_aware", "rendezvous_hash", "sticky_least_loaded"}, name)
}

// Request is what a router knows of a request.
type Request struct {
	Number   int     // differs among the requests in flight
	At       float64 // seconds
	Session  string  // "" if it has none
	Recorded int     // the replica that a recording sent it to
	// Prompt has a prefix-chained identity for each Unit tokens of the prompt's Tokens.
	Prompt       event.IDs
	Unit, Tokens int
}

// Policy is a router's state and rule.
type Policy interface {
	// Choose returns the rank of a request's replica. inFlight counts, by rank, the requests that were sent and have not ended.
	Choose(r Request, inFlight []int) int
}

// Listener is a Policy to which the engines report.
type Listener interface {
	Report(rank int, seconds float64, load Load)
	Ended(rank, number int)
}

// Settings tune the policies. All but the seed have the names of vllm-router's and vLLM's flags.
type Settings struct {
	Seed                 int64
	CacheThreshold       float64
	BalanceAbsThreshold  int
	BalanceRelThreshold  float64
	EvictionIntervalSecs int
	MaxTreeSize          int
	APIServerCount       int // 0 is one for each replica
}

// Defaults are those of vllm-router's command.
var Defaults = Settings{CacheThreshold: 0.3, BalanceAbsThreshold: 64, BalanceRelThreshold: 1.5, EvictionIntervalSecs: 120, MaxTreeSize: 1 << 25}

// Validate reports a setting that the real router would not start with.
func (s Settings) Validate() error {
	const mostAPIServers = 1024
	switch {
	case !(s.CacheThreshold >= 0 && s.CacheThreshold <= 1):
		return fmt.Errorf("cache_threshold is %g: it must be from 0 to 1", s.CacheThreshold)
	case s.BalanceAbsThreshold < 0:
		return fmt.Errorf("balance_abs_threshold is %d: it must be 0 or more", s.BalanceAbsThreshold)
	case !(s.BalanceRelThreshold >= 1 && s.BalanceRelThreshold <= 1e9):
		return fmt.Errorf("balance_rel_threshold is %g: it must be from 1 to 1000000000", s.BalanceRelThreshold)
	case s.EvictionIntervalSecs < 1:
		return fmt.Errorf("eviction_interval_secs is %d: it must be 1 or more", s.EvictionIntervalSecs)
	case s.MaxTreeSize < 1:
		return fmt.Errorf("max_tree_size is %d: it must be 1 or more", s.MaxTreeSize)
	case s.APIServerCount < 0 || s.APIServerCount > mostAPIServers:
		return fmt.Errorf("api_server_count is %d: it must be from 1 to %d", s.APIServerCount, mostAPIServers)
	}
	return nil
}

// New returns the policy of that name, for that many replicas.
func New(name string, replicas int, s Settings) (Policy, error) {
	switch name {
	case RoundRobin:
		return &roundRobin{}, nil
	case Random:
		return random{newDice(s.Seed)}, nil
	case PowerOfTwo:
		return powerOfTwo{newDice(s.Seed)}, nil
	case ConsistentHash:
		return newRing(replicas, s.Seed), nil
	case CacheAware:
		return &cacheAware{Settings: s, tree: newTree(replicas)}, nil
	case DataParallel:
		return newDataParallel(replicas, s), nil
	case Recorded:
		return recorded{}, nil
	}
	return nil, fmt.Errorf("routing is %.40q: it must be one of %s", name, strings.Join(Names(), ", "))
}

// dice draws from PCG, whose output Go promises not to change.
type dice struct{ source *rand.PCG }

func newDice(seed int64) dice {
	const stream = 0x726f757465 // which no workload draws from
	return dice{rand.NewPCG(uint64(seed), stream)}
}

// below returns one of the numbers from 0 to n-1.
func (d dice) below(n int) int { return int(d.source.Uint64() % uint64(n)) }
