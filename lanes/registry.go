package lanes

import (
	"path"
	"slices"
	"strings"
	"sync"
)

// Lane is a Spec together with its installation on this machine.
type Lane struct {
	Spec
	// Path returns the path of the lane's program, or "" if it is not found. It starts no process.
	Path func() string

	extraDirs []string // the patterns of the setting extra_path
	isMock    bool
}

// NewMockLane returns a lane that counts as installed and has no protocol. Only a stub client can call it.
func NewMockLane(spec Spec) *Lane {
	spec.Protocol = ""
	return &Lane{Spec: spec, Path: func() string { return "" }, isMock: true}
}

// IsMock reports whether NewMockLane created the lane.
func (l *Lane) IsMock() bool { return l.isMock }

// IsInstalled reports whether there is a program to start or a server to call.
func (l *Lane) IsInstalled() bool {
	return l.isMock || l.ExpandURL() != "" || l.Path() != ""
}

// ExpandURL returns URL with its environment variables expanded.
func (l *Lane) ExpandURL() string { return Expand(l.URL, nil) }

// Registry lists the defined lanes, in order.
type Registry []*Lane

// NewRegistry returns a lane for each of specs. Programs are searched on PATH and then in
// extraDirs, which may be globs. A lane with KeyEnv is Paid unless its cost was configured.
func NewRegistry(specs []Spec, extraDirs []string) Registry {
	registry := make(Registry, len(specs))
	for i, spec := range specs {
		if spec.KeyEnv != "" && spec.CostSource == "" {
			spec.Cost = Paid
		}
		registry[i] = &Lane{Spec: spec, extraDirs: extraDirs, Path: sync.OnceValue(func() string { return FindProgram(spec.Bin, extraDirs) })}
	}
	return registry
}

// Mocked returns a registry in which each lane of r is replaced by a mock lane.
func (r Registry) Mocked() Registry {
	mocked := make(Registry, len(r))
	for i, lane := range r {
		mocked[i] = NewMockLane(lane.Spec)
	}
	return mocked
}

// Find returns the lane whose key or alias is name, or nil.
func (r Registry) Find(name string) *Lane {
	if lane := r.findFirst(func(l *Lane) bool { return l.Key == name }); lane != nil {
		return lane
	}
	return r.findFirst(func(l *Lane) bool { return slices.Contains(l.Aliases, name) })
}

// FindByClientName returns the lane whose CLI is the MCP client named clientName, or nil.
func (r Registry) FindByClientName(clientName string) *Lane {
	id := strings.Join(strings.FieldsFunc(strings.ToLower(clientName), func(c rune) bool { return !isAlphanumeric(c) }), "-")
	matchesID := func(pattern string) bool {
		matches, _ := path.Match(pattern, id)
		return matches
	}
	if lane := r.findFirst(func(l *Lane) bool { return slices.ContainsFunc(l.ClientIDs, matchesID) }); lane != nil {
		return lane
	}
	if lane := r.Find(clientName); lane != nil {
		return lane
	}
	return r.Find(id)
}

func (r Registry) findFirst(matches func(*Lane) bool) *Lane {
	if i := slices.IndexFunc(r, matches); i >= 0 {
		return r[i]
	}
	return nil
}

// Keys returns the key of each lane.
func (r Registry) Keys() []string {
	keys := make([]string, len(r))
	for i, lane := range r {
		keys[i] = lane.Key
	}
	return keys
}
