//go:build vllm

package sim

// For the tests that also need packages which import this one.
var (
	RandomScenario = randomScenario
	CompareWithLog = compareWithLog
	SimulationOf   = simulation
)
