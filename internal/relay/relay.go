// Package relay lets a second goroutine work on batches, in order, while the first fills the next ones.
package relay

// Relay is a ring of batches that are filled, worked on and filled again. Only one goroutine may call its methods.
//
// What its methods return does not depend on timing. It holds a goroutine only for each batch under way, so it may be
// dropped without being closed.
type Relay[T any] struct {
	work    func(*T) error
	ring    []slot[T]
	filling int      // an index of ring
	latest  *outcome // of the batch that was passed last
}

type slot[T any] struct {
	batch   T
	outcome *outcome
}

// outcome is the first error of a batch and those before it, which may be read once done is closed.
type outcome struct {
	done chan struct{}
	err  error
}

func (o *outcome) wait() error {
	if o == nil {
		return nil
	}
	<-o.done
	return o.err
}

// New returns a ring of so many batches. work must leave each batch ready to be filled again. After it has failed, it
// gets no more.
func New[T any](batches int, work func(*T) error) *Relay[T] {
	return &Relay[T]{work: work, ring: make([]slot[T], batches)}
}

// Batch returns the batch that is being filled.
func (r *Relay[T]) Batch() *T { return &r.ring[r.filling].batch }

// Pass hands over the batch, and waits until the next one in the ring is free. It returns any error up to that one's.
func (r *Relay[T]) Pass() error {
	batch, before, this := r.Batch(), r.latest, &outcome{done: make(chan struct{})}
	go func() {
		defer close(this.done)
		if this.err = before.wait(); this.err == nil {
			this.err = r.work(batch)
		}
	}()
	r.ring[r.filling].outcome, r.latest = this, this
	r.filling = (r.filling + 1) % len(r.ring)
	return r.ring[r.filling].outcome.wait()
}

// Drain hands over the batch, and waits until all work is done. It returns the first error.
func (r *Relay[T]) Drain() error {
	_ = r.Pass() // the latest outcome repeats it
	return r.latest.wait()
}
