// Package builtins implements the language of workflow scripts: Starlark and its predeclared functions. It
// performs no I/O. Each side effect becomes an [effect.Request], which an [effect.Handler] executes.
package builtins

import (
	starmath "go.starlark.net/lib/math"
	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"cli-bridge/builtins/signature"
)

// Predeclared returns the names that a script can use in addition to Starlark's universe.
func Predeclared() starlark.StringDict {
	names := Functions{
		"meta": ignoreDeclaration, "call": callScript, "parallel": runInParallel,
		"ask": askLane, "pool": selectPool, "panel": selectPanel, "vote": tallyVotes, "rank": tallyRankings,
		"worktree": createWorktree, "changes": readChanges, "exec": executeCommand, "artifact": saveArtifact,
		"approve": requestApproval, "act": approveAndExecuteCommands, "inbox": readInbox, "budget": readBudget, "lane_states": laneStates, "setting": readSetting,
		"load_run": loadRun, "log": logMessage, "phase": reportPhase, "sleep": sleepForSeconds, "sum": sumNumbers, "round": roundNumber, "fence": formatCodeFence,
	}.NewBuiltins("")
	params := Functions{}
	for _, kind := range signature.Kinds {
		params[kind] = ignoreDeclaration
	}
	names["param"] = params.NewModule("param")
	names["fs"] = Functions{"read": fsRead, "glob": fsGlob, "exists": fsExists, "readable": fsReadable}.NewModule("fs")
	names["json"] = jsonFunctions.NewModule("json")
	names["re"] = regexpFunctions.NewModule("re")
	names["math"] = starmath.Module
	names["struct"] = starlark.NewBuiltin("struct", starlarkstruct.Make)
	return names
}

// ignoreDeclaration implements meta and param.* as no-ops: package signature evaluates them from the syntax tree.
func ignoreDeclaration(*BuiltinCall) (starlark.Value, error) { return starlark.None, nil }
