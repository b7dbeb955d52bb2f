package history

// NoteKind says what a Note is about.
type NoteKind uint8

// The kinds of note.
const (
	NoteArrive NoteKind = iota
	NoteAdmit
	NoteResume
	NoteBlocked
	NoteEvict
	NotePreempt
	NoteFinish
	NoteReset
	NoteGap
	NotePause
	NoteUnpause
)

// Note is an entry of the event log.
type Note struct {
	Time  float64
	Step  int32 // index
	Req   Ref
	Count int32 // tokens, blocks, a word or the index of a preemption, by kind
	Kind  NoteKind
}
