package effect

// Normalize returns a copy of the request without the fields that must not affect its journal key: the label or
// reason, the timeout of a lane call or a gate, the excluded families, the version of the instruction files, and
// the worktree IDs. It returns those IDs separately.
func (r Request) Normalize() (Request, []TreeID) {
	var trees []TreeID
	extractTree := func(id *TreeID) {
		if *id != 0 {
			trees, *id = append(trees, *id), 0
		}
	}
	switch {
	case r.Ask != nil:
		r.Ask = new(*r.Ask)
		r.Ask.Label, r.Ask.TimeoutS, r.Ask.ExcludedFamilies = "", 0, nil
		r.Ask.CommittedInstructions, r.Ask.InstructionsBeforePatch = false, ""
		extractTree(&r.Ask.Tree)
	case r.Build != nil:
		r.Build = new(*r.Build)
		r.Build.Label, r.Build.TimeoutS, r.Build.ExcludedFamilies = "", 0, nil
		r.Build.CommittedInstructions, r.Build.InstructionsBeforePatch = false, ""
		extractTree(&r.Build.Tree)
	case r.Panel != nil:
		r.Panel = new(*r.Panel)
		trees, r.Panel.Trees = r.Panel.Trees, nil
	case r.TreeExec != nil:
		r.TreeExec = new(*r.TreeExec)
		extractTree(&r.TreeExec.Tree)
	case r.TreeVerify != nil:
		r.TreeVerify = new(*r.TreeVerify)
		r.TreeVerify.TimeoutS = 0
		extractTree(&r.TreeVerify.Tree)
	case r.TreeExists != nil:
		r.TreeExists = new(*r.TreeExists)
		extractTree(&r.TreeExists.Tree)
	case r.TreeRead != nil:
		r.TreeRead = new(*r.TreeRead)
		extractTree(&r.TreeRead.Tree)
	case r.TreeWrite != nil:
		r.TreeWrite = new(*r.TreeWrite)
		extractTree(&r.TreeWrite.Tree)
	case r.TreeDiff != nil:
		r.TreeDiff = new(*r.TreeDiff)
		extractTree(&r.TreeDiff.Tree)
	case r.OpenTree != nil:
		r.OpenTree = new(*r.OpenTree)
		extractTree(&r.OpenTree.From)
	case r.TreeMerge != nil:
		r.TreeMerge = new(*r.TreeMerge)
		extractTree(&r.TreeMerge.Tree)
	case r.TreeApply != nil:
		r.TreeApply = new(*r.TreeApply)
		extractTree(&r.TreeApply.Tree)
	case r.TreeSave != nil:
		r.TreeSave = new(*r.TreeSave)
		extractTree(&r.TreeSave.Tree)
	case r.Act != nil:
		r.Act = &Act{Commands: r.Act.Commands}
	case r.CloseTree != nil:
		r.CloseTree = new(*r.CloseTree)
		extractTree(&r.CloseTree.Tree)
	}
	return r, trees
}
