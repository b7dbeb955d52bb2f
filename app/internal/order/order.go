// Package order sorts the page's short lists. Package slices is faster, but adds a copy of its whole algorithm to the download
// for each type of element.
package order

import "sort"

// Sort sorts a list in place, and keeps equal elements in their order.
func Sort[T any](list []T, compare func(a, b T) int) {
	sort.SliceStable(list, func(i, j int) bool { return compare(list[i], list[j]) < 0 })
}

// Sorted is Sort on a copy.
func Sorted[T any](list []T, compare func(a, b T) int) []T {
	list = append([]T(nil), list...)
	Sort(list, compare)
	return list
}
