"""Implements moonbridge's agent interface (arguments, settings and results) on lanes and worktrees."""

load("diffs.star", "get_changed_paths")
load("steering.star", "CONTINUE", "new_instruction_reader", "run_steered_build")

FIELDS = {"prompt": "string", "adapter": "string", "model": "string", "thinking": "bool", "reasoning_effort": "string", "timeout_seconds": "int"}
EFFORTS = ["low", "medium", "high", "xhigh"]
STATUSES = {"timeout": "timeout", "auth": "auth_error"}

# Maps lane keys to moonbridge's adapter names.
ADAPTERS = {"kimi": "kimi", "gpt": "codex"}

def get_adapter_name(state):
    return ADAPTERS.get(state.lane.key, state.lane.key)

def list_adapter_states(login = False):
    """Returns the states of the lanes in ADAPTERS, followed by those of the other installed lanes that can build."""
    others = [s.lane.key for s in lane_states() if s.installed and s.can_build and s.lane.key not in ADAPTERS]
    return lane_states(ADAPTERS.keys() + others, login = login)

def get_default_adapter():
    """Returns the setting moonbridge.adapter, or else the first available adapter that is not metered."""
    ready = [get_adapter_name(s) for s in list_adapter_states() if not s.problem and s.lane.cost != "paid"]
    return setting("moonbridge.adapter") or (ready + ["kimi"])[0]

def get_adapter_setting(state, name):
    """Returns the adapter's setting name ("model" or "timeout"), or else the setting for all adapters."""
    specific = setting("moonbridge.%s_%s" % (get_adapter_name(state), name)) if state.lane.key in ADAPTERS else None
    return specific or setting("moonbridge." + name)

def format_unknown_adapter(name):
    return "unknown adapter %r; expected one of %s" % (name, ", ".join([get_adapter_name(s) for s in list_adapter_states()]))

def format_login_hint(state):
    return "Log in with: " + state.login_hint if state.login_hint else "Log in to " + state.display

def new_error(message):
    return {"status": "error", "message": message}

def add_outcome(result):
    """Adds the outcome "inconclusive" to an unsuccessful result, so that the exit code is not 0."""
    return result if result["status"] == "success" else result | {"outcome": "inconclusive"}

def format_json(result):
    if type(result) == "dict":
        result = {key: value for key, value in result.items() if key != "outcome"}
    return json.encode(result) + "\n"

def spawn_agents(agents):
    """Runs agents concurrently, each in its own worktree. Returns their results, or one error dict if none was started."""
    requests = [parse_agent({name: value for name, value in agent.items() if value not in (None, "")}) for agent in agents]
    for i, request in enumerate(requests):
        if type(request) == "string":
            return new_error("agent %d: %s" % (i, request) if len(requests) > 1 else request)

    sandbox = setting("moonbridge.sandbox")
    max_bytes = setting("moonbridge.sandbox_max_copy") if sandbox else None
    trees = [worktree(max_bytes = max_bytes) for _ in requests]
    if not all(trees):
        return new_error("the directory exceeds MOONBRIDGE_SANDBOX_MAX_COPY bytes; add generated files to .gitignore, or raise the limit")

    # Every agent receives each steering instruction, even one that had already finished.
    read_instructions = new_instruction_reader()
    runners = [new_agent_runner(i, requests[i], trees[i], read_instructions) for i in range(len(requests))]
    while True:
        instructions = read_instructions()
        results = parallel(runners)
        diffs = [tree.diff() for tree in trees]
        if read_instructions() == instructions:
            break

    touched = [get_changed_paths(diff) for diff in diffs]
    for i, result in enumerate(results):
        if sandbox:
            kept = {"path": trees[i].save()} if setting("moonbridge.sandbox_keep") else {}
            result["raw"] = {"sandbox": {"enabled": True} | describe_diff(diffs[i]) | kept}
        elif diffs[i] or diffs[i].artifacts:
            apply_agent_changes(result, trees[i], diffs[i], [j for j in range(len(trees)) if j != i and touched[i] & touched[j]])
    return results

