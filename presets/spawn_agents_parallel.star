"""Run spawn_agent for several at once. Agents that change the same file are not applied: each returns a patch."""

load("@presets//lib/agents.star", "add_outcome", "format_json", "new_error", "spawn_agents")

meta(writes = True, raw = True)

def main(agents = param.list("Each has a prompt, and may have adapter, model, thinking, reasoning_effort and timeout_seconds", items = "dict")):
    max_agents = setting("moonbridge.max_agents")
    if not agents or len(agents) > max_agents:
        return add_outcome(new_error("agents must contain 1 to %d items (MOONBRIDGE_MAX_AGENTS), not %d" % (max_agents, len(agents))))
    results = spawn_agents(agents)
    return results if type(results) == "list" else add_outcome(results)

def render(result):
    return format_json(result)
