package effect

// Kind describes one type of Request.
type Kind struct {
	// Name is stored in the journal, and must not change.
	Name string
	// IsReplayable is true if a resume reuses the recorded result. Other effects
	// read current state or cost nothing, and are executed again.
	IsReplayable bool
}

// Kind returns the kind of the request, or the zero Kind if no field is set.
func (r Request) Kind() Kind {
	switch {
	case r.Ask != nil:
		return Kind{"ask", true}
	case r.Build != nil:
		return Kind{"build", true}
	case r.Pool != nil:
		return Kind{"pool", true}
	case r.Panel != nil:
		return Kind{"panel", true}
	case r.OpenTree != nil:
		return Kind{"worktree", true}
	case r.TreeExec != nil:
		return Kind{"tree.exec", true}
	case r.TreeVerify != nil:
		return Kind{"tree.verify", true}
	case r.TreeApply != nil:
		return Kind{"tree.apply", true}
	case r.TreeSave != nil:
		return Kind{"tree.save", true}
	case r.Approve != nil:
		return Kind{"approve", true}
	case r.Act != nil:
		return Kind{"act", true}
	case r.Inbox != nil:
		return Kind{"inbox", true}
	case r.Budget != nil:
		return Kind{"budget", true}
	case r.LoadRun != nil:
		return Kind{"load_run", true}
	case r.Sleep != nil:
		return Kind{"sleep", true}
	case r.LaneStates != nil:
		return Kind{Name: "lane_states"}
	case r.Setting != nil:
		return Kind{Name: "setting"}
	case r.TreeExists != nil:
		return Kind{Name: "tree.exists"}
	case r.TreeMerge != nil:
		return Kind{Name: "tree.merge"}
	case r.TreeRead != nil:
		return Kind{Name: "tree.read"}
	case r.TreeWrite != nil:
		return Kind{Name: "tree.write"}
	case r.TreeDiff != nil:
		return Kind{Name: "tree.diff"}
	case r.CloseTree != nil:
		return Kind{Name: "tree.close"}
	case r.Changes != nil:
		return Kind{Name: "changes"}
	case r.Exec != nil:
		return Kind{Name: "exec"}
	case r.Read != nil:
		return Kind{Name: "fs.read"}
	case r.Glob != nil:
		return Kind{Name: "fs.glob"}
	case r.Exists != nil:
		return Kind{Name: "fs.exists"}
	case r.Artifact != nil:
		return Kind{Name: "artifact"}
	case r.Script != nil:
		return Kind{Name: "call"}
	}
	return Kind{}
}
