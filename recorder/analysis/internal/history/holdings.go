package history

// Holding is what one cache group has, and has had, of one identity.
type Holding uint8

// The parts of a Holding.
const (
	HeldCopies  Holding = 0x1f // blocks in the pool; the count stays once it is full
	HeldEvicted Holding = 0x20 // the pool has evicted it
	TierStored  Holding = 0x40 // the CPU tier has it
	TierEvicted Holding = 0x80 // the CPU tier has evicted it
)

// AnyGroup stands for the group of a block that was filled out of sight.
const AnyGroup = -1

// Holdings has a Holding for each group and identity. Only engines with several groups or a CPU tier use it.
type Holdings struct {
	pages map[holdingsKey]*[holdingsPage]Holding
}

const holdingsPage = 128

type holdingsKey struct{ page, group int64 }

// Get returns a group's holding of an identity.
func (x *Holdings) Get(group int, identity int64) Holding {
	if page := x.pages[holdingsKey{identity / holdingsPage, int64(group)}]; page != nil && identity > 0 {
		return page[identity%holdingsPage]
	}
	return 0
}

// At returns where a group's holding of an identity is kept.
func (x *Holdings) At(group int, identity int64) *Holding {
	if identity <= 0 {
		return new(Holding)
	}
	key := holdingsKey{identity / holdingsPage, int64(group)}
	page := x.pages[key]
	if page == nil {
		if x.pages == nil {
			x.pages = map[holdingsKey]*[holdingsPage]Holding{}
		}
		page = new([holdingsPage]Holding)
		x.pages[key] = page
	}
	return &page[identity%holdingsPage]
}

// Shortfall says which cache groups cut a prompt's hit short. A set of groups has a bit for each.
type Shortfall struct {
	Evicted uint64 // they had lost what the FateEvicted tokens needed
	NotKept uint64 // they never had what the FateNotKept tokens needed
	// Unsaved never had what the FateEvicted tokens needed, because an eviction hid from the engine where prompts part.
	Unsaved uint64
	Tier    TierFate
}

// TierFate is why the CPU tier did not make up for an eviction from the pool.
type TierFate uint8

// The fates, from the least telling.
const (
	NoTier TierFate = iota
	TierHadIt
	TierUnknown
	TierNeverStored
	TierLostIt
)
