package effect

// Approve asks the user a yes-or-no question. It sets Result.Bool.
type Approve struct {
	Question string `cbor:",omitempty"`
}

// Act asks the user to approve Commands, and then runs each once, stopping at the first failure. It sets
// Result.Bool if the user approved, and Result.Commands to the results.
type Act struct {
	Commands []CommandLine `cbor:",omitempty"`
	Reason   string        `cbor:"Why,omitempty"`
}

// Inbox sets Result.Texts to the steering instructions that were queued since the previous Inbox request.
type Inbox struct{}

// Budget sets Result.BudgetUsage.
type Budget struct{}

// BudgetUsage is a run's usage, summed over its resumes, and its limits. A zero DeadlineS means no deadline. A
// zero MaxCredits means no limit unless HasMaxCredits is set.
type BudgetUsage struct {
	Calls      int     `cbor:",omitempty"`
	MaxCalls   int     `cbor:",omitempty"`
	Credits    float64 `cbor:",omitempty"`
	MaxCredits float64 `cbor:",omitempty"`
	Seconds    float64 `cbor:",omitempty"`
	DeadlineS  float64 `cbor:",omitempty"`

	HasMaxCredits bool `cbor:",omitempty"`
}
