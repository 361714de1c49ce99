package effect

// LoadRun requests the Run of an earlier or concurrent run.
type LoadRun struct {
	ID string `cbor:",omitempty"`
}

// StoredRun is a run as a script sees it.
type StoredRun struct {
	ID      string `cbor:",omitempty"`
	Tool    string `cbor:",omitempty"`
	Status  string `cbor:",omitempty"`
	Outcome string `cbor:",omitempty"`
	Args    string `cbor:",omitempty"` // a JSON object of the script's parameters, with defaults
	Result  string `cbor:",omitempty"` // JSON, or ""
	Parent  string `cbor:",omitempty"` // the ID of the run that this one continued

	// The remaining fields describe the run's patch. Diff is nil if it has none.
	Diff      *Diff   `cbor:",omitempty"`
	IsApplied bool    `cbor:",omitempty"`
	Builder   string  `cbor:",omitempty"` // "key" or "key:model" of the last build
	Checks    []Check `cbor:",omitempty"`
}

// Check is the result of a TreeVerify of a whole patch.
type Check struct {
	Line   CommandLine `cbor:",omitempty"`
	Status GateStatus  `cbor:",omitempty"`
	Output string      `cbor:",omitempty"`
}
