package py

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// ToInt returns int(v) for a value from Loads, and whether Python would: a float loses its fraction, and "12.0" fails.
func ToInt(v any) (Int, bool) {
	switch v := v.(type) {
	case Int:
		return v, true
	case bool:
		return map[bool]Int{false: "0", true: "1"}[v], true
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return "", false
		}
		n, _ := big.NewFloat(v).Int(nil)
		return Int(n.String()), true
	case string:
		text, ok := numeral(v)
		sign, digits := "", strings.TrimPrefix(text, "+")
		if strings.HasPrefix(text, "-") {
			sign, digits = "-", text[1:]
		}
		if !ok || digits == "" || strings.Trim(digits, "0123456789") != "" {
			return "", false
		}
		if digits = strings.TrimLeft(digits, "0"); digits == "" {
			return "0", true
		}
		return Int(sign + digits), true
	}
	return "", false
}

// ToFloat returns float(v) for a value from Loads, and whether Python would.
func ToFloat(v any) (float64, bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case string:
		text, ok := numeral(v)
		f, err := strconv.ParseFloat(text, 64)
		return f, ok && !strings.ContainsAny(text, "xX") && (err == nil || errors.Is(err, strconv.ErrRange))
	}
	n, ok := ToInt(v)
	f, err := strconv.ParseFloat(string(n), 64)
	return f, ok && err == nil
}

// numeral drops the padding around a number, and underscores, each of which must stand between two digits.
func numeral(text string) (string, bool) {
	text = strings.TrimSpace(text)
	digit := func(i int) bool { return i >= 0 && i < len(text) && text[i] >= '0' && text[i] <= '9' }
	for i := range len(text) {
		if text[i] == '_' && (!digit(i-1) || !digit(i+1)) {
			return "", false
		}
	}
	return strings.ReplaceAll(text, "_", ""), true
}
