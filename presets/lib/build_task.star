"""Runs one task in a worktree: an optional plan, the build-and-repair loop, and the apply."""

load("diffs.star", "format_patch", "format_patch_location")
load("format.star", "format_section", "join_paragraphs")
load("gate.star", "format_check", "new_gate", "run_baseline")
load("repair.star", "NO_CHECK", "OUTCOMES", "list_outside_zone", "run_build_loop")
load("selection.star", "override_model")

def run_build_task(
        task,
        prompt,
        lane = None,
        model = None,
        effort = None,
        timeout_s = None,
        take_over = True,
        architect = None,
        directory = None,
        zone = None,
        dod_cmd = None,
        dod_timeout_s = None,
        apply = False,
        max_turns = 12,
        max_fail_retries = 3):
    """Builds task, starting with prompt. If apply is true, applies a successful result to the checkout."""
    gate = new_gate(dod_cmd, dod_timeout_s, env = {"ZONE": zone or "."})
    if zone and (zone.startswith("/") or ".." in zone.split("/")):
        fail("zone %r is outside the working directory; pass a relative path without .." % zone)
    builders = select_builders(lane, model, take_over)
    tree = worktree(dir = directory)
    plan = request_plan(architect, prompt, tree, timeout_s) if architect else None
    prompt = join_paragraphs([prompt, format_section("An architect's plan, to follow where it is sound", plan)])

    def build(prompt):
        return tree.build(prompt, lane = builders, only_limits = bool(lane), effort = effort, timeout_s = timeout_s, label = "building")

    loop = run_build_loop(tree, task, prompt, build, gate, max_turns = max_turns, max_repairs = max_fail_retries, zone = zone)
    result = finish_build(tree, loop, gate, apply, zone) | {"plan": plan}
    if loop.status == "dod_failed" and max_turns <= max_fail_retries:
        result.update(status = "max_turns", why = "max_turns was reached, and the test command still fails")
    return result

def finish_build(tree, loop, gate, apply, zone = None):
    """Calls conclude_loop, and adds the details of the last turn, which format_build_report shows."""
    return conclude_loop(tree, loop, gate, apply, zone) | {
        "lane": loop.last["builder"],
        "answer": loop.last["answer"],
        "turns": len(loop.turns),
        "outside": list_outside_zone(tree, zone),
    } | {key: loop.last[key] for key in NO_CHECK}

def conclude_loop(tree, loop, gate, apply, zone = None):
    """Applies the patch of a successful loop if apply is true, and returns the result keys that building presets share."""
    status, why = loop.status, loop.why
    apply_result = tree.apply(zone = zone or None) if apply and status in ("done", "built") and loop.diff else None
    if apply_result != None and apply_result.why:
        status, why = ("zone_violation" if apply_result.outside else "conflict"), apply_result.why
    return {
        "outcome": OUTCOMES[status],
        "status": status,
        "why": why,
        "applied": bool(apply_result),
        "needs_force": OUTCOMES[status] == "rejected" or status == "failed" or apply_result != None and apply_result.needs_force,
        "diff": loop.diff,
        "instructions": loop.instructions,
        "baseline": run_baseline(tree, gate, loop.last["test"]) if status == "dod_failed" else None,
    }

def select_builders(lane, model, take_over):
    """Returns the builder followed by its fallbacks, or None if no lane is available."""
    lane = override_model(lane, model)
    if not lane:
        builders = pool(mode = "code")
        if not builders:
            return None  # an outage is a failed build, not a script error; the reply lists each lane's reason
        return builders if take_over else builders[:1]
    first = pool([lane])[0]
    state = lane_states([first.key])[0]
    if not state.installed or not state.can_build:
        fail("%s cannot build: %s" % (first.key, state.problem or 'the lane definition has no "build"'))
    return [first] + [other for other in pool(mode = "code") if take_over and other.key != first.key]

def request_plan(architect, prompt, tree, timeout_s):
    """Returns the architect's plan, or None if the call fails."""
    phase("planning")
    request = ("Another engineer is about to do the task below, in this folder. Read what you need, and write them a short plan: " +
               "which files to change and how, in what order, and what could go wrong. Change nothing yourself.")
    reply = ask(join_paragraphs([request, format_section("The task", prompt)]), lane = architect, cwd = tree, timeout_s = timeout_s, label = "planning")
    if not reply:
        log("The architect lane failed, so the build continues without a plan. " + reply.error.message)
    return reply.text if reply else None

def format_build_summary(result):
    """Formats the status of a build, without the patch."""
    turns = result["turns"]
    return join_paragraphs([
        "**%s** after %d %s on %s: %s." % (result["status"], turns, "turn" if turns == 1 else "turns", result["lane"] or "no lane", result["why"].rstrip(".")),
        format_patch_location(result["diff"], result["applied"], result["needs_force"]),
        format_check(result, result["baseline"]),
    ])

def format_build_report(result, notes = []):
    """Formats a build in full. notes are paragraphs that follow the summary."""
    return join_paragraphs([
        format_build_summary(result),
        join_paragraphs(notes),
        format_section("The builder's answer", result["answer"]),
        format_section("The plan", result.get("plan")),
        fence(format_patch(result["diff"]), "diff") if result["diff"] else "",
    ])
