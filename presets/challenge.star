"""Have a lane of another family attack a claim, and concede if it holds."""

load("@presets//lib/format.star", "format_section", "join_paragraphs")
load("@presets//lib/prompts.star", "build_data_prompt")
load("@presets//lib/selection.star", "list_available_lanes")

QUESTION = """Try to break the claim below. Look for a counterexample, a hidden assumption, or a step that does not follow,
and check what you can against the files in this folder. Lead with your strongest objection.
If the claim survives an honest attempt, say so first, and invent no objection."""

def main(
        task = param.string("The claim", min = 1),
        lane = param.lane("The critic (default: the strongest of another family)", default = None),
        timeout_s = param.float("Timeout, seconds", default = 600, min = 0)):
    outsiders = panel(3, among = lane or None, min = 0)
    reply = ask(build_data_prompt(QUESTION, format_section("The claim", task)), lane = outsiders or lane or list_available_lanes(), timeout_s = timeout_s, label = "challenging")
    return {"critique": reply.text, "lane": reply.lane, "family": reply.family, "independent": bool(outsiders) and not outsiders[0].author_unknown}

def render(result):
    return join_paragraphs([
        "**Challenged by %s.**" % result["lane"] + ("" if result["independent"] else " The critic is not independent: its family is the host's, or one of the two families is unknown."),
        result["critique"],
    ])
