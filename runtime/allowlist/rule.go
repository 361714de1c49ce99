package allowlist

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cli-bridge/builtins/suggest"
)

// rule lists the arguments allowed after one subcommand. Its syntax resembles a usage line:
//
//	git tag          the program and subcommand
//	--merged         a flag with no value
//	--sort=          a flag with any value
//	--count=<number> a flag with a value of some kind, or one of <a|b>
//	-<number>        as in git log -3
//	+--list          a flag that is always passed
//	<path> <name>... the operands, in order; "..." repeats the last
type rule struct {
	command            []string
	booleanFlags       map[string]bool
	valueFlags         map[string]valueKind
	forcedFlags        []string
	operands           []valueKind
	lastOperandRepeats bool
}

func (r *rule) String() string { return strings.Join(r.command, " ") }

// extend adds the flags in terms to the rule. Operands in terms replace the existing ones.
func (r *rule) extend(terms []string) (err error) {
	var operands []valueKind
	for _, term := range terms {
		name, value, hasValue := strings.Cut(term, "=")
		switch {
		case strings.HasPrefix(term, "+-"):
			r.forcedFlags, r.booleanFlags[term[1:]] = append(r.forcedFlags, term[1:]), true
		case term == "-<number>":
			r.valueFlags["-"] = kindNumber
		case term[0] == '<':
			if r.lastOperandRepeats && operands != nil {
				return errors.New("only the last operand may repeat")
			}
			term, r.lastOperandRepeats = strings.CutSuffix(term, "...")
			operands = append(operands, "")
			operands[len(operands)-1], err = parseKind(term)
			r.operands = operands
		case term[0] != '-' || strings.Trim(name, "-") == "":
			err = fmt.Errorf("%q is neither a flag nor an operand such as <text>", term)
		case hasValue:
			r.valueFlags[name], err = parseKind(value)
		default:
			r.booleanFlags[name] = true
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// check validates the arguments after the subcommand, and returns the command to run. Each value is
// joined to its flag, so the program cannot parse it as another flag.
func (r *rule) check(args []string) ([]string, error) {
	argv := slices.Concat(r.command, r.forcedFlags)
	operandCount, flagsEnded := 0, false
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		var err error
		switch {
		case !strings.HasPrefix(arg, "-"):
			err = r.checkOperand(operandCount, arg)
			operandCount++
		case flagsEnded: // not every program honors "--"
			err = fmt.Errorf("operand %q must not start with a dash", arg)
		case arg == "--":
			flagsEnded = true
		case !r.booleanFlags[arg]:
			arg, args, err = r.joinValue(arg, args)
		}
		if err != nil {
			return nil, err
		}
		argv = append(argv, arg)
	}
	return argv, nil
}

func (r *rule) checkOperand(position int, arg string) error {
	if position >= len(r.operands) && !r.lastOperandRepeats {
		return fmt.Errorf("unexpected operand %q", arg)
	}
	return r.operands[min(position, len(r.operands)-1)].check(arg)
}

// joinValue validates the flag arg and its value, which is inline or rest[0]. It returns both as one
// argument, and the unconsumed part of rest.
func (r *rule) joinValue(arg string, rest []string) (joined string, remaining []string, err error) {
	name, value, hasInlineValue := strings.Cut(arg, "=")
	switch short := arg[:min(2, len(arg))]; {
	case len(name) > 2 && r.valueFlags[name] != "":
	case r.valueFlags[short] != "" && short != "-":
		name, value, hasInlineValue = short, arg[2:], len(arg) > 2
	case r.valueFlags["-"] != "" && kindNumber.check(arg[1:]) == nil:
		return arg, rest, nil
	case r.booleanFlags[name]:
		return "", nil, fmt.Errorf("flag %s does not take a value", name)
	default:
		return "", nil, fmt.Errorf("the flag %s is not allowed%s", name, suggest.FormatHint(name, r.listFlags()))
	}
	if !hasInlineValue && len(rest) > 0 {
		value, rest = rest[0], rest[1:]
	} else if !hasInlineValue {
		return "", nil, fmt.Errorf("flag %s requires a value", name)
	}
	if err := r.valueFlags[name].check(value); err != nil {
		return "", nil, fmt.Errorf("invalid value for %s: %w", name, err)
	}
	switch {
	case len(name) > 2:
		return name + "=" + value, rest, nil
	case value == "" || value[0] == '=': // an empty value would consume the next argument, and some programs strip a leading =
		return "", nil, fmt.Errorf("the value of %s must not be empty or start with \"=\"", name)
	}
	return name + value, rest, nil
}

func (r *rule) listFlags() []string {
	flags := slices.AppendSeq(slices.Collect(maps.Keys(r.booleanFlags)), maps.Keys(r.valueFlags))
	slices.Sort(flags)
	return slices.DeleteFunc(slices.Compact(flags), func(flag string) bool { return flag == "-" })
}
