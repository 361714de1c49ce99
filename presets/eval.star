"""Measure review_diff with a council of lanes against one lane asked as often, on diffs with planted bugs.

Without --live it calls no lane, and checks the fixtures and the scorer. The built-in fixtures are model-labelled.
"""

load("@presets//lib/eval/comparison.star", "compare_arms", "format_comparison")
load("@presets//lib/eval/corpus.star", "CORPUS")
load("@presets//lib/eval/fixture.star", "load_fixtures")
load("@presets//lib/eval/scoring.star", "score_findings")
load("@presets//lib/review/prechecks.star", "STATIC")
load("@presets//lib/selection.star", "select_lanes")

meta(tool = False, max_calls = 2000)

def main(
        live = param.bool("Ask real lanes; --dry-run counts the calls first", default = False),
        council_lanes = param.list("The council (default: up to four, of distinct families first)", default = []),
        single_lane = param.lane("The single lane (default: the council's first)", default = None),
        k = param.int("Its calls for each diff, if more than the four roles (default: the council's size)", default = None, min = 1),
        repeats = param.int("Passes over the fixtures", default = 3, min = 1),
        fixtures = param.string("A directory of custom fixtures", default = None),
        only = param.string("Use the fixtures whose id matches this regular expression", default = ""),
        include_prechecks = param.bool("Count the findings of the static checks", default = False),
        timeout_s = param.float("Seconds per call", default = 600, min = 0)):
    cases = [f for f in (load_fixtures(fixtures) if fixtures else CORPUS) if re.search(only, f.id)]
    if not cases:
        fail("no fixture's id matches " + only)
    validate_fixtures(cases)
    counts = {"live": live, "fixtures": len(cases), "planted": sum([len(f.bugs) for f in cases]), "clean": len([f for f in cases if not f.bugs])}
    if not live:
        return counts

    members = select_lanes([name.strip() for names in council_lanes for name in names.split(",")], min_count = 2)
    if len(set(members)) < 2:
        fail("a council needs two lanes: install another, or name two models, as in --council-lanes gpt:MODEL,gpt:OTHER")
    single = pool([single_lane])[0] if single_lane else members[0]
    arms = {"council": members, "single": [single] * (k or len(members))}
    outages = set()

    def run_trial(case, repeat):
        scores = {}
        for arm, lanes in arms.items():
            review = call("review_diff", diff = case.patch, lanes = lanes, timeout_s = timeout_s, project_instructions = False)
            findings = [f for f in review["findings"] if include_prechecks or f["models"] != [STATIC]]
            scores[arm] = None if find_outage(review) else score_findings(case, findings)
            outages.add(find_outage(review))
        return struct(fixture = case, repeat = repeat, scores = scores)

    trials = parallel(lambda pair: run_trial(*pair), [(case, repeat) for repeat in range(repeats) for case in cases], limit = 3)
    compared = compare_arms(trials, len(members))
    setup = {"council": [lane.key for lane in members], "single": single.key, "k": max(4, len(arms["single"])), "repeats": repeats}
    return {"outcome": None if compared["scored"] else "inconclusive"} | counts | setup | compared | {"outages": [why for why in outages if why][:5]}

def validate_fixtures(cases):
    """Fails unless each diff parses and each ideal review scores perfectly."""
    if len(set([case.id for case in cases])) < len(cases):
        fail("two fixtures have the same id")
    for case in cases:
        if not changes(patch = case.patch):
            fail("the diff of %s is empty" % case.id)
        ideal = score_findings(case, case.ideal or [])
        if case.ideal != None and (len(ideal.caught) < ideal.bugs or ideal.alarms):
            fail("the ideal review of %s catches %d of %d bugs, with %d false alarms" % (case.id, len(ideal.caught), ideal.bugs, ideal.alarms))

def find_outage(review):
    """Returns why review was not completed by the requested lanes, or None."""
    reasons = [failure["error"] for failure in review["meta"]["failures"]]
    reasons += [f["check"]["reason"] for f in review["findings"] if f["check"] and not f["check"]["ruling"]]
    if reasons:
        return reasons[0]
    return "a lane failed, and a fallback lane answered" if review["meta"]["stand_ins"] else None

def render(result):
    corpus = "{fixtures} diffs, with {planted} planted bugs; {clean} of them are clean.".format(**result)
    if result["live"]:
        return corpus + " " + format_comparison(result)
    return corpus + " Each ideal review scores perfectly.\nNo lane was asked: add --live to measure, and --dry-run to count the calls first."
