"""Tests of migrate."""

OLD = {"a.js": "var a\n", "b.js": "var b\n", "notes.md": "var\n"}

given.files(OLD)
given.command("npm test", lambda call: exits(1, "b is broken") if "broken" in call.files["b.js"] else "ok")

def new_write_reply(path, text):
    return reply("done", files = {path: text})

def run_migrate(a = new_write_reply("a.js", "let a\n"), b = new_write_reply("b.js", "let b\n"), apply = True):
    given.lanes(builder = by_label({"a.js": a, "b.js": b}))
    return run("migrate", change = "Use let", files = "*.js", check = "npm test", apply = apply)

def test_every_file_is_applied():
    actual = run_migrate()
    expect.equal((actual.outcome, actual.files), ("approved", OLD | {"a.js": "let a\n", "b.js": "let b\n"}))

def test_without_apply_returns_only_patch():
    actual = run_migrate(apply = False)
    expect.equal(actual.files, OLD)
    expect.contains(actual.result["diff"]["patch"], "+let a", "+let b")

def test_failed_check_triggers_repair():
    actual = run_migrate(b = [new_write_reply("b.js", "broken\n"), new_write_reply("b.js", "let b\n")])
    expect.equal(actual.outcome, "approved")
    expect.contains(actual.calls[-1].prompt, "b is broken")

def test_failing_file_is_skipped_and_others_are_applied():
    actual = run_migrate(b = new_write_reply("b.js", "broken\n"))
    expect.equal((actual.outcome, actual.result["left"]), ("inconclusive", {"b.js": "the check fails"}))
    expect.equal(actual.files, OLD | {"a.js": "let a\n"})

def test_unrelated_changes_and_outages_are_not_applied():
    actual = run_migrate(a = reply("done", files = {"a.js": "let a\n", "notes.md": "let\n"}), b = outage("limit", files = {"b.js": "le"}))
    expect.equal((list(actual.result["left"]), actual.files), (["a.js", "b.js"], OLD))

def test_conflicting_changes_are_not_applied():
    given.command("npm test", lambda call: exits(1) if "let" in call.files["a.js"] and "let" in call.files["b.js"] else "ok")
    actual = run_migrate()
    expect.equal((actual.outcome, actual.files), ("rejected", OLD))

def test_invalid_input_fails_before_any_call():
    given.lanes(builder = "done")
    given.command("npm test", exits(1))
    expect.contains(run_failing("migrate", change = "Use let", files = "*.ts").error, "no file matches *.ts")
    actual = run_failing("migrate", change = "Use let", files = "*.js", check = "npm test")
    expect.contains(actual.error, "fails before any change")
    expect.equal(actual.calls, [])
