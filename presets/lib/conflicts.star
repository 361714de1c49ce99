"""Describes the merge conflicts of a worktree, and checks how they were resolved."""

load("diffs.star", "format_file", "get_changed_paths")
load("format.star", "format_section", "join_paragraphs")

SEPARATOR = "======="
ADDED_MARKER = r"(?m)^\+((?:<{7}|\|{7}|>{7})(?: [^\r\n]*)?|={7})\r?$"

# Captures the checkout's side and the patch's side of one conflict. The common ancestor's lines are optional.
CONFLICT = r"(?ms)^<{7}(?: [^\n]*)?\r?\n(.*?)(?:^\|{7}(?: [^\n]*)?\r?\n.*?)?^={7}\r?\n(.*?)^>{7}(?: [^\n]*)?\r?$"

RESOLVE = """Your earlier patch conflicts with changes that the user has made since. Resolve each conflict so that the intent of both sides is kept, and leave no conflict marker.
Between <<<<<<< and ======= is the user's side. Between ======= and >>>>>>> is the patch's side."""

def build_conflict_prompt(conflicts, patch, merged):
    """Returns the request to resolve the paths in conflicts, or "". patch is the run's diff, and merged is the worktree's."""
    if not conflicts:
        return ""
    marked_paths = [file.path for file in merged.files if list_markers(file)]
    unmarked_paths = [path for path in conflicts if path not in marked_paths]
    return join_paragraphs([
        RESOLVE,
        format_section("These files have conflict markers (paths start at the repository's root)", "\n".join([path for path in conflicts if path in marked_paths])),
        format_section("These conflict without markers, and are as the user left them", "\n".join(unmarked_paths)),
        format_section("The patch's changes to those, which were not merged", format_files(patch, unmarked_paths)),
    ])

def format_files(diff, paths):
    return "".join([format_file(file) for file in diff.files if file.path in paths or file.old_path in paths])

def list_markers(file):
    """Returns the lines that the patch of file adds and that look like conflict markers."""
    return re.findall(ADDED_MARKER, file.patch)

def list_unresolved(diff, conflicts, expected_markers):
    """Returns the paths to which diff adds a conflict marker. expected_markers maps a path to such lines that are its content."""

    def has_marker(file):
        unexpected = [line for line in list_markers(file) if line not in expected_markers.get(file.path, [])]

        # In a file that had no conflict, a separator alone is more likely to underline a heading.
        return any([line != SEPARATOR or file.path in conflicts for line in unexpected])

    return [file.path for file in diff.files if has_marker(file)]

def read_conflicted_files(tree, merged, conflicts):
    """Returns a dict that maps each of conflicts that has markers in the diff merged to its path for tree.read and its text."""
    files = {}
    for path in [file.path for file in merged.files if file.path in conflicts and list_markers(file)]:
        # path starts at the checkout's root, whereas tree.read starts at the run's directory, which may be below it.
        for candidate in ["../" * depth + path for depth in range(16)]:
            text = tree.read(candidate) if tree.exists(candidate) else ""
            if re.search(CONFLICT, text):
                files[path] = struct(path = candidate, text = text)
                break
    return files

def list_dropped_changes(tree, merged, conflicts, conflicted_files):
    """Returns a description of each change, by the user or in the patch, that the resolution in tree may have dropped.

    merged is the diff of tree before the resolution, and conflicted_files is from read_conflicted_files at that time.
    """
    resolved = tree.diff()
    reverted_paths = get_changed_paths(merged) - get_changed_paths(resolved)
    dropped = ["%s: only the user's version remains" % path for path in sorted(reverted_paths)]
    merged_patches = {file.path: file.patch for file in merged.files}
    edited_paths = [file.path for file in resolved.files if file.path not in conflicts and file.patch != merged_patches.get(file.path)]
    dropped += ["%s: the file had no conflict, but was edited" % path for path in edited_paths]
    for path in conflicts:
        file = conflicted_files.get(path)
        if path in reverted_paths:
            continue
        if not file:
            dropped.append("%s: a binary or modify/delete conflict cannot keep both sides" % path)
        elif not tree.exists(file.path):
            dropped.append("%s: the file was deleted" % path)
        else:
            resolved_text = tree.read(file.path)
            dropped += ["%s: a conflict was resolved without the %s side" % (path, side) for side in list_dropped_sides(file.text, resolved_text)]
            if not keeps_common_lines(file.text, resolved_text):
                dropped.append("%s: lines outside the conflicts were edited" % path)
    return dropped

def keeps_common_lines(conflicted_text, resolved_text):
    """Reports whether resolved_text differs from conflicted_text only at the conflicts. Indentation is ignored."""
    remaining = join_lines(split_lines(mark_boundaries(resolved_text)))
    for lines in list_common_lines(mark_boundaries(conflicted_text)):
        if lines:
            _, found, rest = remaining.partition(join_lines(lines))
            if not found:
                return False
            remaining = "\n" + rest
    return True

def mark_boundaries(text):
    return "\n".join(["<start of file>", text, "<end of file>"])

def list_common_lines(conflicted_text):
    """Returns one list of lines for each part of conflicted_text before, between and after its conflicts."""
    return [split_lines(part) for part in re.sub(CONFLICT, "\0", conflicted_text).split("\0")]

def list_dropped_sides(conflicted_text, resolved_text):
    """Returns "user's" or "patch's" for each conflict that resolved_text replaces with the other side alone. Indentation is ignored."""
    resolved = split_lines(mark_boundaries(resolved_text))
    text = mark_boundaries(conflicted_text)
    common = list_common_lines(text)

    def is_dropped(side, other_in_context):
        is_kept = side and all([line in resolved for line in side])
        return not is_kept and join_lines(other_in_context) in join_lines(resolved)

    dropped = set()
    for i, sides in enumerate(re.findall(CONFLICT, text)):
        before, user_side, patch_side, after = common[i][-1:], split_lines(sides[0]), split_lines(sides[1]), common[i + 1][:1]
        if user_side != patch_side and is_dropped(user_side, before + patch_side + after):
            dropped.add("user's")
        if user_side != patch_side and is_dropped(patch_side, before + user_side + after):
            dropped.add("patch's")
    return list(dropped)

def split_lines(text):
    return [line.strip() for line in text.split("\n") if line.strip()]

def join_lines(lines):
    return "\n%s\n" % "\n".join(lines)
