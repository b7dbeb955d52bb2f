package sim

// For the tests that also need packages which import this one.
var (
	Features        = features
	FeatureScenario = featureScenario
	SimulationOf    = simulation
	Checked         = checked
)
