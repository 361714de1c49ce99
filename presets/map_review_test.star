"""Tests of map_review."""

given.files({"src/f%d.go" % n: "package f\nvar n = %d\n" % n for n in range(70)} | {"logo.png": "\0"})

def test_reviews_every_file():
    given.lanes(a = "Fine.", j = "All fine.")
    actual = run("map_review", files = ["src/f3.go", "src/*.go"], lane = "a", judge_lane = "j")
    expect.equal((len(actual.calls), actual.result["merged"]), (71, "All fine."))
    expect.contains(actual.calls[0].prompt, "The file src/f3.go", "\n2 var n = 3\n")

def test_unreviewed_file_is_inconclusive():
    for failure in (outage("timeout"), ""):
        given.lanes(a = ["Fine.", failure])
        actual = run("map_review", files = ["src/f1.go", "src/f2.go"])
        expect.equal((actual.outcome, [a["ok"] for a in actual.result["answers"]]), ("inconclusive", [True, False]))

def test_unreadable_file_fails_before_any_call():
    given.lane("a")
    for path in ("src/nowhere.go", "logo.png"):
        actual = run_failing("map_review", files = ["src/f1.go", path])
        expect.contains(actual.error, path)
        expect.equal(actual.calls, [])

def test_path_with_leading_dot_is_reviewed_once():
    given.lanes(a = "Fine.")
    expect.equal(len(run("map_review", files = ["./src/f1.go", "./src/f1.g?"]).calls), 1)
