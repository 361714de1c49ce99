package builtins

import (
	"math"
	"math/big"
	"strconv"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

func sumNumbers(call *BuiltinCall) (starlark.Value, error) {
	var items starlark.Iterable
	var total starlark.Value = starlark.MakeInt(0)
	err := call.Unpack("items", &items, "start?", &total)
	if err != nil {
		return nil, err
	}
	for item := range starlark.Elements(items) {
		if isTrue, ok := item.(starlark.Bool); ok { // a bool is 0 or 1, as in Python
			item = starlark.MakeInt(0)
			if isTrue {
				item = starlark.MakeInt(1)
			}
		}
		if total, err = starlark.Binary(syntax.PLUS, total, item); err != nil {
			return nil, call.Errorf("%w", err)
		}
	}
	return total, nil
}

// roundNumber implements Python's round: ties round to even, and the result is an int if ndigits is omitted.
func roundNumber(call *BuiltinCall) (starlark.Value, error) {
	var value starlark.Value
	digits := math.MinInt
	if err := call.Unpack("number", &value, "ndigits??", &digits); err != nil {
		return nil, err
	}
	number, ok := starlark.AsFloat(value)
	integer, isInt := value.(starlark.Int)
	switch {
	case !ok:
		return nil, call.Errorf("got %s, expected a number", value.Type())
	case isInt && (digits == math.MinInt || digits >= 0):
		return value, nil
	case digits == math.MinInt:
		return starlark.NumberToInt(starlark.Float(math.RoundToEven(number)))
	case digits >= 0:
		rounded, err := strconv.ParseFloat(strconv.FormatFloat(number, 'f', min(digits, 400), 64), 64)
		return starlark.Float(rounded), err
	}
	if isInt {
		return starlark.MakeBigInt(roundInteger(integer.BigInt(), -digits)), nil
	}
	unit := math.Pow10(min(-digits, 308))
	return starlark.Float(math.RoundToEven(number/unit) * unit), nil
}

// roundInteger rounds number to a multiple of 10^digitCount, with ties to even. Floating point would lose
// precision.
func roundInteger(number *big.Int, digitCount int) *big.Int {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(min(digitCount, number.BitLen()+1))), nil)
	quotient, remainder := new(big.Int).DivMod(number, unit, new(big.Int))
	halfComparison := remainder.Lsh(remainder, 1).Cmp(unit)
	if halfComparison > 0 || halfComparison == 0 && quotient.Bit(0) == 1 {
		quotient.Add(quotient, big.NewInt(1))
	}
	return quotient.Mul(quotient, unit)
}
