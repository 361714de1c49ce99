"""Reviews a diff: distributes roles across families, merges and cross-checks findings, and returns a fail-closed verdict."""

load("../format.star", "format_section", "join_paragraphs")
load("../prompts.star", "build_data_prompt")
load("../selection.star", "rotate")
load("cross_check.star", "cross_check_findings")
load("findings.star", "FINDINGS", "classify_confidence", "count_families", "locate_finding", "merge_findings")
load("parts.star", "number_diff", "split_diff")
load("prechecks.star", "run_prechecks")
load("verdict.star", "build_review_result")

TASK = """You are one of several reviewers of a diff. You look at %s.
Report only faults that this change brings in, and that you can show. No finding at all is a good answer, and a false alarm is a bad one.
For each, give the file, the number at the left of the line that causes it, a quote of that line, and as evidence the input or sequence that goes wrong.
Severity: blocker is exploitable, or certain loss on a main path; high is wrong on realistic input; medium is an edge case; low is clarity; info is a remark."""

def run_review(roles, target, lanes, author, severity_filter, timeout_s, part_bytes, instructions = True):
    """Reviews target, which is a result of load_target. roles maps each role's name to the faults that it looks for.

    If instructions is true, reviewers receive the project's instruction files as they were before the diff.
    """
    pieces = split_diff(target.diff, part_bytes)
    reviewers = None
    if pieces:
        reviewers = select_reviewers(lanes, author, len(roles), timeout_s, target.diff if instructions else False)

    def review_piece(i):
        part, pieces[i] = number_diff(pieces[i]), None  # release the piece, to bound memory use
        diff_section = join_paragraphs([
            "The files in this folder show the code around it." if target.local else "The files in this folder may be unrelated to it: do not rely on them.",
            len(pieces) > 1 and "This is part %d of %d. Others read the rest, so do not report what may only be missing from this part." % (i + 1, len(pieces)),
            format_section("The diff", part.listing),
        ])
        return review_part(part, i, diff_section, roles, reviewers, target.local)

    part_reviews = parallel(review_piece, range(len(pieces)), limit = 16)
    return build_review_result(target.diff, target.base, part_reviews, reviewers, severity_filter)

def select_reviewers(named, author, size, timeout_s, instructions):
    """Returns the reviewer lanes and their call settings. Prefers families other than the author's, and falls back to any lane."""
    outsiders = panel(len(named) or size, exclude = [author], among = named, min = 0)
    lanes = pool(named) if named else outsiders or pool(host = True)[:size]
    author_unknown = any([lane.author_unknown for lane in outsiders])
    return struct(
        lanes = lanes,
        named = named,
        author = author,
        author_unknown = author_unknown,
        independent = bool(outsiders) and not author_unknown,
        timeout_s = timeout_s,
        instructions = instructions,
    )

def review_part(part, index, diff_section, roles, reviewers, local):
    """Runs every role on one part of the diff. Returns .turns, one for each call, and the merged .findings."""
    names = roles.keys()

    def run_role(turn):
        role = names[turn % len(names)]

        # Without reviewers, ask returns a failed reply that lists why each lane was excluded.
        lanes = rotate(reviewers.lanes, index + turn) if reviewers.lanes else None
        reply = ask(
            build_data_prompt(TASK % roles[role], diff_section),
            lane = lanes and list(set(lanes)),
            schema = FINDINGS,
            timeout_s = reviewers.timeout_s,
            label = role,
            instructions = reviewers.instructions,
        )
        return struct(role = role, part = index + 1, reply = reply, family = reply.family, used_fallback = bool(reply) and reply.lane != lanes[0].key)

    turns = parallel(run_role, range(max(len(names), len(reviewers.lanes))))
    answered = [turn for turn in turns if turn.reply]
    found = run_prechecks(part)
    for turn in answered:
        for raw_finding in turn.reply.data["findings"]:
            report = struct(lane = turn.reply.lane, family = turn.family, reply = turn.reply, severity = raw_finding["severity"], is_certain = False)
            found.append(locate_finding(raw_finding, part, local) | {"raised": [report]})

    dismissed = merge_findings([f for f in found if "dismissed" in f])
    findings = merge_findings([f for f in found if "dismissed" not in f])
    cross_check_findings(findings, diff_section, reviewers)
    return struct(turns = turns, findings = [f | {"confidence": classify_confidence(f, count_families(answered))} for f in findings + dismissed])
