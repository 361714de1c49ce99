package builtins

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"go.starlark.net/starlark"
)

// regexpFunctions implements Python's re functions on Go's regular expressions, which match in linear time.
var regexpFunctions = Functions{
	"search": newMatchFunction("%s"), "match": newMatchFunction(`\A(?:%s)`), "fullmatch": newMatchFunction(`\A(?:%s)\z`),
	"findall": reFindAll, "sub": reSub, "split": reSplit, "escape": reEscape,
}

// patternCache caches compiled expressions, as scripts use them in loops.
var patternCache sync.Map

func (call *BuiltinCall) compilePattern(pattern string) (*regexp.Regexp, error) {
	if cached, ok := patternCache.Load(pattern); ok {
		return cached.(*regexp.Regexp), nil
	}
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, call.Errorf("%w (the syntax is RE2, which has no look-around or back-references)", err)
	}
	patternCache.Store(pattern, re)
	return re, nil
}

// unpackPatternAndSubject unpacks the arguments pattern and string. It compiles the pattern after substituting it
// for the %s in layout.
func (call *BuiltinCall) unpackPatternAndSubject(layout string) (re *regexp.Regexp, subject string, err error) {
	var pattern string
	if err := call.Unpack("pattern", &pattern, "string", &subject); err != nil {
		return nil, "", err
	}
	// Compile the bare pattern first, so that a syntax error quotes the script's own text.
	if _, err := call.compilePattern(pattern); err != nil {
		return nil, "", err
	}
	re, err = call.compilePattern(fmt.Sprintf(layout, pattern))
	return re, subject, err
}

// newMatchFunction returns re.search, re.match or re.fullmatch, depending on the anchors around the %s in layout.
func newMatchFunction(layout string) Function {
	return func(call *BuiltinCall) (starlark.Value, error) {
		re, subject, err := call.unpackPatternAndSubject(layout)
		if err != nil {
			return nil, err
		}
		if spans := re.FindStringSubmatchIndex(subject); spans != nil {
			return regexpMatch{re, subject, spans}.toStruct(), nil
		}
		return starlark.None, nil
	}
}

func reFindAll(call *BuiltinCall) (starlark.Value, error) {
	re, subject, err := call.unpackPatternAndSubject("%s")
	if err != nil {
		return nil, err
	}
	return NewList(re.FindAllStringSubmatch(subject, -1), func(groups []string) starlark.Value {
		if len(groups) <= 2 {
			return NewString(groups[len(groups)-1])
		}
		return starlark.Tuple(toValueList(NewStringList(groups[1:])))
	}), nil
}

func reSplit(call *BuiltinCall) (starlark.Value, error) {
	re, subject, err := call.unpackPatternAndSubject("%s")
	if err != nil {
		return nil, err
	}
	var pieces []starlark.Value
	end := 0
	for _, spans := range re.FindAllStringSubmatchIndex(subject, -1) {
		pieces = append(append(pieces, NewString(subject[end:spans[0]])), regexpMatch{re, subject, spans}.groups()...)
		end = spans[1]
	}
	return starlark.NewList(append(pieces, NewString(subject[end:]))), nil
}

func reSub(call *BuiltinCall) (starlark.Value, error) {
	var pattern, subject string
	var replacement starlark.Value
	var count int
	if err := call.Unpack("pattern", &pattern, "repl", &replacement, "string", &subject, "count?", &count); err != nil {
		return nil, err
	}
	re, err := call.compilePattern(pattern)
	if err != nil {
		return nil, err
	}
	if count == 0 {
		count = -1
	}
	template, isTemplate := starlark.AsString(replacement)
	template, missing := convertTemplate(template, re)
	if missing != "" {
		return nil, call.Errorf("the pattern has no group %s", missing)
	}
	var out []byte
	end := 0
	for _, spans := range re.FindAllStringSubmatchIndex(subject, count) {
		out, end = append(out, subject[end:spans[0]]...), spans[1]
		if isTemplate {
			out = re.ExpandString(out, template, subject, spans)
			continue
		}
		value, err := starlark.Call(call.branch.thread, replacement, starlark.Tuple{regexpMatch{re, subject, spans}.toStruct()}, nil)
		if err != nil {
			return nil, err
		}
		piece, ok := value.(starlark.String)
		if !ok {
			return nil, call.Errorf("repl returned %s, expected a string", value.Type())
		}
		out = append(out, piece...)
	}
	return NewString(string(out) + subject[end:]), nil
}

var templateEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$|\\(?:\d\d?|g<\w+>|[\\nrt])`) })

// convertTemplate converts Python's \1 and \g<name> to Go's ${1}. If python refers to a group that re does not
// have, missing is its name.
func convertTemplate(python string, re *regexp.Regexp) (template, missing string) {
	literals := map[string]string{"$": "$$", `\\`: `\`, `\n`: "\n", `\r`: "\r", `\t`: "\t"}
	template = templateEscape().ReplaceAllStringFunc(python, func(escape string) string {
		if literal, ok := literals[escape]; ok {
			return literal
		}
		group := strings.TrimSuffix(strings.TrimPrefix(escape[1:], "g<"), ">")
		index, err := strconv.Atoi(group)
		if err != nil {
			index = re.SubexpIndex(group)
		}
		if index < 0 || index > re.NumSubexp() {
			missing = group
		}
		return fmt.Sprintf("${%d}", index)
	})
	return template, missing
}

func reEscape(call *BuiltinCall) (starlark.Value, error) {
	var literal string
	err := call.Unpack("string", &literal)
	return NewString(regexp.QuoteMeta(literal)), err
}

type regexpMatch struct {
	re      *regexp.Regexp
	subject string
	spans   []int
}

func (m regexpMatch) group(index int) starlark.Value {
	if m.spans[2*index] < 0 {
		return starlark.None
	}
	return NewString(m.subject[m.spans[2*index]:m.spans[2*index+1]])
}

func (m regexpMatch) groups() (groups starlark.Tuple) {
	for index := range m.re.NumSubexp() {
		groups = append(groups, m.group(index+1))
	}
	return groups
}

func (m regexpMatch) toStruct() starlark.Value {
	newGroupMethod := func(getResult func(index int) starlark.Value) Function {
		return func(call *BuiltinCall) (starlark.Value, error) {
			var group starlark.Value = starlark.MakeInt(0)
			if err := call.Unpack("group?", &group); err != nil {
				return nil, err
			}
			index, err := starlark.AsInt32(group)
			if name, ok := group.(starlark.String); ok {
				index, err = m.re.SubexpIndex(string(name)), nil
			}
			if err != nil || index < 0 || index > m.re.NumSubexp() {
				return nil, call.Errorf("the pattern has no group %s", group)
			}
			return getResult(index), nil
		}
	}
	return NewStruct(Functions{
		"group":  newGroupMethod(m.group),
		"start":  newGroupMethod(func(index int) starlark.Value { return starlark.MakeInt(m.spans[2*index]) }),
		"end":    newGroupMethod(func(index int) starlark.Value { return starlark.MakeInt(m.spans[2*index+1]) }),
		"groups": func(call *BuiltinCall) (starlark.Value, error) { return m.groups(), call.Unpack() },
	}.NewBuiltins(""))
}
