"""Have an agent do a task in a private worktree, and apply its changes (in sandbox mode, return them)."""

load("@presets//lib/agents.star", "add_outcome", "format_json", "spawn_agents")

meta(writes = True, raw = True)

def main(
        prompt = param.string("The task"),
        adapter = param.string("kimi, codex or any lane", default = None),
        model = param.string("Model override", default = None),
        thinking = param.bool("More reasoning (not for codex)", default = False),
        reasoning_effort = param.string("low, medium, high or xhigh", default = None),
        timeout_seconds = param.int("Timeout of the agent", default = None)):
    results = spawn_agents([{
        "prompt": prompt,
        "adapter": adapter,
        "model": model,
        "thinking": thinking,
        "reasoning_effort": reasoning_effort,
        "timeout_seconds": timeout_seconds,
    }])
    return add_outcome(results[0] if type(results) == "list" else results)

def render(result):
    return format_json(result)
