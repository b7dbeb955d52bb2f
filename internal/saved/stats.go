// Package saved writes a part of a recorder's rolling window to a folder whenever a trigger fires, keeps that folder
// within its budget, and lists what is in it.
package saved

// Stats counts what a Saver has done since it started.
type Stats struct {
	// Saved counts saves by trigger. HeldBack counts the requests, preemptions and deaths that would have caused one,
	// had they not been part of a storm that has its save. Both have every trigger that is set, from the start.
	Saved, HeldBack map[string]int
	Failed          int   // tries that left no save
	FolderBytes     int64 // of the saves that count against the budget, as of the start or the latest save
	BudgetBytes     int64
}