def parse_agent(agent):
    """Validates the fields of agent. Returns its lane state, its prompt and the options for tree.build, or an error message."""
    for name, value in agent.items():
        if name not in FIELDS:
            return "unknown field %r; expected one of %s" % (name, ", ".join(FIELDS))
        if type(value) != FIELDS[name]:
            return "%s must be of type %s, not %r" % (name, FIELDS[name], value)
    name = agent.get("adapter") or get_default_adapter()
    states = lane_states([name])
    if not states:
        return format_unknown_adapter(name)
    state = states[0]
    model = agent.get("model", "").strip() or get_adapter_setting(state, "model")
    if not agent.get("prompt", "").strip():
        return "prompt must not be blank"
    if model.startswith("-"):
        return "model must not start with -"
    if agent.get("thinking") and not can_think(state):
        return "codex has no thinking mode: use reasoning_effort"
    if agent.get("reasoning_effort", "low") not in EFFORTS:
        return "reasoning_effort must be one of " + ", ".join(EFFORTS)
    if agent.get("timeout_seconds", 1) < 1:
        return "timeout_seconds must be at least 1"
    return state, agent["prompt"], {
        "model": model,
        "effort": agent.get("reasoning_effort") or ("high" if agent.get("thinking") else None),
        "timeout_s": agent.get("timeout_seconds") or get_adapter_setting(state, "timeout"),
    }

def can_think(state):
    return get_adapter_name(state) != "codex"

def new_agent_runner(index, request, tree, read_instructions):
    """Returns a function that runs the agent and returns its result. A later call builds only if an instruction is pending."""
    state, prompt, options = request
    replies, delivered = [], []

    def build(prompt):
        replies.append(tree.build(prompt, lane = state.lane.key, label = "agent %d" % index, **options))
        return replies[-1]

    def run_agent():
        if not replies:
            run_steered_build(build, prompt, read_instructions, delivered)
        elif replies[-1] and read_instructions() != delivered:
            run_steered_build(build, CONTINUE, read_instructions, delivered)
        return describe_agent(index, state, replies)

    return run_agent

def describe_agent(index, state, replies):
    reply = replies[-1]
    status = "success" if reply else STATUSES.get(reply.error.kind, "error")
    if reply:
        output = reply.text
    elif reply.error.output != reply.stderr:
        output = reply.error.output
    else:
        output = ""
    result = {
        "status": status,
        "output": output,
        "stderr": reply.stderr or None,
        "returncode": -1 if status == "timeout" else reply.code,
        "duration_ms": round(sum([turn.seconds for turn in replies]) * 1000),
        "agent_index": index,
    }
    if not reply:
        result["message"] = format_login_hint(state) if status == "auth_error" else reply.error.message
    return result

def apply_agent_changes(result, tree, diff, conflicting_indexes):
    """Applies diff if the agent succeeded and no other agent changed the same files. Otherwise adds the patch to result."""
    apply_result = tree.apply() if diff and result["status"] == "success" and not conflicting_indexes else None
    changes = {"applied": bool(apply_result), "files": sorted(get_changed_paths(diff)), "rivals": conflicting_indexes}
    result["raw"] = {"changes": changes | describe_diff(diff, inline = not apply_result)}
    if apply_result != None and apply_result.why:
        result.update(status = "error", message = "Nothing was applied: " + apply_result.why)
    elif conflicting_indexes and "message" not in result:
        result["message"] = "Nothing was applied, because agents %s changed the same files. Choose one, and run its apply_cmd." % sorted(conflicting_indexes + [result["agent_index"]])

def describe_diff(diff, inline = True):
    def count_files(*statuses):
        return len([file for file in diff.files if file.status in statuses])

    binary = len([file for file in diff.files if file.binary])
    summary = {"added": count_files("added", "renamed"), "modified": count_files("modified"), "deleted": count_files("deleted", "renamed"), "binary": binary}
    saved = {"summary": summary, "patch": diff.path, "artifacts": diff.artifacts}
    if not inline:
        return saved
    shown = truncate_patch(diff, setting("moonbridge.sandbox_max_diff"))
    return saved | {"diff": shown, "truncated": shown != diff.patch, "apply_cmd": diff.apply_cmd}

def truncate_patch(diff, max_bytes):
    """Returns the patches of the files in diff that fit in max_bytes. No file's patch is truncated."""
    if len(diff.patch) <= max_bytes:
        return diff.patch
    parts = []
    for file in diff.files:
        if len(file.patch) <= max_bytes:
            parts.append(file.patch)
            max_bytes -= len(file.patch)
    return "".join(parts)
