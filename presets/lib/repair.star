"""The build-and-repair loop that every building preset uses."""

load("diffs.star", "get_changed_paths")
load("format.star", "format_section", "join_paragraphs")
load("gate.star", "build_repair_prompt", "check_patch")
load("steering.star", "CONTINUE", "new_instruction_reader", "run_steered_build")

UNATTENDED = """Nobody can answer questions while you work: decide for yourself, and go on.
End with a short account of what you did, and of what you did not do or could not check."""

# Maps each final status to its outcome. Untested work is not approved.
OUTCOMES = {
    "done": "approved",
    "built": None,
    "dod_failed": "rejected",
    "zone_violation": "rejected",
    "review_failed": "rejected",
    "unresolved": "rejected",
    "dod_not_run": "inconclusive",
    "unchanged": "inconclusive",
    "tests_changed": "inconclusive",
    "not_reviewed": "inconclusive",
    "failed": "inconclusive",
    "conflict": "inconclusive",
}

# For each status of check_patch, the loop's status and its reason.
CHECK_STATUSES = {
    "passed": ("done", "the test command passes"),
    "failed": ("dod_failed", "the test command still fails"),
    "unchanged": ("unchanged", "no file was changed, and the test command passed already"),
    "weakened": ("tests_changed", "the test command passes only with changes to the tests, which a reviewer rejected"),
    "unreviewed": ("tests_changed", "the test command passes only with changes to the tests, which no lane of another family has accepted: review them manually"),
}

NO_CHECK = {"test": None, "changed_tests": [], "restored_test": None, "test_review": None}

def build_task_prompt(task, zone = None, interface = None, dod = None, dod_cmd = None):
    """Returns a builder's first prompt."""
    if not task.strip():
        fail("the task is blank")
    return join_paragraphs([
        task,
        zone and "Change nothing outside %s. A single change elsewhere has all of your work refused." % zone,
        format_section("Keep to this interface", interface),
        format_section("The work is done when", dod),
        format_section("When you are done, this command must exit 0", dod_cmd),
        UNATTENDED,
    ])

def run_build_loop(
        tree,
        task,
        prompt,
        build,
        gate,
        max_turns = 1,
        max_repairs = None,
        zone = None,
        review = None,
        unit = "turn",
        read_instructions = None,
        previous = None,
        precheck = None,
        postcheck = None):
    """Builds in tree until the patch passes and no steering instruction is pending.

    build(prompt) returns the builder's reply. gate is the result of new_gate, and may be None.
    review(task, turns) returns a ballot on work that passed the gate, or None if no reviewer is available.
    precheck(task, turn) runs before the gate, and postcheck(task, turn) between the gate and the review.
    Each returns None, or a failure as evaluate_turn does. Without a prompt, the first turn only checks the files.
    A turn that steering causes counts toward neither max_turns nor max_repairs.
    Parallel loops share read_instructions. previous is an earlier result for tree, which is continued if an instruction is pending.

    The result has .status (a key of OUTCOMES), .why, .diff, .instructions, .turns and .last, which is the last turn.
    Unless the builder failed, the loop's last effect is a read of the inbox.
    """
    read_instructions = read_instructions or new_instruction_reader()
    turns, delivered, repairs = [], [], []
    if previous:
        if previous.status == "failed" or read_instructions() == previous.instructions:
            return previous
        turns, delivered, prompt = list(previous.turns), list(previous.instructions), CONTINUE
    repair_limit = max_turns - 1 if max_repairs == None else min(max_turns - 1, max_repairs)

    def build_turn(prompt):
        if unit:
            steered_turn_count = len(turns) - len(repairs)
            phase("%s %d of at most %d" % (unit, len(turns) + 1, max_turns + steered_turn_count))
        built = build(prompt)
        turns.append(new_turn(built.lane, built.family, built.text if built else None))
        return built

    def new_result(status, why):
        return struct(status = status, why = why, diff = tree.diff(), instructions = delivered, turns = turns, last = turns[-1])

    while True:
        if prompt:
            built = run_steered_build(build_turn, prompt, read_instructions, delivered)
            if not built:
                return new_result("failed", "the builder failed: " + built.error.message)
        else:
            turns.append(new_turn())
        status, why, repair_prompt = evaluate_turn(tree, join_paragraphs([task] + delivered), turns, gate, zone, review, precheck, postcheck)
        result, prompt = new_result(status, why), repair_prompt or CONTINUE
        if read_instructions() != delivered:
            continue
        if not repair_prompt or len(repairs) == repair_limit:
            return result
        repairs.append(repair_prompt)

def new_turn(builder = None, family = None, answer = None):
    return {"builder": builder, "family": family, "answer": answer, "review": None} | NO_CHECK

def evaluate_turn(tree, task, turns, gate, zone, review, precheck, postcheck):
    """Checks the last turn, and returns a status, its reason, and the prompt for a repair if one could help."""
    turn = turns[-1]
    outside = list_outside_zone(tree, zone)
    if outside:
        return "zone_violation", "changes outside the zone %s: %s" % (zone, ", ".join(outside)), None
    failure = precheck and precheck(task, turn)
    if failure:
        return failure

    status, why = "built", "nothing was tested"
    if gate:
        check = check_patch(tree, gate, task)
        turn.update([(key, check[key]) for key in NO_CHECK])
        if check["status"] == "error":
            return "dod_not_run", check["test"].why, None
        status, why = CHECK_STATUSES[check["status"]]
        if status != "done":
            return status, why, (build_repair_prompt(check) if check["status"] in ("failed", "weakened") else None)
    failure = postcheck and postcheck(task, turn)
    if failure:
        return failure
    if not review:
        return status, why, None

    turn["review"] = review(task, turns)
    if not turn["review"]:
        return "not_reviewed", "no lane of another family is available to review the work", None
    if turn["review"]["verdict"] == "approve":
        return "done", "the reviewer approved the work", None
    if not turn["review"]["verdict"]:
        return "not_reviewed", "the reviewer returned no verdict", None
    objection = join_paragraphs(["A reviewer rejected the work. Fix what it rightly objects to.", fence(turn["review"]["reason"])])
    return "review_failed", "the reviewer still rejects the work", objection

def list_outside_zone(tree, zone):
    return sorted(get_changed_paths(tree.diff()) - get_changed_paths(tree.diff(paths = [zone]))) if zone else []
