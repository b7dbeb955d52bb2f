package arch

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// format is how a weight is stored, and the type in which it multiplies.
type format struct {
	name, math      string
	bits, scaleBits float64 // for each weight
}

var (
	unquantized = format{"bf16", "bf16", 16, 0}
	fp8         = format{"fp8", "fp8", 8, 0}
	mxfp8       = format{"mxfp8", "fp8", 8, 8.0 / 32}
	nvfp4       = format{"nvfp4", "fp4", 4, 8.0 / 16}
	mxfp4       = format{"mxfp4", "fp4", 4, 8.0 / 32}
)

func (f format) weightsOnly() format {
	f.math = unquantized.math
	return f
}

// integers have a 16-bit scale for each group. With no groups, the scales are too few to count.
func integers(bits, group int) format {
	f := format{"int" + strconv.Itoa(bits), unquantized.math, float64(bits), 0}
	if group > 0 {
		f.scaleBits = 16 / float64(group)
	}
	return f
}

// quantization says which weights have which format.
type quantization struct {
	usual   format // of a layer's matrix that no rule names
	ignored names
	rules   []rule
	kvBytes float64
}

type rule struct {
	names  names
	format format
}

// maxMatches bounds the work of trying every pattern on every layer.
const maxMatches = 200_000

func readQuantization(f fields) *quantization {
	q := &quantization{usual: unquantized, kvBytes: 2}
	if f.has("quantization") { // an hf_quant_config.json
		f = f.object("quantization")
	}
	for _, key := range []string{"ignore", "exclude_modules", "modules_to_not_convert", "ignored_layers", "llm_int8_skip_modules"} {
		q.ignored.add(f, f.list(key)...)
	}
	switch method := strings.ToLower(f.text("quant_method")); {
	case len(f.values) == 0:
	case method == "fp8" || method == "fbgemm_fp8":
		q.usual = fp8
	case method == "mxfp8":
		q.usual = mxfp8
	case method == "mxfp4":
		q.usual = mxfp4.weightsOnly()
	case method == "compressed-tensors" || method == "compressed_tensors":
		q.readGroups(f)
	case method == "bitsandbytes" || method == "" && (f.has("load_in_4bit") || f.has("load_in_8bit")):
		q.usual = bitsAndBytes(f)
	case slices.Contains([]string{"awq", "awq_marlin", "gptq", "gptq_marlin", "auto-round", "moe_wna16"}, method):
		group, _ := get[float64](f, "a number", "group_size", "q_group_size") // -1 is one for each row
		q.usual = integers(f.need("bits", "w_bit"), int(min(group, maxTokens)))
	case strings.HasPrefix(method, "modelopt") || method == "" && f.has("quant_algo"):
		q.usual = modelOpt(f, f.text("quant_algo"))
	default:
		f.fail(notSimulated("the quantisation method %.60q", method))
	}
	if q.usual.bits > 16 {
		f.fail(notSimulated("weights of %g bits", q.usual.bits))
	}
	q.readLayers(f)
	q.readKV(f)
	return q
}

func bitsAndBytes(f fields) format {
	switch {
	case !f.flag("load_in_4bit", "_load_in_4bit"):
		return format{"int8", "int8", 8, 0}
	case f.flag("bnb_4bit_use_double_quant"):
		return format{"nf4", "bf16", 4, 8.0 / 64}
	}
	return format{"nf4", "bf16", 4, 32.0 / 64}
}

func modelOpt(f fields, algorithm string) format {
	switch strings.ToUpper(algorithm) {
	case "FP8", "FP8_PER_CHANNEL_PER_TOKEN", "FP8_PB_WO", "FP8_BLOCK_SCALES":
		return fp8
	case "MXFP8":
		return mxfp8
	case "NVFP4", "NVFP4_AWQ":
		return nvfp4
	case "W4A16_NVFP4":
		return nvfp4.weightsOnly()
	case "MXFP4":
		return mxfp4
	case "MIXED_PRECISION":
		if !f.has("quantized_layers") {
			f.fail(fmt.Errorf("the model's quant_algo is %s, but it has no quantized_layers to say which is which", algorithm))
		}
	default:
		f.fail(notSimulated("the ModelOpt quant_algo %.60q", algorithm))
	}
	return unquantized
}

// readLayers reads ModelOpt's format for each weight.
func (q *quantization) readLayers(f fields) {
	layers := f.object("quantized_layers")
	for _, name := range slices.Sorted(maps.Keys(layers.values)) {
		format := modelOpt(f, layers.object(name).text("quant_algo"))
		i := slices.IndexFunc(q.rules, func(r rule) bool { return r.format == format })
		if i < 0 {
			i, q.rules = len(q.rules), append(q.rules, rule{format: format})
		}
		q.rules[i].names.add(f, name)
	}
}

