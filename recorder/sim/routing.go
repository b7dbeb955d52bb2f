package sim

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/sim/internal/route"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Routings lists the policies that Config.Routing may name.
func Routings() []string { return route.Names() }

// policyOf gives the policy that each of the router's settings belongs to.
var policyOf = map[string]string{
	"cache_threshold": route.CacheAware, "balance_abs_threshold": route.CacheAware, "balance_rel_threshold": route.CacheAware,
	"max_tree_size": route.CacheAware, "eviction_interval_secs": route.CacheAware, "api_server_count": route.DataParallel,
}

// policyName returns the policy that is run. One engine needs none that keeps track of anything.
func (c *Config) policyName() string {
	if c.Replicas <= 1 {
		return route.RoundRobin
	}
	return c.Routing
}

// chooseRouting keeps a run's routes as long as it has all its replicas, and then the policy that made them, if known.
func (c *Config) chooseRouting(w *workload.Workload, o Options) error {
	switch h := w.Header; {
	case c.Routing != "":
		c.Routing = strings.ReplaceAll(c.Routing, "-", "_")
	case c.Replicas > 1 && c.Replicas == len(w.Replicas):
		c.Routing = route.Recorded
	case h != nil && h.Replica != nil && h.Replica.Routing != route.Recorded && slices.Contains(Routings(), h.Replica.Routing):
		c.Routing = h.Replica.Routing
	default:
		c.Routing = route.RoundRobin
	}
	if err := c.checkRouting(w); err != nil {
		return err
	}
	c.noteRouting(w, o)
	return nil
}

func (c *Config) checkRouting(w *workload.Workload) error {
	switch policy := c.policyName(); {
	case route.Unsupported(c.Routing):
		return fmt.Errorf("vllm-router's policy %s %w: use one of %s", c.Routing, ErrUnsupported, strings.Join(Routings(), ", "))
	case policy == route.Recorded && len(w.Replicas) == 0:
		return errors.New("routing is recorded, but the workload is not a run of several engines: name another policy")
	case policy == route.Recorded && len(w.Replicas) != c.Replicas:
		return fmt.Errorf("the recorded routes lead to %d replicas, and not to %d: name another policy", len(w.Replicas), c.Replicas)
	case policy == route.DataParallel && !c.release.AtLeast(release.V(27, 0)):
		return fmt.Errorf("the data-parallel balancer of vLLM %s, whose rules changed in 0.27, %w: give --rules 0.27 or later", c.release, ErrUnsupported)
	}
	if _, err := route.New(c.Routing, 1, route.Defaults); err != nil {
		return err
	}
	if err := c.router.Validate(); err != nil {
		return err
	}
	return w.Refusal(c.Routing != route.Recorded || c.Replicas != len(w.Replicas))
}

// noteRouting says what the policy has to assume, and names what was asked of a router that there is not.
func (c *Config) noteRouting(w *workload.Workload, o Options) {
	asked := map[string]bool{}
	for name := range o.Values {
		asked[canonical(name)] = true
	}
	if asked["routing"] && !asked["replicas"] && c.Replicas == 1 {
		c.notef("--routing does nothing without --replicas")
	}
	for _, name := range slices.Sorted(maps.Keys(policyOf)) {
		if asked[name] && c.Routing != policyOf[name] {
			c.notef("--%s applies only to --routing %s", strings.ReplaceAll(name, "_", "-"), policyOf[name])
		}
	}
	named := func(r workload.Request) bool { return r.Session != "" }
	if c.policyName() == route.ConsistentHash && !slices.ContainsFunc(w.Requests, named) {
		c.notef("%s", workload.InferredSessions)
	}
}

// recordRouter adds to a header's other settings those of the policy that are not its defaults.
func (c *Config) recordRouter(other map[string]any) {
	usual := (&Config{router: route.Defaults}).settings()
	for i, s := range c.settings() {
		if policyOf[s.Name] == c.Routing && s.value() != usual[i].value() {
			other[s.Name] = s.value()
		}
	}
}

// value returns a numeric setting's value.
func (s Setting) value() any {
	if n, whole := s.field.(*int); whole {
		return *n
	}
	return *s.field.(*float64)
}
