package history

// Fate is what became of some prompt tokens at the request's first admission. Each belongs to one public Class.
type Fate uint8

const (
	FateHit        Fate = iota
	FateHitSeveral      // filled by more requests than are worth listing
	FateLoaded
	FateEvicted
	FateNew
	FatePartial   // less than a block
	FateLastBlock // the engine must compute at least the last token
	FateCachingOff
	FateNoLookup
	FatePending // an earlier request had them, and had not computed them
	FateUnused  // cached, and passed over by a rule of the engine's
	FateBlind   // new to the recording, which has not seen everything
	FateUnseen  // admitted while the recorder was not looking
	FateUntold  // the recording does not say
)

// Piece is consecutive prompt tokens with one fate.
type Piece struct {
	Tokens        int32
	Req           Ref   // who filled them, or had them last
	Entry, Offset int32 // fateEvicted: where the journal has the eviction of the first block
	Lacking       int32 // fateEvicted: about how many more blocks would have kept them all
	Fate          Fate
	Blind         Blindness
	Together      bool // fateEvicted: one allocation evicted them all
}

// Blindness says why an identity that the recording has not shown may still have been in the cache once.
type Blindness uint8

const (
	Sighted Blindness = iota
	Forgotten
	AfterGap
	BegunLater
)