// readGroups reads compressed-tensors' schemes.
func (q *quantization) readGroups(f fields) {
	groups := f.object("config_groups")
	for _, name := range slices.Sorted(maps.Keys(groups.values)) {
		group := groups.object(name)
		r := rule{format: compressed(group.object("weights"), group.object("input_activations"))}
		targets := group.list("targets")
		if len(targets) == 0 || slices.Contains(targets, any("Linear")) {
			q.usual = r.format
		}
		r.names.add(f, targets...)
		q.rules = append(q.rules, r)
	}
}

func compressed(weights, activations fields) format {
	if len(weights.values) == 0 {
		return unquantized
	}
	size, _ := get[float64](weights, "a number", "group_size")
	bits, group := weights.need("num_bits"), int(min(size, maxTokens))
	var f format
	switch floats := weights.text("type") == "float"; {
	case !floats && bits <= 16:
		f = integers(bits, group)
	case bits == 8 && group == 32:
		f = mxfp8
	case bits == 8:
		f = fp8
	case bits == 4 && group == 32:
		f = mxfp4
	case bits == 4:
		f = nvfp4
	default:
		weights.fail(notSimulated("weights of %d bits", bits))
	}
	switch bits := activations.number("num_bits"); {
	case bits == 8 && activations.text("type") == "float":
		f.math = "fp8"
	case bits == 8:
		f.math = "int8"
	case bits != 4:
		return f.weightsOnly()
	}
	return f
}

// readKV reads the type that a checkpoint asks for in its KV cache, which `--kv-cache-dtype auto` follows.
func (q *quantization) readKV(f fields) {
	key := "kv_cache_scheme"
	if !f.has(key) {
		key = "kv_cache_quant_algo"
	}
	name, _ := f.values[key].(string)
	if scheme := f.within(f.values[key]); len(scheme.values) > 0 {
		name = cmp.Or(scheme.text("type"), "float") + strconv.Itoa(scheme.number("num_bits"))
	}
	switch strings.ToLower(name) {
	case "", "none":
	case "fp8", "float8":
		q.kvBytes = 1
	default:
		f.fail(notSimulated("a KV cache of type %.40q (%s)", name, key))
	}
}

func (q *quantization) patterns() int {
	count := len(q.ignored.globs) + len(q.ignored.regexps)
	for _, r := range q.rules {
		count += 1 + len(r.names.globs) + len(r.names.regexps)
	}
	return count
}

// of returns the format of a layer's matrix, given the paths that it may have.
func (q *quantization) of(paths []string) format { return q.find(paths, q.usual) }

// ofHead returns the format of the output head, which is quantised only by name.
func (q *quantization) ofHead() format { return q.find([]string{"lm_head"}, unquantized) }

func (q *quantization) find(paths []string, usual format) format {
	if slices.ContainsFunc(paths, q.ignored.match) {
		return unquantized
	}
	for _, r := range q.rules {
		if slices.ContainsFunc(paths, r.names.match) {
			return r.format
		}
	}
	return usual
}

// names is a checkpoint's list of modules: plain, with wildcards, or as regular expressions after "re:".
type names struct {
	plain   map[string]bool
	globs   []string
	regexps []*regexp.Regexp
}

// roots are what may stand before "layers" in the path of a text model's weight.
var roots = []string{"language_model.model.", "model.language_model.", "language_model.", "model.", "backbone.", ""}

func (n *names) add(f fields, entries ...any) {
	if n.plain == nil {
		n.plain = map[string]bool{}
	}
	for _, entry := range entries {
		name := fmt.Sprint(entry)
		if expression, is := strings.CutPrefix(name, "re:"); is {
			compiled, err := regexp.Compile("^(?:" + expression + ")")
			if err != nil {
				f.fail(notSimulated("a quantisation pattern that cannot be read here, %.80q", name))
				return
			}
			n.regexps = append(n.regexps, compiled)
			continue
		}
		root := roots[slices.IndexFunc(roots, func(root string) bool { return strings.HasPrefix(name, root) })]
		if name = name[len(root):]; strings.Contains(name, "*") {
			n.globs = append(n.globs, name)
		} else {
			n.plain[name] = true
		}
	}
}

// match reports whether the list has the weight, or a module that holds it. A plain name may leave out its start.
func (n *names) match(weight string) bool {
	for rest, more := weight, len(n.plain) > 0; more; _, rest, more = strings.Cut(rest, ".") {
		for end := len(rest); end > 0; end = strings.LastIndexByte(rest[:end], '.') {
			if n.plain[rest[:end]] {
				return true
			}
		}
	}
	for _, glob := range n.globs {
		if start, _, _ := strings.Cut(glob, "*"); !strings.HasPrefix(weight, start) {
			continue
		}
		whole, _ := path.Match(glob, weight) // a malformed pattern matches nothing
		if holder, _ := path.Match(glob+".*", weight); whole || holder {
			return true
		}
	}
	return slices.ContainsFunc(n.regexps, func(e *regexp.Regexp) bool {
		return slices.ContainsFunc(roots, func(root string) bool { return e.MatchString(root + weight) })
	})
}
