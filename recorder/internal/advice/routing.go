package advice

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

// This file has the options that only a run has: vllm-router's policy, and the number of replicas.

const (
	routingSetting  = "routing"
	replicasSetting = "replicas"
)

// Policies, by vllm-router's names.
const (
	cacheAware     = "cache_aware"
	consistentHash = "consistent_hash"
	powerOfTwo     = "power_of_two"
	roundRobin     = "round_robin"
)

// Thresholds of cache_aware, by vllm-router's names.
const (
	balanceSetting = "balance_abs_threshold"
	matchSetting   = "cache_threshold"
)

// cache_aware asks the servers for the tokens of each prompt. The simulator has no such step, so this is no option of a trial.
const (
	scaleOutFlag   = "--enable-scale-out"
	scaleOutCaveat = "--enable-scale-out lets the router ask for a prompt's tokens; without it, cache_aware may route text and chats by load alone."
)

func (o option) isForRouter() bool {
	return slices.Contains([]string{routingSetting, balanceSetting, matchSetting}, o.setting)
}

func isAboutRouting(f analysis.Finding) bool {
	return slices.Contains([]string{analysis.ScatteredRouting, analysis.HotReplica, analysis.DuplicatePrefix}, f.Kind)
}

// isOverload reports whether a finding is of an engine that had more to do than it could.
func isOverload(f analysis.Finding) bool {
	return slices.Contains([]string{analysis.SeatBound, analysis.BudgetBound, analysis.PoolBound, analysis.PreemptionStorm}, f.Kind)
}

func policy(name string) option {
	o := option{setting: routingSetting, value: name, flag: "--policy " + name}
	if name == consistentHash {
		o.caveat = "Clients must send a session key, such as the X-Session-ID header, with every turn. " +
			"The recording has none, so sessions were inferred from prompts that extend earlier ones. " +
			"Which sessions share a replica depends on the servers' URLs, so the shares will differ."
	}
	return o
}

func (c change) needsSessionKeys() bool { return c.settings()[routingSetting] == consistentHash }

// Condition says what the prediction needs besides its flags, or is "".
func (p *Prediction) Condition() string {
	if p.Settings[routingSetting] == consistentHash {
		return "Clients must send a session key with every turn."
	}
	return ""
}

// cacheAwareWith changes a threshold. By default, prompts that begin alike all go to one replica until it is 64 requests ahead.
func cacheAwareWith(setting, value string) option {
	o := policy(cacheAware)
	o.with = []option{{setting: setting, value: value, flag: flagFor(setting, value)}}
	return o
}

// knownPolicy returns the policy that made the run's routes. Only a simulated run says.
func (e *engine) knownPolicy() string {
	if r := e.header.Replica; r != nil && r.Routing != e.Routing {
		return r.Routing
	}
	return ""
}

// policies leaves out the one that the run is known to have already.
func (e *engine) policies(options ...option) []option {
	return slices.DeleteFunc(options, func(o option) bool { return e.Replicas < 2 || (o.value == e.knownPolicy() && o.with == nil) })
}

// stickyPolicies send a prefix to the replica that had it before.
func (e *engine) stickyPolicies(*analysis.Finding) []option {
	return e.policies(policy(cacheAware), cacheAwareWith(balanceSetting, "8"), cacheAwareWith(balanceSetting, "2"),
		cacheAwareWith(matchSetting, "0.5"), policy(consistentHash))
}

// evenPolicies spread the load, and some of them keep the hits too.
func (e *engine) evenPolicies(*analysis.Finding) []option {
	return e.policies(cacheAwareWith(balanceSetting, "8"), policy(powerOfTwo), cacheAwareWith(balanceSetting, "2"),
		policy(roundRobin), cacheAwareWith(matchSetting, "0.8"), policy(consistentHash))
}

