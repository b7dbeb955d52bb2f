package route

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
)

const pointsPerReplica = 160

// ring sends a request to the owner of the first point at or after the hash of its session. vllm-router draws the
// points from its workers' URLs, which a simulation lacks, so here the seed stands for them: the shares are as uneven as
// a real ring's, but are not those of any one.
type ring []point

type point struct {
	hash uint64
	rank int
}

func newRing(replicas int, seed int64) ring {
	points := make(ring, 0, replicas*pointsPerReplica)
	for rank := range replicas {
		for i := range pointsPerReplica {
			points = append(points, point{hash(fmt.Sprint(seed, rank, i)), rank})
		}
	}
	slices.SortFunc(points, func(a, b point) int { return cmp.Compare(a.hash, b.hash) })
	return points
}

func (points ring) Choose(r Request, _ []int) int {
	key := r.Session
	if key == "" { // as for a completion with no session key, equal prompts go to one replica
		key = fmt.Sprint(r.Prompt, r.Tokens)
	}
	at, _ := slices.BinarySearchFunc(points, hash(key), func(p point, h uint64) int { return cmp.Compare(p.hash, h) })
	return points[at%len(points)].rank
}

func hash(key string) uint64 {
	sum := sha256.Sum256([]byte(key))
	return binary.BigEndian.Uint64(sum[:])
}
