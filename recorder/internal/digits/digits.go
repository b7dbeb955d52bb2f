// Package digits writes numbers for people.
package digits

// Group puts commas between the thousands of an integer.
func Group(integer string) string {
	for i := len(integer) - 3; i > 0 && integer[i-1] != '-'; i -= 3 {
		integer = integer[:i] + "," + integer[i:]
	}
	return integer
}
