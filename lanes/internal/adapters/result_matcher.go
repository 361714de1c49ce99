package adapters

import (
	"cmp"
	"slices"

	"cli-bridge/lanes/internal/subprocess"
)

type toolResult struct {
	id, output string
	hasFailed  bool
}

// resultMatcher is for a CLI whose stdout omits that a tool call failed. It delays each result on
// stdout until the session's log has the result with the same key. Either may arrive first.
type resultMatcher struct {
	state       *subprocess.CallState
	printed     []printedResult // those without a logged result, oldest first
	loggedByKey map[string]toolResult
}

type printedResult struct {
	key    string
	result toolResult
}

// maxLoggedResults bounds the memory for the logged results that stdout never prints.
const maxLoggedResults = 256

func (m *resultMatcher) addPrinted(key string, result toolResult) {
	logged, isLogged := m.loggedByKey[key]
	if !isLogged {
		m.printed = append(m.printed, printedResult{key, result})
		return
	}
	delete(m.loggedByKey, key)
	m.report(result, logged)
}

func (m *resultMatcher) addLogged(key string, result toolResult) {
	if index := slices.IndexFunc(m.printed, func(p printedResult) bool { return p.key == key }); index >= 0 {
		m.report(m.printed[index].result, result)
		m.printed = slices.Delete(m.printed, index, index+1)
		return
	}
	if m.loggedByKey == nil || len(m.loggedByKey) == maxLoggedResults {
		m.loggedByKey = map[string]toolResult{}
	}
	m.loggedByKey[key] = result
}

// flush reports the printed results that have no logged result.
func (m *resultMatcher) flush() {
	for _, printed := range m.printed {
		m.report(printed.result, toolResult{})
	}
	m.printed = nil
}

func (m *resultMatcher) report(printed, logged toolResult) {
	m.state.ReportToolEnd(printed.id, cmp.Or(printed.output, logged.output), printed.hasFailed || logged.hasFailed)
}
