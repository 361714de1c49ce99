// Package executor performs the effects that a script requests. [Executor] dispatches each request
// to a handler. [Mock], [DryRun] and [DenyWrites] wrap it to intercept some requests.
package executor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"cli-bridge/builtins/effect"
	"cli-bridge/lanes/client"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/config"
	"cli-bridge/runtime/event"
	"cli-bridge/runtime/internal/budget"
	"cli-bridge/runtime/internal/command"
	"cli-bridge/runtime/internal/conversation"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/internal/staleness"
	"cli-bridge/runtime/internal/trees"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/route"
	"cli-bridge/runtime/store"
	"cli-bridge/runtime/transcript"
	"cli-bridge/runtime/workspace"
)

// Dependencies are the components of one execution that the handlers use.
type Dependencies struct {
	Workspace *workspace.Workspace
	Tool      *catalog.Tool // the script that is running
	Store     *store.Store
	RunID     string

	Journal       *journal.Journal
	Budget        *budget.Budget
	Events        *event.Log
	Transcript    *transcript.Writer
	Router        *route.Router
	Client        *client.Client
	Trees         *trees.Manager
	Envs          *command.EnvFactory
	Staleness     *staleness.Tracker
	Conversations *conversation.Set

	Ask        job.AskFunc // nil if no user is available
	LanePolicy LanePolicy
	// SetupCommand is run in each new worktree, unless it is "".
	SetupCommand string
	// LinksRuns makes a worktree that continues a stored run record the link in both runs.
	LinksRuns bool
}

// Executor is the journal.Executor that performs effects on this machine.
type Executor struct {
	settings      *config.Config
	budget        *budget.Budget
	treeManager   *trees.Manager
	conversations *conversation.Set

	asks      *askHandler
	builds    *buildHandler
	selection *selectionHandler
	trees     *treeHandler
	diffs     *diffHandler
	applies   *applyHandler
	gates     *gateHandler
	files     *fileHandler
	commands  *commandHandler
	approver  *approver
	inbox     *inbox
	scripts   *scriptLoader
	runs      *runLoader
}

// New returns the executor of one execution.
func New(d Dependencies) *Executor {
	runner := command.Runner{Supervisors: &d.Client.Supervisors, Events: d.Events}
	approver := &approver{journal: d.Journal, ask: d.Ask}
	runs := &runLoader{workspace: d.Workspace, store: d.Store, runID: d.RunID, linksRuns: d.LinksRuns}
	hooks := baseHooks{budget: d.Budget, events: d.Events, transcript: d.Transcript, policy: d.LanePolicy}
	return &Executor{
		settings: d.Workspace.Config, budget: d.Budget, treeManager: d.Trees, conversations: d.Conversations,

		asks: &askHandler{
			workspace: d.Workspace, router: d.Router, hooks: hooks, trees: d.Trees, envs: d.Envs,
			staleness: d.Staleness, conversations: d.Conversations, budget: d.Budget,
		},
		builds: &buildHandler{
			workspace: d.Workspace, router: d.Router, hooks: hooks, trees: d.Trees, envs: d.Envs,
			journal: d.Journal, events: d.Events, store: d.Store, runID: d.RunID,
		},
		selection: &selectionHandler{workspace: d.Workspace, router: d.Router, client: d.Client, trees: d.Trees, events: d.Events},
		trees: &treeHandler{
			workspace: d.Workspace, trees: d.Trees, envs: d.Envs, runner: runner, events: d.Events,
			runs: runs, outputDir: d.Store.RunDir(d.RunID), setupCommand: d.SetupCommand,
		},
		diffs:    &diffHandler{workspace: d.Workspace, trees: d.Trees, envs: d.Envs, events: d.Events, store: d.Store, runID: d.RunID},
		applies:  &applyHandler{workspace: d.Workspace, trees: d.Trees, staleness: d.Staleness, approver: approver, events: d.Events, store: d.Store, runID: d.RunID},
		gates:    &gateHandler{stateDir: d.Workspace.Dirs.State, trees: d.Trees, envs: d.Envs, runner: runner, events: d.Events},
		files:    &fileHandler{workspace: d.Workspace, store: d.Store, runID: d.RunID},
		commands: &commandHandler{workspace: d.Workspace, envs: d.Envs, runner: runner, approver: approver, journal: d.Journal, staleness: d.Staleness, store: d.Store},
		approver: approver,
		runs:     runs,
		inbox:    &inbox{store: d.Store, runID: d.RunID},
		scripts:  &scriptLoader{workspace: d.Workspace, caller: d.Tool, journal: d.Journal},
	}
}

// UnansweredQuestions returns the questions that paused the run. No effect may be running.
func (e *Executor) UnansweredQuestions() []job.Question { return e.approver.unanswered }

// InboxCursor returns the ID of the last steering instruction that the script has read. No effect may be running.
func (e *Executor) InboxCursor() int64 { return e.inbox.cursor }

// HasGateError reports whether a test command of this execution produced no verdict.
func (e *Executor) HasGateError() bool { return e.gates.hasGateError.Load() }

