"""Runs several calls concurrently, and has a judge merge the answers."""

load("answers.star", "format_answers", "format_summary", "get_independence_warning", "new_answer")
load("format.star", "format_section", "join_paragraphs")
load("prompts.star", "build_data_prompt", "get_label")

def new_job(lane, prompt, title = None):
    """Describes one call. lane may be a list of fallbacks."""
    return struct(lane = lane, prompt = prompt, title = title)

def gather_answers(jobs, judge, instruction, subject = None, timeout_s = None, need_all = False, instructions = True):
    """Runs jobs. If judge is set, that lane merges the answers according to instruction, without seeing their authors.

    If need_all is true, any failed job makes the result inconclusive. instructions is passed to each ask.
    """

    def ask_lane(prompt, lane, label):
        return new_answer(ask(prompt, lane = lane, timeout_s = timeout_s, label = label, instructions = instructions))

    entries = parallel(lambda j: ask_lane(j.prompt, j.lane, j.title or "answering") | {"title": j.title}, jobs)
    answers = [format_section(e["title"] or "Answer " + get_label(i), e["output"]) for i, e in enumerate(entries) if e["ok"]]
    merged = None
    if judge and len(answers) > 1:
        merged = ask_lane(build_data_prompt(instruction, subject, *answers), judge, "merging")
    complete = answers and (len(answers) == len(jobs) or not need_all) and (not merged or merged["ok"])
    merged_text = merged.pop("output") if merged and merged["ok"] else None
    return {
        "outcome": None if complete else "inconclusive",
        "merged": merged_text,
        "judge": merged,
        "answers": entries,
        "note": None if need_all else get_independence_warning(entries),
    }

def format_gather_report(result):
    entries, judge = result["answers"], result["judge"]
    return join_paragraphs([
        "%s%d of %d answered." % ("**inconclusive**: " if result["outcome"] else "", len([e for e in entries if e["ok"]]), len(entries)),
        format_summary(entries),
        result["note"],
        judge and ("## Merged by %s\n\n%s" % (judge["lane"], result["merged"]) if judge["ok"] else "The answers could not be merged: " + judge["output"]),
        format_answers([e for e in entries if e["ok"]]),
    ])
