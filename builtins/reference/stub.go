package reference

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// GenerateStub returns the table as a Python stub, which editors use for completion and documentation.
func GenerateStub() string {
	var out strings.Builder
	out.WriteString("# cli-bridge's builtins, from: cli-bridge stub\nimport math as math\nfrom typing import Any, NoReturn\n\n" +
		"def fail(*values) -> NoReturn: ...\ndef load(module, *names, **aliases) -> None: ...\n")
	declare := func(indent, self string, f Function) {
		params := strings.Trim(self+f.Params, ", ")
		fmt.Fprintf(&out, "\n%sdef %s(%s) -> %s:\n%[1]s    %[5]q\n", indent, f.Name, params, f.Returns, f.Doc)
	}
	modules := map[string][]Function{}
	for _, section := range Sections {
		for _, f := range section.Functions {
			if module, member, isMember := strings.Cut(f.Name, "."); isMember {
				f.Name = member
				modules[module] = append(modules[module], f)
			} else {
				declare("", "", f)
			}
		}
		for _, t := range section.Types {
			fmt.Fprintf(&out, "\nclass %s:\n    %q\n", t.Name, t.Doc)
			for _, field := range t.Fields {
				fmt.Fprintf(&out, "    %s: %s\n    %q\n", field.Name, field.Type, field.Doc)
			}
			for _, method := range t.Methods {
				declare("    ", "self, ", method)
			}
		}
	}
	for _, module := range slices.Sorted(maps.Keys(modules)) {
		fmt.Fprintf(&out, "\nclass _%s:", module)
		for _, member := range modules[module] {
			if module == "param" { // its method names shadow the types int, float, bool, list and dict
				member.Returns = "Any"
			}
			declare("    ", "self, ", member)
		}
		fmt.Fprintf(&out, "\n%s: _%[1]s\n", module)
	}
	return out.String()
}
