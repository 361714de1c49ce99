// Package effect declares the side effects that a script can request, as plain data, and the interface that
// executes them.
//
// A script and its [Handler] alternate. The script computes until every branch waits, and then submits the
// requested effects as a [Batch]. It receives one [Response], and computes again. An execution therefore depends
// only on the responses and their order, which a journal records.
package effect

// Handler performs effects for a script.
type Handler interface {
	// Next starts and cancels the effects of the batch, and then blocks until any pending effect has a response. An
	// error terminates the script.
	Next(Batch) (Response, error)
	// Notify reports progress.
	Notify(Notification)
}

// ID identifies an effect within one execution of a script.
type ID int

// Batch contains the effects that a script started or cancelled since its last response.
type Batch struct {
	Start  []PendingRequest `cbor:",omitempty"`
	Cancel []ID             `cbor:",omitempty"`
}

// PendingRequest is a request with the ID that its response will have.
type PendingRequest struct {
	ID      ID      `cbor:",omitempty"`
	Request Request `cbor:",omitempty"`
}

// Response is the result of a started effect.
type Response struct {
	ID     ID     `cbor:",omitempty"`
	Result Result `cbor:",omitempty"`
	// IsStale is set if any response so far depends on a checkout that has since changed.
	IsStale bool `cbor:",omitempty"`
}

// Notification is a log line, the start of a phase, a vote result, or the progress of a parallel call.
type Notification struct {
	Text     string            `cbor:",omitempty"`
	Phase    bool              `cbor:",omitempty"`
	Vote     *Vote             `cbor:",omitempty"`
	Parallel *ParallelProgress `cbor:",omitempty"`
}

// IsLine reports whether the notification is a log line or a phase, whose content is Text.
func (n Notification) IsLine() bool { return n.Vote == nil && n.Parallel == nil }

// Vote is the result of a vote, with the ballots that identify their lane.
type Vote struct {
	Winner  string   `cbor:",omitempty"`
	Ballots []Ballot `cbor:",omitempty"`
}

// Ballot is one lane's choice in a vote.
type Ballot struct {
	Lane   string `cbor:",omitempty"`
	Choice string `cbor:",omitempty"` // "" for an abstention
}

// ParallelProgress counts the items of the outermost parallel.
type ParallelProgress struct {
	Done  int `cbor:",omitempty"`
	Total int `cbor:",omitempty"`
}

// Request is one effect: exactly one field is set. Field names, here and in
// the types below, are part of the journal's format.
type Request struct {
	Ask   *Ask   `cbor:",omitempty"`
	Pool  *Pool  `cbor:",omitempty"`
	Panel *Panel `cbor:",omitempty"`

	LaneStates *LaneStates `cbor:",omitempty"`
	Setting    *Setting    `cbor:",omitempty"`

	OpenTree  *OpenTree  `cbor:",omitempty"`
	Build     *Build     `cbor:",omitempty"`
	TreeExec  *TreeExec  `cbor:",omitempty"`
	TreeRead  *TreeRead  `cbor:",omitempty"`
	TreeWrite *TreeWrite `cbor:",omitempty"`
	TreeDiff  *TreeDiff  `cbor:",omitempty"`
	TreeMerge *TreeMerge `cbor:",omitempty"`
	TreeApply *TreeApply `cbor:",omitempty"`
	TreeSave  *TreeSave  `cbor:",omitempty"`
	CloseTree *CloseTree `cbor:",omitempty"`

	TreeVerify *TreeVerify `cbor:",omitempty"`
	TreeExists *TreeExists `cbor:",omitempty"`

	Changes  *Changes  `cbor:",omitempty"`
	Exec     *Exec     `cbor:",omitempty"`
	Read     *Read     `cbor:",omitempty"`
	Glob     *Glob     `cbor:",omitempty"`
	Exists   *Exists   `cbor:",omitempty"`
	Artifact *Artifact `cbor:",omitempty"`

	Approve *Approve `cbor:",omitempty"`
	Act     *Act     `cbor:",omitempty"`
	Inbox   *Inbox   `cbor:",omitempty"`
	Budget  *Budget  `cbor:",omitempty"`

	Script  *Script  `cbor:",omitempty"`
	Sleep   *Sleep   `cbor:",omitempty"`
	LoadRun *LoadRun `cbor:",omitempty"`
}

// Result is the result of an effect. The comment of each request type names the fields that it sets.
type Result struct {
	// FatalError is an error that terminates the script. The failure of a lane or a command is not fatal: it is
	// returned as a value.
	FatalError string `cbor:"Stop,omitempty"`

	// A Panel sets these: the families of its authors and members, and whether an author's family is unknown.
	ExcludedFamilies []string `cbor:",omitempty"`
	HasUnknownAuthor bool     `cbor:",omitempty"`

	Reply       *Reply          `cbor:",omitempty"`
	Lanes       []Lane          `cbor:",omitempty"`
	States      []LaneState     `cbor:",omitempty"`
	Tree        TreeID          `cbor:",omitempty"`
	Command     *CommandResult  `cbor:",omitempty"`
	Commands    []CommandResult `cbor:",omitempty"`
	Gate        *Gate           `cbor:",omitempty"`
	BudgetUsage *BudgetUsage    `cbor:"Spending,omitempty"`
	Diff        *Diff           `cbor:",omitempty"`
	Apply       *ApplyResult    `cbor:"Landing,omitempty"`
	Program     *Program        `cbor:",omitempty"`
	Text        string          `cbor:",omitempty"`
	Texts       []string        `cbor:",omitempty"`
	Bool        bool            `cbor:"Yes,omitempty"`
	Run         *StoredRun      `cbor:",omitempty"`
}

// Script loads the script Name. It sets Result.Program.
type Script struct {
	Name string `cbor:",omitempty"`
}

// Program is a script with every file that it loads.
type Program struct {
	Main    string            `cbor:",omitempty"`
	Sources map[string]string `cbor:",omitempty"` // keyed by the path that signature.Resolve returns
}

// Setting reads the setting Key. It sets Result.Text to the value as JSON.
type Setting struct {
	Key string `cbor:",omitempty"`
}

// Sleep waits for Seconds.
type Sleep struct {
	Seconds float64 `cbor:",omitempty"`
}