// optionsFor returns a finding's own options. In a run, other routing may relieve an engine at no price, so that comes
// first, and more replicas come last.
func (s *search) optionsFor(f *Finding) []option {
	own := remedyFor(f.Kind).options(s.engine, &f.Finding)
	if s.engine.Replicas < 2 || s.reroutingRefusal != nil {
		return own
	}
	var rerouted, more []option
	if f.Kind == analysis.CacheThrash {
		rerouted = s.engine.stickyPolicies(nil)
	}
	for _, other := range s.findings {
		if isOverload(f.Finding) && isAboutRouting(other) {
			rerouted = append(rerouted, remedyFor(other.Kind).options(s.engine, &other)...)
		}
	}
	rerouted = slices.DeleteFunc(rerouted, func(o option) bool { return !o.isForRouter() })
	if s.overloaded && (isOverload(f.Finding) || f.Kind == analysis.HotReplica) {
		more = s.moreReplicas()
	}
	return firstsFirst(rerouted, own, more)
}

// moreReplicas needs a policy, since recorded routes lead to no new replica. It keeps one that is advised or known.
func (s *search) moreReplicas() (options []option) {
	withs := [][]option{append([]option{policy(cacheAware)}, cacheAwareWith(balanceSetting, "8").with...), {policy(powerOfTwo)}}
	if all, _ := s.engine.startable(s.offered...); slices.ContainsFunc(all, option.isForRouter) {
		withs = [][]option{slices.DeleteFunc(all, func(o option) bool { return !o.isForRouter() })}
	} else if s.engine.knownPolicy() != "" {
		withs = [][]option{nil}
	}
	now := s.engine.Replicas
	for _, n := range slices.Compact([]int{min((3*now+1)/2, fleet.MaxEngines), min(2*now, fleet.MaxEngines)}) {
		for _, with := range withs {
			if n > now {
				options = append(options, option{
					setting: replicasSetting, value: strconv.Itoa(n), memory: true, with: with,
					caveat: "`kvreel sweep --replicas auto` finds the fewest that meet an SLO.",
				})
			}
		}
	}
	return options
}

// lopsided is isLopsided for a change that has been run.
func (s *search) lopsided(c change) bool { return s.isLopsided(s.predict(c)) }

// isLopsided reports whether other routing gives one replica most of the requests, and over half as many again as its
// even share.
func (s *search) isLopsided(p *Prediction) bool {
	replicas := max(p.Replicas, s.engine.Replicas)
	return p.RouterFlags != "" && float64(p.shift(figure.BusiestShare.Key).B) > max(0.5, 1.5/float64(replicas))
}

// addBalancedPolicy names a policy that helps too and spreads the load, where the one that was advised does not.
func (s *search) addBalancedPolicy(f *Finding) {
	if f.Change.Setting != routingSetting || !s.isLopsided(f.Prediction) {
		return
	}
	passing := slices.DeleteFunc(s.candidates(f), func(c candidate) bool {
		return c.setting != routingSetting || !s.passes(f, s.runs[c.alone.key()]) || s.lopsided(c.alone)
	})
	if len(passing) > 0 {
		best := passing[s.best(f, passing)]
		f.Alternative = s.predictFor(f, best.alone)
		f.addSentence(fmt.Sprintf("With the load spread, %s also helps: %s; %s.", f.Alternative.Changes(),
			f.Alternative.describe(f), describeShift(f.Alternative.shift(figure.BusiestShare.Key))))
		f.addSentence(best.caveat)
	}
}

// describeLopsided warns of what the latencies at this load do not show, or returns "".
func (s *search) describeLopsided(p *Prediction) string {
	if !s.isLopsided(p) {
		return ""
	}
	text := fmt.Sprintf("It sends %s of the requests to one replica, which at this load can take them.", p.shift(figure.BusiestShare.Key).B.Format(analysis.UnitShare))
	if p.Settings[routingSetting] == cacheAware {
		text += " The router prefers its first replica while the others are no less busy, and leaves a prefix's replica only once " +
			"that is --balance-abs-threshold requests ahead of another."
	}
	return text
}
