//go:build vllm

package sim

// The same as export_test.go, for the tests that need vLLM.
var (
	RandomScenario        = randomScenario
	CompareWithLog        = compareWithLog
	CompareUntilRejection = compareUntilRejection
	Keep                  = keep
	Update                = update
)
