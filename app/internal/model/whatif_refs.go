package model

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/app/internal/library"
)

// This file says how an address names a what-if's recordings, and what they simulate.

func makeWhatIfRef(base string, changes map[string]string, rank int) string {
	values := url.Values{}
	for setting, value := range changes {
		values.Set(setting, value)
	}
	ref := whatIfRef + values.Encode() + "@" + base
	if rank > 0 {
		return replicaRef + strconv.Itoa(rank) + ":" + ref
	}
	return ref
}

// splitReplicaRef returns a further replica's rank and its what-if's ref, or else 0 and the ref itself.
func splitReplicaRef(ref string) (rank int, whatIf string) {
	rest, found := strings.CutPrefix(ref, replicaRef)
	number, rest, _ := strings.Cut(rest, ":")
	if rank, _ = strconv.Atoi(number); !found || rank <= 0 || strconv.Itoa(rank) != number {
		return 0, ref
	}
	return rank, rest
}

func parseWhatIfRef(ref string) (changes map[string]string, base string, rank int, ok bool) {
	rank, ref = splitReplicaRef(ref)
	rest, ok := strings.CutPrefix(ref, whatIfRef)
	query, base, _ := strings.Cut(rest, "@")
	values, _ := url.ParseQuery(query) // it returns the pairs that are well formed
	changes = map[string]string{}
	for setting := range values {
		changes[setting] = values.Get(setting)
	}
	isWhatIf := func(ref string) bool { return strings.HasPrefix(ref, whatIfRef) || strings.HasPrefix(ref, replicaRef) }
	return changes, base, rank, ok && !isWhatIf(base) && !slices.ContainsFunc(library.PartRefs(base), isWhatIf)
}

// resolveBase returns what a what-if simulates, which alone may be a whole run.
func (m *Model) resolveBase(known *[]*library.Recording, ref string) (*library.Recording, error) {
	var parts []*library.Recording
	for _, part := range library.PartRefs(ref) {
		r, err := m.resolveAmong(known, part)
		if err != nil {
			return nil, err
		}
		parts = append(parts, r)
	}
	if parts != nil {
		return m.Library.WholeOf(parts), nil
	}
	return m.resolveAmong(known, ref)
}

// shortenRefs leaves out a replica's what-if where it is that of the ref before. A what-if of a run names all its files,
// so an address would otherwise grow with the square of the replicas.
func shortenRefs(refs []string) []string {
	short, before := slices.Clone(refs), ""
	for i, ref := range refs {
		rank, whatIf := splitReplicaRef(ref)
		if rank > 0 && whatIf == before {
			short[i] = replicaRef + strconv.Itoa(rank)
		}
		before = whatIf
	}
	return short
}

// completeRefs undoes shortenRefs.
func completeRefs(short []string) []string {
	refs, before := slices.Clone(short), ""
	for i, ref := range short {
		if rank, whatIf := splitReplicaRef(ref); rank > 0 && whatIf == "" {
			refs[i] += ":" + before
		} else {
			before = whatIf
		}
	}
	return refs
}
