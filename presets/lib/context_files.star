"""Includes the same files in every lane's prompt, and rejects a task that names a file that is not included."""

load("format.star", "format_section", "join_paragraphs")

# File names may contain any letters. The first pattern finds an ASCII name in a language that is written without spaces.
FILE_NAME_PATTERNS = [r"[\w./-]*\w\.[A-Za-z]\w*", r"[\pL\pM\pN_./-]*[\pL\pM\pN_]\.[A-Za-z]\w*"]

def read_context_files(task, paths, allow_ungrounded):
    """Reads paths. If task names other files and allow_ungrounded is false, .error_result is the result for main to return."""
    texts = {path.removeprefix("./"): fs.read(path) for path in paths}
    named = set([word.removeprefix("./") for pattern in FILE_NAME_PATTERNS for word in re.findall(pattern, task)])
    missing = [] if allow_ungrounded else [path for path in named if fs.readable(path) and not is_included(path, texts)]
    return struct(
        sections = join_paragraphs([format_section("The file " + path, text or "\n") for path, text in texts.items()]),
        sizes = {path: len(text) for path, text in texts.items()},
        error_result = {"outcome": "inconclusive", "status": "files_required_to_continue", "files": missing} if missing else None,
    )

def is_included(path, texts):
    """Reports whether texts contains the file at path, possibly under another path."""
    return any([other.split("/")[-1] == path.split("/")[-1] and text == fs.read(path) for other, text in texts.items()])

def new_manifest(context, lanes):
    """Returns the result of a dry run: the lanes, and the files that they would receive."""
    return {"status": "manifest", "lanes": lanes, "files": context.sizes}

def format_notice(result):
    """Formats an error_result or a manifest. Returns None for any other result."""
    if result.get("status") == "files_required_to_continue":
        return "No lane was called, because task names files that are not in context_files. Add them, or pass allow_ungrounded.\n\n" + fence(
            json.encode({"status": result["status"], "files": result["files"]}),
            "json",
        )
    if result.get("status") == "manifest":
        files = ", ".join(["%s (%d bytes)" % item for item in result["files"].items()]) or "no file"
        lanes = ", ".join(["%s (%s)" % (lane.key, lane.family or "family unknown") for lane in result["lanes"]])
        return "The question and %s would be sent to %s. A CLI lane can also read the working directory." % (files, lanes)
    return None
