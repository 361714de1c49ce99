"""Reads from GitHub with the user's gh CLI."""

load("commands.star", "flags", "output_of", "take_within_limit")

ISSUE_FIELDS = ["number", "title", "state", "author", "labels", "assignees", "createdAt", "updatedAt", "url"]
PR_FIELDS = ISSUE_FIELDS + ["isDraft", "baseRefName", "headRefName"]

def gh_list(noun, fields, options):
    data = run_gh([noun, "list"], fields, options, [], "list")
    limit_meta = {"limitReached": True} if len(data) >= options["--limit"] else {}
    return {"data": [simplify_record(item) for item in data], "meta": {"truncated": False, "returnedItems": len(data)} | limit_meta}

def gh_view(noun, fields, repo, selector):
    data = simplify_record(run_gh([noun, "view"], fields, {"--repo": repo}, ["--", str(selector)], "dict"))

    # gh lists at most 100 files of a pull request.
    omitted_count = data.get("changedFiles", 0) - len(data.get("files") or [])
    return {"data": data, "meta": {"truncated": True, "omittedFiles": omitted_count} if omitted_count > 0 else {"truncated": False}}

def run_gh(subcommand, fields, options, operands, expected_type):
    text = output_of(["gh"] + subcommand + flags(options | {"--json": ",".join(fields)}) + operands)
    data = json.decode(text, None)
    if type(data) != expected_type:
        fail("gh did not print the expected JSON; its output was: " + text[:500])
    return data

def quote_label(name):
    """Quotes a label that gh would otherwise read as a list."""
    return '"%s"' % name.replace('"', '""') if name and ("," in name or '"' in name) else name

def simplify_record(value):
    """Replaces each user, label and milestone object in value with its name, and removes internal fields."""
    if type(value) == "list":
        return [simplify_record(item) for item in value]
    if type(value) != "dict":
        return value
    if "login" in value:
        return value["login"]
    if "color" in value or "dueOn" in value:
        return value.get("name") or value.get("title")
    return {key: simplify_record(item) for key, item in value.items() if key not in ("id", "__typename", "reactionGroups")}

def format_result(result):
    """Returns result as JSON. If it is too long, trailing items are removed from its lists."""
    data, meta = result["data"], dict(result["meta"])
    if type(data) == "list":
        shown = take_within_limit(data, get_json_size)
        meta["returnedItems"] = len(shown)
    else:
        shown = {key: [] if type(value) == "list" else value for key, value in data.items()}
        for key in sorted([key for key in data if type(data[key]) == "list"], key = lambda key: get_json_size(data[key])):
            shown[key] = take_within_limit(data[key], get_json_size, used = get_json_size(shown))
    if shown != data:
        meta.update(truncated = True, whole = artifact("whole.json", json.encode(result)))
    return json.encode({"data": shown, "meta": meta}) + "\n"

def get_json_size(value):
    return len(json.encode(value))
