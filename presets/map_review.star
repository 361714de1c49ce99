"""Review many whole files, each in a call of its own. A judge_lane makes one prioritised list."""

load("@presets//lib/format.star", "format_section")
load("@presets//lib/gather.star", "format_gather_report", "gather_answers", "new_job")
load("@presets//lib/prompts.star", "build_data_prompt")
load("@presets//lib/selection.star", "list_available_lanes")

REVIEW = """Review the file below, whose lines are numbered. Report what would go wrong in use, most severe first, each with its line,
what triggers it and a fix. Leave out matters of taste. If you find nothing, say so."""

MERGE = "Merge these reviews of single files into one list, most severe first. Keep each finding's file and line, and point out any fault that recurs."

def main(
        files = param.list("Paths, or patterns such as src/**/*.go", min = 1),
        lane = param.lane("The reviewer (default: the strongest)", default = None),
        judge_lane = param.lane("Merges the reviews", default = None),
        timeout_s = param.float("Seconds per call", default = 600, min = 0)):
    paths = set([path for pattern in files for path in expand_pattern(pattern)])
    lanes = lane or list_available_lanes()
    jobs = [new_job(lanes, build_data_prompt(REVIEW, format_section("The file " + path, read_numbered_file(path))), path) for path in paths]
    return gather_answers(jobs, judge_lane, MERGE, timeout_s = timeout_s, need_all = True, instructions = "committed")

def expand_pattern(pattern):
    paths = [pattern.removeprefix("./")] if fs.exists(pattern) else fs.glob(pattern)
    if not paths and fs.glob(pattern, ignored = True):
        fail("every file that matches %s is ignored by git or may contain secrets; list each file explicitly" % pattern)
    if not paths:
        fail("no file matches " + pattern)
    return paths

def read_numbered_file(path):
    text = fs.read(path)
    if "\0" in text:
        fail(path + " is not a text file; remove it from files")
    return "\n".join(["%d %s" % (i + 1, line) for i, line in enumerate(text.removesuffix("\n").split("\n"))])

def render(result):
    return format_gather_report(result)
