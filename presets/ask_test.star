"""Tests of ask."""

def test_sends_unmodified_task():
    given.lanes(a = "Paris", b = outage())
    actual = run("ask", lane = "a", task = "Capital of France?", model = "big", effort = "high", images = ["map.png"])
    expect.equal(actual.text, "Paris")
    call = actual.calls[0]
    expect.equal([call.prompt, call.model, call.effort, call.images], ["Capital of France?", "big", "high", ["map.png"]])

def test_result_includes_conversation_id():
    given.lanes(a = "Hello")
    run("ask", lane = "a", task = "Hi", conversation = "chat")
    expect.equal(run("ask", lane = "a", task = "Hi", conversation = "chat").text, "[conversation: chat]\n\nHello")

def test_outage_fails_without_fallback():
    given.lanes(a = outage("limit", "out of quota"), b = "Paris")
    actual = run_failing("ask", lane = "a", task = "Capital of France?")
    expect.contains(actual.error, "(limit)", "out of quota")
    expect.equal(len(actual.calls), 1)

def test_empty_answer_fails():
    given.lanes(a = " \n")
    expect.contains(run_failing("ask", lane = "a", task = "Hi").error, "(empty)")

def test_role_prompt_precedes_task():
    given.lane("a")
    expect.matches(run("ask", lane = "a", task = "Ship it?", role = "devil").calls[0].prompt, r"^Act as the devil.*\n\nShip it\?$")
    expect.equal(run("ask", lane = "a", task = "Ship it?", role = "You run the servers.").calls[0].prompt, "You run the servers.\n\nShip it?")

def test_unknown_role_is_rejected():
    given.lane("a")
    expect.contains(run_failing("ask", lane = "a", task = "Hi", role = "reveiwer").error, 'unknown role "reveiwer" (did you mean reviewer?)')

def test_agent_build_error_suggests_ask_build():
    given.lane("a")
    expect.contains(run_failing("ask", lane = "a", task = "Hi", agent = "build").error, "use ask_build")
    expect.equal(len(run("ask", lane = "a", task = "Hi", agent = "plan").calls), 1)
