package effect

// Lane is a lane with the model to use on it. In a request, only Key and Model
// need be set.
type Lane struct {
	Key    string `cbor:",omitempty"`
	Model  string `cbor:",omitempty"`
	Family string `cbor:",omitempty"` // "" when unknown
	Cost   string `cbor:",omitempty"`
	// Strength orders lanes: the higher, the more capable.
	Strength int `cbor:",omitempty"`
	// IsPanelMember marks a member of a panel, whose answer counts only if it really
	// came from Family.
	IsPanelMember bool `cbor:"Seated,omitempty"`
}

// Ask is one read-only call. It sets Result.Reply.
type Ask struct {
	Call
	Dir  string `cbor:",omitempty"` // relative to the run's directory
	Tree TreeID `cbor:",omitempty"` // to run in instead of Dir
	// Conversation is the id of one to continue, or "new".
	Conversation string `cbor:",omitempty"`
}

// Build is one call with write access to a worktree. It sets Result.Reply.
type Build struct {
	Call
	Tree TreeID `cbor:",omitempty"`
}

// Call contains the fields that Ask and Build share.
type Call struct {
	Prompt   string   `cbor:",omitempty"`
	Lanes    []Lane   `cbor:",omitempty"` // tried in order until one answers
	UsePool  bool     `cbor:",omitempty"` // no lane was named, as opposed to an empty list
	Model    string   `cbor:",omitempty"`
	Effort   string   `cbor:",omitempty"`
	Schema   string   `cbor:",omitempty"` // JSON Schema
	Images   []string `cbor:",omitempty"`
	TimeoutS float64  `cbor:",omitempty"`
	Label    string   `cbor:",omitempty"`
	// OnlyLimits restricts fall-through to the case that the first lane is rate-limited.
	OnlyLimits bool `cbor:",omitempty"`
	// ExcludedFamilies lists the families of the authors and members of the panels that Lanes came from.
	ExcludedFamilies []string `cbor:",omitempty"`

	// At most one of these three is set. They select the project's instruction files: none,
	// those of HEAD, or those from before the patch that is saved at a path.
	NoInstructions          bool   `cbor:",omitempty"`
	CommittedInstructions   bool   `cbor:",omitempty"`
	InstructionsBeforePatch string `cbor:",omitempty"`
}

// Pool sets Result.Lanes to the lanes in Names or, if that is empty, to those that may be used without being
// named.
type Pool struct {
	Names []Lane `cbor:",omitempty"`
	Mode  string `cbor:",omitempty"`
	// WithHost adds the host's own lane, last.
	WithHost bool `cbor:",omitempty"`
	// Min is the number of lanes below which the request fails.
	Min int `cbor:",omitempty"`
}

// Panel sets Result.Lanes to between Min and Size lanes of distinct families, excluding the authors' families.
type Panel struct {
	Size       int      `cbor:",omitempty"`
	Min        int      `cbor:",omitempty"`
	Candidates []Lane   `cbor:"Among,omitempty"` // the candidates; by default, the pool
	Authors    []Lane   `cbor:",omitempty"`      // lanes, or the names of families
	Trees      []TreeID `cbor:",omitempty"`      // whose builders are authors too
}

// LaneStates sets Result.States for the lanes in Names or, if that is empty, for every lane. Unknown names are
// skipped. It calls no model.
type LaneStates struct {
	Names []string `cbor:",omitempty"`
	Login bool     `cbor:",omitempty"` // also ask each CLI whether it is logged in
}

// LaneState is the installation, login and health status of a lane.
type LaneState struct {
	Lane      Lane   `cbor:",omitempty"`
	Display   string `cbor:",omitempty"`
	Installed bool   `cbor:",omitempty"`
	CanBuild  bool   `cbor:",omitempty"`
	Login     string `cbor:",omitempty"`
	LoginHint string `cbor:",omitempty"`
	Problem   string `cbor:",omitempty"` // why it cannot answer now
}

// Reply is the result of an Ask or a Build.
type Reply struct {
	Text     string    `cbor:",omitempty"`
	Data     string    `cbor:",omitempty"` // JSON that is valid against the call's schema
	Lane     Lane      `cbor:",omitempty"` // with the model and family that really answered
	Usage    Usage     `cbor:",omitempty"`
	Seconds  float64   `cbor:",omitempty"`
	Attempts []Attempt `cbor:",omitempty"`
	Code     int       `cbor:",omitempty"`
	Stderr   string    `cbor:",omitempty"`
	Failure  *Failure  `cbor:",omitempty"`

	Conversation string `cbor:",omitempty"`
	Replayed     bool   `cbor:",omitempty"`
	// IsNewConversation is set if the request named a Conversation that had no turns.
	IsNewConversation bool `cbor:",omitempty"`
	// Transcript contains the latest messages and tool calls of all attempts.
	Transcript []TranscriptEntry `cbor:",omitempty"`
}

// Attempt is one start of a lane within a call.
type Attempt struct {
	Lane    string  `cbor:",omitempty"`
	Kind    string  `cbor:",omitempty"` // of its failure; "" when it succeeded
	Seconds float64 `cbor:",omitempty"`
}

// Failure is the reason that a call returned no answer.
type Failure struct {
	Kind        string  `cbor:",omitempty"`
	Message     string  `cbor:",omitempty"`
	Output      string  `cbor:",omitempty"`
	RetryAfterS float64 `cbor:",omitempty"`
}

// Usage counts tokens.
type Usage struct {
	InputTokens  int  `json:"input_tokens" cbor:",omitempty"`
	OutputTokens int  `json:"output_tokens" cbor:",omitempty"`
	Estimated    bool `json:"estimated" cbor:",omitempty"`
}

// Add adds other to u. The sum is estimated if either operand is.
func (u *Usage) Add(other Usage) {
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.Estimated = u.Estimated || other.Estimated
}
