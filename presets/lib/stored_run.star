"""Recovers the task and the requirements of a stored run."""

# The presets whose parameters are known.
BUILDING_TOOLS = ["ask_build", "ask_build_isolated", "build", "verify_repair", "best_of", "oracle"]
FOLLOW_UP_TOOLS = ["continue_run", "resolve_run"]

DEFAULT_REQUIREMENTS = {
    "task": "",
    "dod_cmd": None,
    "dod_timeout_s": 3600,
    "zone": None,
    "reviewed": False,
    "verifier_lane": None,
    "cross_family": True,
    "take_over": False,
    "max_repairs": 3,
    "effort": None,
    "timeout_s": 1800,
    "partly_applied": False,
}

def get_result_field(run, key):
    """Returns the value of key in the result of run, or None."""
    return run.result.get(key) if type(run.result) == "dict" else None

def load_requirements(run):
    """Returns a dict like DEFAULT_REQUIREMENTS for the first run that run descends from.

    Its task is followed by each later instruction, from continue_run or from steering.
    """
    if run.parent:
        requirements = load_requirements(load_run(run.parent))
        if run.tool == "continue_run":
            requirements = add_continuation(requirements, run.args)
    elif run.tool in FOLLOW_UP_TOOLS:  # its parent was pruned
        requirements = DEFAULT_REQUIREMENTS | (get_result_field(run, "requirements") or {})
    else:
        requirements = read_requirements(run)
    if not requirements["dod_cmd"] and run.checks:
        requirements["dod_cmd"] = format_command(run.checks[-1].command)
    if run.applied:
        requirements["partly_applied"] = True
    instructions = get_result_field(run, "instructions")
    return add_instructions(requirements, instructions if type(instructions) == "list" else [])

def format_command(command):
    """Returns the command of a check in the form of a param.command."""
    return command if type(command) == "string" else json.encode(command)

def add_continuation(requirements, args):
    """Returns requirements with the instruction and the overrides in args, the arguments of continue_run."""
    overrides = {key: args[key] for key in ("effort", "timeout_s") if args.get(key) != None}
    return add_instructions(requirements, [args["instruction"]]) | overrides

def add_instructions(requirements, instructions):
    texts = [text for text in [requirements["task"]] + instructions if text and type(text) == "string"]
    return requirements | {"task": "\n\n".join(texts)}

def read_requirements(run):
    """Returns the requirements in the arguments of run, which has no parent."""
    args = run.args
    requirements = add_instructions(DEFAULT_REQUIREMENTS, [args.get("task") or args.get("prompt")])
    if run.tool not in BUILDING_TOOLS:
        return requirements
    requirements.update([(key, args[key]) for key in DEFAULT_REQUIREMENTS if args.get(key) != None])
    if args.get("mode") == "direct":
        requirements["zone"] = args.get("zone") or "."
    if args.get("timeout_s") == None and "timeout" in args:
        requirements["timeout_s"] = args["timeout"]
    if "max_fail_retries" in args:
        requirements["max_repairs"] = min(args["max_fail_retries"], args.get("max_turns", 12) - 1)
    if run.tool == "verify_repair":
        requirements.update(reviewed = True, max_repairs = args.get("max_rounds", 3) - 1)
    return requirements
