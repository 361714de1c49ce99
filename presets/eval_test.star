"""Tests of eval."""

load("@presets//lib/eval/corpus.star", "CORPUS")
load("@presets//lib/eval/scoring.star", "score_findings")
load("@presets//lib/eval/statistics.star", "compute_calibration", "compute_sign_flip_p", "summarize_sample")

SILENT = {"findings": []}
EXPORT = [f for f in CORPUS if f.id == "py-export"][0]

def new_reviewer(findings_for):
    """Returns a lane that confirms every cross-check, and reports findings_for(fixture) in a review."""

    def answer(call):
        if call.label == "checking":
            return {name: {"ruling": "serious", "reason": ""} for name in re.findall(r"## (claim_\d+)", call.prompt)}
        case = [f for f in CORPUS if "=== %s (" % f.patch.split("\n")[1].removeprefix("+++ b/") in call.prompt][0]
        return {"findings": [finding | {"evidence": "", "recommendation": ""} for finding in findings_for(case)]}

    return answer

PERFECT = new_reviewer(lambda case: case.ideal)
BLIND = new_reviewer(lambda case: [])

def test_without_live_validates_corpus_and_makes_no_call():
    actual = run("eval")
    expect.true(actual.result["fixtures"] >= 30 and actual.result["clean"] >= 8)
    expect.equal(actual.calls, [])

def test_every_planted_bug_is_reported_and_scored():
    given.lanes(blind = BLIND, sharp = PERFECT)
    actual = run("eval", live = True, repeats = 1)
    council, single = actual.result["arms"]["council"], actual.result["arms"]["single"]
    expect.equal([council[name]["mean"] for name in ("recall", "precision", "exact_severity", "false_alarms")], [1, 1, 1, 0])
    expect.equal((single["recall"]["mean"], single["precision"]["mean"], actual.result["p_recall"]), (0, None, 0))
    expect.contains(actual.text, "| recall | 1.0 | 0.0 |", "| go-retry: shadowed-error | 1 of 1 | 0 of 1 |")

def test_prompts_do_not_leak_labels():
    given.lanes(a = SILENT, b = SILENT)
    prompts = "".join([call.prompt for call in run("eval", live = True, repeats = 1, only = "export|clean-etag").calls])
    expect.lacks(prompts, "py-export", "clean-etag", "exhausted", "protects nothing")

def test_outage_or_invalid_answer_is_excluded_and_counted():
    for failure in (outage("limit"), "No issues found."):
        given.lanes(a = PERFECT, b = lambda call: failure if "export.py" in call.prompt else PERFECT)
        actual = run("eval", live = True, repeats = 2, only = "py-export|py-tags", council_lanes = "a,b")
        council = actual.result["arms"]["council"]
        expect.equal((actual.result["scored"], actual.result["left_out"], council["outages"]), (2, 2, 2))
        expect.equal(council["recall"], {"mean": 1, "sd": 0, "n": 2})

def test_no_scored_trial_yields_no_measures():
    given.lanes(a = outage("auth", "log in"), b = outage("auth", "log in"))
    actual = run("eval", live = True, only = "py-tags")
    expect.equal((actual.outcome, actual.result["arms"]["single"]["recall"]["mean"]), ("inconclusive", None))
    expect.contains(actual.text, "log in")

def test_prechecks_count_only_with_include_prechecks():
    given.lanes(a = BLIND, b = BLIND)
    for include, alarms in [(False, 0), (True, 1)]:
        actual = run("eval", live = True, repeats = 1, only = "sh-clean", include_prechecks = include)
        expect.equal(actual.result["arms"]["council"]["decoy_alarms"]["mean"], alarms)

def test_council_requires_two_lanes():
    given.lane("claude", BLIND, cost = "limited", host = True)
    expect.contains(run_failing("eval", live = True).error, "a council needs two lanes")
    given.lane("gpt", BLIND, cost = "limited")
    expect.equal(run("eval", live = True, repeats = 1, only = "py-tags").result["council"], ["gpt", "claude"])

def test_match_requires_file_line_and_keywords_and_counts_once():
    right = EXPORT.ideal[0]
    for findings, caught, alarms in [
        ([right, right], 1, 1),
        ([right | {"line": right["line"] + 3, "file": "export.py"}], 1, 0),
        ([right | {"line": None}], 1, 0),
        ([right | {"line": right["line"] - 4}], 0, 1),
        ([right | {"file": "other.py"}], 0, 1),
        ([right | {"title": "Rename 100 things"}], 0, 1),
    ]:
        scored = score_findings(EXPORT, findings)
        expect.equal((findings, len(scored.caught), scored.alarms), (findings, caught, alarms))

def test_statistics():
    expect.equal(summarize_sample([0.2, None, 0.4, 0.6]), {"mean": 0.4, "sd": 0.2, "n": 3})
    expect.equal([compute_sign_flip_p(d) for d in ([1] * 5, [1, -1, 0], [1, 1, 0.5, -0.5])], [0.0625, 1, 0.375])
    expect.equal(compute_calibration([(0.5, True)] * 30 + [(0.5, False)] * 20), {"brier": 0.25, "ece": 0.1, "n": 50})
    expect.equal(compute_calibration([(0.5, True)] * 49), None)

def test_loads_fixtures_from_directory():
    expected = {"id": "mine", "bugs": [{"id": "b", "file": "x.py", "line": 1, "severity": "high", "must_match_any": [["zero", "divide"]]}]}
    given.files({
        "cases/one/case.diff": "--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-a / 2\n+a / 0\n",
        "cases/one/expected.json": json.encode(expected),
        "cases/one/ideal.json": json.encode([{"file": "x.py", "line": 1, "title": "Divides by zero"}]),
    })
    expect.equal(run("eval", fixtures = "cases").result, {"live": False, "fixtures": 1, "planted": 1, "clean": 0})
    given.files({"cases/one/ideal.json": "[]"})
    expect.contains(run_failing("eval", fixtures = "cases").error, "the ideal review of mine catches 0 of 1")
    given.files({"cases/one/expected.json": "{"})
    expect.contains(run_failing("eval", fixtures = "cases").error, "cases/one/expected.json is not")
    expect.contains(run_failing("eval", fixtures = "nowhere").error, "nowhere")

def test_calls_omit_project_instructions():
    given.lanes(a = PERFECT, b = BLIND)
    expect.equal(set([call.instructions for call in run("eval", live = True, repeats = 1, only = "py-export").calls]), set([False]))
