// Package catalog finds tools: the scripts that are built in, the user's, a
// trusted project's, and those written in Go. It runs none of them.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
	"cli-bridge/builtins/suggest"
	"cli-bridge/runtime/textfile"
)

// Origin is where a tool was found.
type Origin string

// The origins of tools.
const (
	BuiltIn     Origin = "built-in"
	FromUser    Origin = "user"
	FromProject Origin = "project"
	FromFile    Origin = "file"
	Inline      Origin = "inline" // supplied by a host as source text
)

// Catalog is the set of tools available in one directory. It reads each script lazily.
type Catalog struct {
	files   *Files
	project *Project
	tools   map[string]*Tool
	// untrusted contains the project's scripts while the project is not trusted.
	untrusted map[string]*Tool
}

// New lists the built-in scripts, then those in userDir, then those of project, which may be nil. A
// later script overrides an earlier one of the same name, but never a tool in natives.
func New(files *Files, userDir string, project *Project, natives map[string]*signature.Signature) (*Catalog, error) {
	c := &Catalog{files: files, project: project, tools: map[string]*Tool{}, untrusted: map[string]*Tool{}}
	err := errors.Join(
		c.addScripts(c.tools, files.Presets, signature.Presets, BuiltIn),
		c.addScripts(c.tools, os.DirFS(userDir), userDir+string(filepath.Separator), FromUser),
	)
	if project != nil {
		dir := filepath.Join(project.Dir, "workflows")
		prefix := dir + string(filepath.Separator)
		if project.Trusted {
			err = errors.Join(err, c.addScripts(c.tools, os.DirFS(dir), prefix, FromProject))
		} else {
			_ = c.addScripts(c.untrusted, os.DirFS(dir), prefix, FromProject) // an untrusted project must not break other tools
		}
	}
	for name, sig := range natives {
		c.tools[name] = &Tool{Name: name, Origin: BuiltIn, Signature: func() (*signature.Signature, error) { return sig, nil }}
	}
	return c, err
}

// addScripts adds each script in dir to tools. A script's path is prefix followed by its file name.
func (c *Catalog) addScripts(tools map[string]*Tool, dir fs.FS, prefix string, origin Origin) error {
	entries, err := fs.ReadDir(dir, ".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot list the workflows in %s: %w", prefix, err)
	}
	for _, entry := range entries {
		if !isScript(entry) {
			continue
		}
		tool := newTool(c.files, prefix+entry.Name(), origin)
		if origin == FromProject && c.project.Trusted && !c.project.isFileTrusted(tool.Path) {
			continue // created after the trust check
		}
		if duplicate := tools[tool.Name]; duplicate != nil && duplicate.Origin == origin {
			tool.Signature = func() (*signature.Signature, error) {
				return nil, fmt.Errorf("%s and %s both define the tool %s; rename one of the files", duplicate.Path, tool.Path, tool.Name)
			}
		}
		tools[tool.Name] = tool
	}
	return nil
}

func isScript(entry fs.DirEntry) bool {
	name := entry.Name()
	return !entry.IsDir() && filepath.Ext(name) == ".star" && !strings.HasSuffix(name, testSuffix) && name[0] != '.'
}

// Tools returns every trusted tool, sorted by name.
func (c *Catalog) Tools() []*Tool {
	return slices.SortedFunc(maps.Values(c.tools), func(a, b *Tool) int { return strings.Compare(a.Name, b.Name) })
}

// NotFoundError reports that no tool has the given Name.
type NotFoundError struct {
	Name        string
	Known       []string
	ListCommand string // the command that lists the tools
}

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("unknown tool %q%s; %s shows the available tools", e.Name, suggest.FormatHint(e.Name, e.Known), e.ListCommand)
}

// Find returns the tool that input names. "@presets//NAME" always selects the built-in one. It returns
// an error if an untrusted project has a script of that name.
func (c *Catalog) Find(input string) (*Tool, error) {
	if rest, ok := strings.CutPrefix(input, signature.Presets); ok {
		file := ToolName(rest) + ".star"
		if _, err := fs.Stat(c.files.Presets, file); err == nil {
			return newTool(c.files, signature.Presets+file, BuiltIn), nil
		}
	}
	name := ToolName(input)
	tool, untrusted := c.tools[name], c.untrusted[name]
	switch {
	case untrusted != nil && (tool == nil || tool.Path != ""):
		advice := ""
		if tool != nil {
			advice = fmt.Sprintf(", or bypass the project's script with: cli-bridge run %s", tool.Path)
		}
		return nil, fmt.Errorf("this project defines the tool %s (%s), but %s. Review the script, then run: cli-bridge trust%s",
			name, untrusted.Path, c.project.DistrustReason, advice)
	case tool == nil:
		return nil, &NotFoundError{input, slices.Sorted(maps.Keys(c.tools)), "cli-bridge list"}
	}
	return tool, nil
}

// FindUntrusted returns the tool that input names even if it is untrusted, or nil. The caller may read
// the tool but must not run it.
func (c *Catalog) FindUntrusted(input string) *Tool {
	return cmp.Or(c.untrusted[ToolName(input)], c.tools[ToolName(input)])
}

// File returns the script at an absolute path, which needs no trust.
func (c *Catalog) File(path string) *Tool { return newTool(c.files, path, FromFile) }

// inlinePath is the placeholder path of an inline script.
const inlinePath = "inline.star"

// Inline returns a tool for source text supplied by a host. A Catalog supports one inline script.
func (c *Catalog) Inline(source string) (*Tool, error) {
	if len(source) > c.files.MaxBytes {
		return nil, textfile.TooLargeError{Path: "the script", Limit: c.files.MaxBytes, Setting: "max_script_bytes"}
	}
	text, err := textfile.Decode(strings.NewReader(source))
	c.files.texts.Store(inlinePath, text)
	return newTool(c.files, inlinePath, Inline), err
}

// Reload returns the script of a stored run: a built-in one from program, and any other from its
// current file. A project's script must still be trusted.
func (c *Catalog) Reload(origin Origin, program effect.Program) (*Tool, error) {
	path := program.Main
	if origin == Inline {
		return c.Inline(program.Sources[path])
	}
	if origin == BuiltIn {
		return newTool(c.files, path, origin).WithStoredPresets(program), nil
	}
	if _, err := c.files.readText(path); err != nil {
		return nil, err
	}
	if origin == FromProject && (c.project == nil || !c.project.isFileTrusted(path)) {
		return nil, fmt.Errorf("%s is no longer trusted. Review the script, then run: cli-bridge trust", path)
	}
	return newTool(c.files, path, origin), nil
}

// ToolName converts a file name or user input to a tool name that every MCP host accepts.
func ToolName(name string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(strings.TrimSuffix(name, ".star")))
}
