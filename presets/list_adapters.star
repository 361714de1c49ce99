"""List the adapters that spawn_agent can use. Calls no model."""

load("@presets//lib/agents.star", "can_think", "format_json", "get_adapter_name", "get_adapter_setting", "list_adapter_states")

meta(raw = True)

def main():
    return [
        {
            "name": get_adapter_name(state),
            "description": state.display,
            "supports_thinking": can_think(state),
            "known_models": [model for model in set([get_adapter_setting(state, "model"), state.lane.model]) if model],
            "installed": state.installed,
            "authenticated": state.installed and state.login != "logged out",
            "login": state.login,
        }
        for state in list_adapter_states(login = True)
    ]

def render(result):
    return format_json(result)
