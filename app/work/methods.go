package work

import "encoding/json"

// methods holds the code that answers each Method, by its name.
type methods map[string]func(*job) (any, error)

func define[A, R any](all methods, m Method[A, R], run func(*job, A) (R, error)) {
	all[m.Name] = func(j *job) (any, error) {
		var args A
		if err := json.Unmarshal(j.Args, &args); err != nil {
			return nil, err
		}
		return run(j, args)
	}
}

// allMethods is reached only from Service.Handle, and never from a package variable, so that the page's program, which
// only names methods, links none of their code.
func allMethods() methods {
	all := methods{}
	define(all, Open, (*job).open)
	define(all, RunScene, (*job).runScene)
	define(all, RunPlayground, (*job).runPlayground)
	define(all, Gather, (*job).gather)
	define(all, Close, (*job).close)
	define(all, Export, (*job).exportAll)
	define(all, Prefixes, (*job).prefixes)
	define(all, Left, (*job).left)
	define(all, Origins, (*job).firstOrigins)
	define(all, Authors, (*job).authors)
	define(all, Outline, (*job).outline)
	define(all, Compare, (*job).compare)
	define(all, CompareRuns, (*job).compareRuns)
	define(all, Advise, (*job).advise)
	define(all, Effect, (*job).effect)
	define(all, Prepare, (*job).prepare)
	define(all, Reconfigure, (*job).reconfigure)
	define(all, Predict, (*job).predict)
	define(all, Simulate, (*job).simulateOne)
	define(all, SimulateRun, (*job).simulateRun)
	query(all, Idle, idleStretches)
	query(all, Story, tellStory)
	defineQueries(all)
	defineRunQueries(all)
	return all
}

func (s *Service) answerer(name string) func(*job) (any, error) {
	s.listing.Do(func() { s.methods = allMethods() })
	return s.methods[name]
}
