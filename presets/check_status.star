"""Report whether spawn_agent's adapter is installed and logged in. Calls no model."""

load("@presets//lib/agents.star", "add_outcome", "format_json", "format_login_hint", "format_unknown_adapter", "get_default_adapter", "new_error")

meta(raw = True)

def main(adapter = param.string("Adapter override", default = None)):
    name = adapter or get_default_adapter()
    states = lane_states([name], login = True)
    if not states:
        return add_outcome(new_error(format_unknown_adapter(name)))
    state = states[0]
    if state.problem or not state.can_build:
        result = new_error("%s: %s" % (name, state.problem or "cannot edit files"))
    elif state.login == "logged out":
        result = {"status": "auth_error", "message": format_login_hint(state)}
    elif state.login == "logged in":
        result = {"status": "success", "message": "%s is installed and logged in" % name}
    else:
        result = {"status": "success", "message": "%s is installed; only a call can show whether it is logged in" % name}
    return add_outcome(result | {"details": {"adapter": name, "installed": state.installed, "login": state.login}})

def render(result):
    return format_json(result)