// KeyContext implements journal.Executor.
func (e *Executor) KeyContext(request effect.Request) (keyContext []string) {
	_, treeIDs := request.Normalize()
	for _, id := range treeIDs {
		if request.Panel != nil {
			keyContext = append(keyContext, formatAuthorsForKey(e.treeManager.Get(id).Authors()))
		} else {
			keyContext = append(keyContext, e.treeManager.Get(id).StateID())
		}
	}
	if request.Ask != nil && request.Ask.Conversation != "" {
		keyContext = append(keyContext, e.conversations.Digest(request.Ask.Conversation))
	}
	return keyContext
}

// formatAuthorsForKey lists each field explicitly, so that a new field of effect.Lane changes no journal key.
func formatAuthorsForKey(authors []effect.Lane) string {
	formatted := make([]string, len(authors))
	for i, a := range authors {
		formatted[i] = fmt.Sprintf("{%s %s %s %s %d %t}", a.Key, a.Model, a.Family, a.Cost, a.Strength, a.IsPanelMember)
	}
	return "[" + strings.Join(formatted, " ") + "]"
}

// Execute implements journal.Executor.
func (e *Executor) Execute(ctx context.Context, task *journal.Task) (journal.Record, error) {
	switch request := task.Request; {
	case request.Ask != nil:
		return e.asks.ask(ctx, *request.Ask)
	case request.Build != nil:
		return e.builds.build(ctx, task)
	case request.Pool != nil:
		return e.selection.selectPool(ctx, *request.Pool)
	case request.Panel != nil:
		return e.selection.selectPanel(ctx, *request.Panel)
	case request.LaneStates != nil:
		return e.selection.listStates(ctx, *request.LaneStates)

	case request.OpenTree != nil:
		return e.trees.open(ctx, *request.OpenTree)
	case request.CloseTree != nil:
		return journal.Record{}, e.treeManager.Close(ctx, request.CloseTree.Tree)
	case request.TreeExec != nil:
		return e.trees.exec(ctx, *request.TreeExec)
	case request.TreeRead != nil:
		return e.trees.readFile(ctx, *request.TreeRead)
	case request.TreeWrite != nil:
		return e.trees.writeFile(ctx, *request.TreeWrite)
	case request.TreeExists != nil:
		return e.trees.checkExists(ctx, *request.TreeExists)
	case request.TreeSave != nil:
		return e.trees.saveCopy(ctx, *request.TreeSave)
	case request.TreeVerify != nil:
		return e.gates.verify(ctx, *request.TreeVerify)
	case request.TreeDiff != nil:
		return e.diffs.diffTree(ctx, *request.TreeDiff)
	case request.Changes != nil:
		return e.diffs.diffCheckout(ctx, *request.Changes)
	case request.TreeMerge != nil:
		return e.applies.merge(ctx, *request.TreeMerge)
	case request.TreeApply != nil:
		return e.applies.apply(ctx, task)

	case request.Read != nil:
		return e.files.read(*request.Read)
	case request.Exists != nil:
		return e.files.checkExists(*request.Exists)
	case request.Glob != nil:
		return e.files.glob(ctx, *request.Glob)
	case request.Artifact != nil:
		return e.files.saveArtifact(*request.Artifact)
	case request.Exec != nil:
		return e.commands.exec(ctx, *request.Exec)
	case request.Act != nil:
		return e.commands.act(ctx, task)

	case request.Approve != nil:
		yes, err := e.approver.askUser(ctx, task.Key, request.Approve.Question)
		return journal.Record{Result: effect.Result{Bool: yes}}, err
	case request.Inbox != nil:
		return e.inbox.read()
	case request.Script != nil:
		return e.scripts.load(task)
	case request.LoadRun != nil:
		return e.runs.load(*request.LoadRun)
	case request.Setting != nil:
		value, err := e.settings.JSON(request.Setting.Key)
		return journal.Record{Result: effect.Result{Text: value}}, err
	case request.Budget != nil:
		return journal.Record{Result: effect.Result{BudgetUsage: new(e.budget.TotalUsage())}}, nil
	case request.Sleep != nil:
		return journal.Record{}, e.budget.SleepUntil(ctx, time.Now().Add(config.Seconds(request.Sleep.Seconds).Duration()))
	}
	return journal.Record{}, errors.New("internal error: the effect request has no field set")
}

// Restore implements journal.Executor.
func (e *Executor) Restore(ctx context.Context, task *journal.Task, record *journal.Record) error {
	switch request := task.Request; {
	case request.Ask != nil:
		return e.asks.restore(ctx, task, record)
	case request.Build != nil:
		return e.builds.restore(ctx, *request.Build, record)
	case request.OpenTree != nil:
		return e.trees.restoreOpen(ctx, *request.OpenTree, record)
	case request.TreeExec != nil:
		return e.trees.restoreExec(ctx, *request.TreeExec, record)
	case request.TreeVerify != nil:
		return e.gates.restore(ctx, *request.TreeVerify, record)
	case request.TreeApply != nil:
		return e.applies.restore(ctx, *request.TreeApply, record)
	case request.Inbox != nil:
		e.inbox.restore(record)
	}
	return nil
}
