//go:build vllm

package vllm_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

const tenants = 3

// sendSalted sends enough requests at once to reach two ranks. A prompt's length tells its salt.
func sendSalted(t *testing.T, url string) {
	var clients sync.WaitGroup
	for i := range 8 * tenants {
		clients.Go(func() {
			tenant := 1 + i%tenants
			if _, err := complete(t.Context(), url, strings.Repeat("s", tenant), 20, settings{"cache_salt": fmt.Sprint(secret, tenant)}); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
}

// compareSalts expects each of sendSalted's salts to have one number of its own in all of a run's files.
func compareSalts(t *testing.T, paths ...string) {
	t.Helper()
	pairs, serials, inFiles := map[[2]int]bool{}, map[int]bool{}, map[string]bool{}
	for _, path := range paths {
		fold(t, path, func(e *event.Event, s *state.State) {
			if r, ok := e.Payload.(*event.Request); ok && r.PromptLen <= tenants && s.Header.Replica.SharedSerials {
				pairs[[2]int{r.PromptLen, r.Sketch.Salt}], serials[r.Sketch.Salt], inFiles[fmt.Sprint(path, r.PromptLen)] = true, true, true
			}
		})
	}
	if len(pairs) != tenants || len(serials) != tenants || serials[0] || len(inFiles) <= tenants {
		t.Errorf("the salts and their numbers are %v, in %v", pairs, inFiles)
	}
}
