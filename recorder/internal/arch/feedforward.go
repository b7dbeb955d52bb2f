package arch

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// What checkpoints call a layer's feed-forward block.
var feedForwardModules = []string{"mlp", "block_sparse_moe", "feed_forward", "mixer", "moe"}

// feedForward reads this layer's MLP, its experts, or both.
func (r *reader) feedForward() {
	r.Shape.Sublayers++
	routed := r.routed()
	if routed {
		r.experts()
	}
	if routed && r.family != "gemma4" {
		return
	}
	width := r.need("intermediate_size_mlp", "dense_intermediate_size", "intermediate_size")
	if r.family == "granitemoehybrid" {
		width = r.numberOr(width, "shared_intermediate_size")
	}
	if r.borrowsKV() && r.flag("use_double_wide_mlp") {
		width *= 2
	}
	r.mlp(width)
}

// routed reports whether this layer has experts.
func (r *reader) routed() bool {
	layer := any(float64(r.layer))
	_, listed := r.values["moe_layer_freq"].([]any)
	numbers, enumerated := r.values["moe_layers_enum"].(string)
	switch {
	case r.Experts == 0 || r.family == "gemma4" && !r.flag("enable_moe_block"):
		return false
	case r.has("mlp_layer_types"):
		return r.at(r.layer, "mlp_layer_types") != "dense"
	case listed:
		return r.at(r.layer, "moe_layer_freq") != "0"
	case enumerated:
		return slices.Contains(strings.Split(strings.ReplaceAll(numbers, " ", ""), ","), strconv.Itoa(r.layer))
	}
	return r.layer >= r.number("first_k_dense_replace", "num_dense_layers") && r.layer%max(r.number("moe_layer_freq"), 1) == 0 &&
		(r.layer+1)%max(r.number("interleave_moe_layer_step", "decoder_sparse_step"), 1) == 0 &&
		!slices.Contains(r.list("mlp_only_layers"), layer)
}

// ungated are the families whose MLPs have two matrices, and not three.
var ungated = []string{"nemotron", "nemotron_h", "phi", "starcoder2", "gpt_neox", "arcee", "apertus"}

// projections counts the matrices of one or more MLPs.
func (r *reader) projections(part *Part, each int64, modules []string) {
	if !slices.Contains(ungated, r.family) {
		r.matrix(part, each, modules, "gate_proj", "w1")
	}
	r.matrix(part, each, modules, "up_proj", "w3")
	r.matrix(part, each, modules, "down_proj", "w2")
}

func (r *reader) mlp(width int) {
	r.projections(&r.Shape.MLP, size(r.Hidden, width), []string{"mlp", "feed_forward", "mixer"})
}

func (r *reader) experts() {
	r.Shape.ExpertLayers++
	r.count(&r.Shape.MLP, size(r.Hidden, r.Experts), unquantized) // the router

	// The first expert stands for them all.
	routed, shared := []string{"experts.0"}, []string{"share_expert"}
	if r.family == "granitemoehybrid" { // elsewhere, a pattern for the dense MLP would match this
		shared = []string{"shared_mlp"}
	}
	for _, module := range feedForwardModules {
		if module != "mlp" || r.family != "gemma4" { // whose mlp is beside its experts
			routed = append(routed, module+".experts.0")
			shared = append(shared, module+".shared_experts", module+".shared_expert")
		}
	}
	latent := r.number("moe_latent_size", "routed_expert_hidden_size")
	r.matrix(&r.Shape.MLP, size(2, r.Hidden, latent), feedForwardModules, "fc1_latent_proj", "routed_expert_down_proj")
	r.projections(&r.Shape.Experts, size(r.Experts, cmp.Or(latent, r.Hidden), r.Intermediate), routed)

	count := r.number("n_shared_experts", "num_shared_experts")
	if r.family == "llama4" {
		count = 1
	}
	width := r.number("shared_expert_intermediate_size", "moe_shared_expert_intermediate_size", "shared_intermediate_size", "share_expert_dim")
	r.projections(&r.Shape.SharedExperts, size(r.Hidden, cmp.Or(width, count*r.Intermediate)), shared)
}
