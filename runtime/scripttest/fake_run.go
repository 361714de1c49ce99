package scripttest

import (
	"errors"
	"fmt"

	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
	"cli-bridge/runtime/route"
)

// fakeRun performs the effects of one script execution against a fixture, and records them.
type fakeRun struct {
	fixture  *fixture
	scripts  scriptLoader
	resolver responseResolver
	router   *route.Router // use it through prepareRouter; it records the actual family of each panel member

	includePaid bool
	maxCalls    int
	maxCredits  *float64 // nil is no limit; stub lanes cost no credits

	elapsedSeconds float64          // the simulated clock
	otherCheckouts map[string]memFS // by directory; see locateDir
	trees          []*memTree
	calls          []*laneCall
	countedCalls   int // the calls that count against maxCalls
	commandLines   []string
	questions      []string
	logs           []string
	artifacts      memFS // the latest content, by name
	savedFiles     memFS // every version, by the path that the script received
	// fixtureErr is a missing or invalid response in the fixture. It fails the test, even under run_failing.
	fixtureErr error
}

func (s *suite) newRun() *fakeRun {
	return &fakeRun{
		fixture: s.fixture, scripts: s.scripts, resolver: responseResolver{module: s.module, logs: &s.fixture.logs},
		router:   &route.Router{ProcessState: &route.ProcessState{}},
		maxCalls: signature.DefaultMaxCalls, artifacts: memFS{}, savedFiles: memFS{}, otherCheckouts: map[string]memFS{},
	}
}

// simulateEffect returns the result of request and its simulated duration.
func (r *fakeRun) simulateEffect(request effect.Request) (result effect.Result, seconds float64, err error) {
	switch {
	case request.Ask != nil:
		return r.callLanes(*request.Ask, false)
	case request.Build != nil:
		return r.callLanes(effect.Ask{Call: request.Build.Call, Tree: request.Build.Tree}, true)
	case request.TreeExec != nil:
		return r.execInTree(*request.TreeExec)
	case request.TreeVerify != nil:
		return r.verifyTree(*request.TreeVerify)
	case request.Exec != nil:
		return r.exec(*request.Exec)
	case request.Sleep != nil:
		return result, request.Sleep.Seconds, nil
	}
	result, err = r.simulateZeroDurationEffect(request)
	return result, 0, err
}

// simulateZeroDurationEffect returns the result of a request that takes no simulated time.
func (r *fakeRun) simulateZeroDurationEffect(request effect.Request) (result effect.Result, err error) {
	switch {
	case request.Pool != nil:
		result.Lanes, err = r.selectPool(*request.Pool)
	case request.Panel != nil:
		result, err = r.selectPanel(*request.Panel)
	case request.LaneStates != nil:
		result.States = r.prepareRouter(nil).ListStates(request.LaneStates.Names)
	case request.Setting != nil:
		result.Text, err = r.fixture.settings.JSON(request.Setting.Key)
	case request.Script != nil:
		result.Program, err = r.scripts.load(request.Script.Name)
	case request.Budget != nil:
		result.BudgetUsage = r.getBudgetUsage()
	case request.Approve != nil:
		result.Bool = r.askUser(request.Approve.Question)
	case request.Act != nil:
		result = r.act(*request.Act)
	case request.Inbox != nil:
		result.Texts = r.fixture.popInbox()
	case request.Read != nil:
		result.Text, err = r.readFile(request.Read.Path)
	case request.Exists != nil:
		result.Bool, err = r.checkExists(*request.Exists)
	case request.Glob != nil:
		result.Texts, err = r.glob(request.Glob.Pattern)
	case request.Artifact != nil:
		result.Text, err = r.saveArtifact(*request.Artifact)
	case request.Changes != nil:
		result.Diff, err = r.diffCheckout(*request.Changes)
	case request.OpenTree != nil:
		if result.Tree, err = r.openTree(*request.OpenTree); result.Tree != 0 {
			result.Texts, err = r.mergeBaseRun(r.trees[result.Tree-1], *request.OpenTree)
		}
	case request.LoadRun != nil:
		result.Run, err = r.loadRun(request.LoadRun.ID)
	case request.CloseTree != nil:
		r.trees[request.CloseTree.Tree-1].isClosed = true
	default:
		_, treeIDs := request.Normalize()
		if len(treeIDs) != 1 {
			r.fixtureErr = errors.New("the script uses a builtin that cli-bridge test does not support")
			return result, r.fixtureErr
		}
		return r.simulateTreeEffect(request, treeIDs[0])
	}
	return result, err
}

func (r *fakeRun) getBudgetUsage() *effect.BudgetUsage {
	usage := &effect.BudgetUsage{Calls: r.countedCalls, MaxCalls: r.maxCalls, Seconds: r.elapsedSeconds}
	if r.maxCredits != nil {
		usage.MaxCredits, usage.HasMaxCredits = *r.maxCredits, true
	}
	return usage
}

// askUser returns the fixture's next approval, or sets fixtureErr if there is none.
func (r *fakeRun) askUser(question string) (yes bool) {
	r.questions = append(r.questions, question)
	if len(r.fixture.approvals) == 0 {
		r.fixtureErr = fmt.Errorf("the script asks the user %q, but no answer remains; add one with given.approvals", question)
		return false
	}
	yes, r.fixture.approvals = r.fixture.approvals[0], r.fixture.approvals[1:]
	return yes
}
