package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
)

// plan is a random workflow that planScript executes. Each answer is the call's prompt
// plus a serial number, and each prompt contains the previous answer.
type plan struct {
	Kind  string `json:"kind"` // a leaf: ask, fail, build; with Steps: sequence, parallel, race
	Name  string `json:"name"`
	Steps []plan `json:"steps"`
}

const planScript = `meta(writes = True)

def main(plan = param.dict()):
    return follow(plan, "")

def follow(plan, before):
    kind, prompt = plan["kind"], plan["name"] + "<" + before
    if kind in ("ask", "fail"):
        reply = ask(prompt, lane = "a")
        return {"last": reply.text if reply else reply.error.kind}
    if kind == "build":
        tree = worktree()
        first = tree.build(prompt, lane = "a").text
        test = tree.exec("echo $$ | tr -d '\\n'; echo tested >> log; exit 1").output
        second = tree.build("%s-again<%s" % (plan["name"], test), lane = "a").text
        return {"last": second, "first": first, "test": test, "log": tree.read("log")}
    if kind == "sequence":
        steps = []
        for step in plan["steps"]:
            steps.append(follow(step, before))
            before = steps[-1]["last"]
    else:
        steps = parallel(lambda step: follow(step, before), plan["steps"], until = any if kind == "race" else None)
    return {"last": [step for step in steps if step][-1]["last"], "steps": steps}
`

// planLaneVars configures the stub lanes to answer a plan. $ROUND numbers the executions of one run.
var planLaneVars = []string{
	`ASK=p=$(tail -n 1 "$prompt"); case $p in fail*) crash;; esac; echo "$p#$ROUND.$n"`,
	`BUILD=eval "$ASK" > .answer; cat .answer >> log; cat .answer; rm .answer`,
	"CLI_BRIDGE_RETRIES=0", "CLI_BRIDGE_A_MAX_PARALLEL=16",
}

func generatePlan(random *rand.Rand, depth int) plan {
	if depth > 0 && (depth > 1 || random.IntN(2) == 0) {
		p := plan{Kind: []string{"sequence", "parallel", "race"}[random.IntN(3)]}
		for range 2 + random.IntN(2) {
			p.Steps = append(p.Steps, generatePlan(random, depth-1))
		}
		return p
	}
	kind := []string{"ask", "ask", "ask", "twin", "twin", "fail", "build"}[random.IntN(7)]
	if kind == "twin" {
		return plan{Kind: "ask", Name: "twin"}
	}
	return plan{Kind: kind, Name: fmt.Sprint(kind, random.Uint32())}
}

// isBuildLog reports whether log contains first and last once each, in that order. Each may
// be preceded by the answers of killed attempts at the same build.
func isBuildLog(log, first, last string) bool {
	pattern := func(answer string) string {
		return `(` + regexp.QuoteMeta(extractPrompt(answer)) + `#[\d.]+\n)*` + regexp.QuoteMeta(answer) + `\n`
	}
	return regexp.MustCompile(`^`+pattern(first)+`tested\n`+pattern(last)+`$`).MatchString(log) && strings.Count(log, first+"\n") == 1 && strings.Count(log, last+"\n") == 1
}

// countMaxSends returns the maximum number of times that the plan sends prompt.
func (p plan) countMaxSends(prompt string) (count int) {
	if strings.HasPrefix(prompt, p.Name+"<") || strings.HasPrefix(prompt, p.Name+"-again<") {
		count++
	}
	for _, step := range p.Steps {
		count += step.countMaxSends(prompt)
	}
	return count
}

// planResult is the value that planScript returns for a plan.
type planResult struct {
	Last, First, Test, Log string
	Steps                  []*planResult
}

// validateReport returns an error if no uninterrupted run could produce the JSON report
// in result. It deletes from answers each answer that the result uses.
func (p plan) validateReport(result string, answers map[string]bool) error {
	var report struct{ Result *planResult }
	if err := json.Unmarshal([]byte(result), &report); err != nil {
		return err
	}
	return p.validateResult(report.Result, "", answers)
}

// validateResult is validateReport for one step, where previous is the answer that precedes it.
func (p plan) validateResult(actual *planResult, previous string, answers map[string]bool) error {
	consumeAnswer := func(answer, prompt string) bool {
		defer delete(answers, answer)
		return answers[answer] && extractPrompt(answer) == prompt
	}
	var ok bool
	switch {
	case actual == nil:
	case p.Kind == "ask":
		ok = consumeAnswer(actual.Last, p.Name+"<"+previous)
	case p.Kind == "fail":
		ok = actual.Last == "failed"
	case p.Kind == "build":
		ok = consumeAnswer(actual.First, p.Name+"<"+previous) && consumeAnswer(actual.Last, p.Name+"-again<"+actual.Test) && isBuildLog(actual.Log, actual.First, actual.Last)
	case len(actual.Steps) == len(p.Steps):
		finished := 0
		for i, step := range actual.Steps {
			if step == nil && p.Kind == "race" {
				continue
			}
			if err := p.Steps[i].validateResult(step, previous, answers); err != nil {
				return err
			}
			finished++
			if p.Kind == "sequence" {
				previous = step.Last
			}
		}
		ok = p.Kind != "race" || finished == 1
	}
	if !ok {
		return fmt.Errorf("after %q, %s cannot produce %s", previous, toJSON(p), toJSON(actual))
	}
	return nil
}

// extractPrompt returns answer without its serial number.
func extractPrompt(answer string) string { return answer[:max(0, strings.LastIndexByte(answer, '#'))] }
