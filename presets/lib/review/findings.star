"""Locates reviewers' findings in the diff, and merges duplicates."""

load("../agreement.star", "compute_overlap", "extract_terms")
load("prechecks.star", "redact_secrets")

SEVERITIES = ["blocker", "high", "medium", "low", "info"]
SERIOUS = SEVERITIES[:2]
LINE_TOLERANCE = 3

FINDINGS = {"type": "object", "required": ["findings"], "properties": {"findings": {"type": "array", "items": {
    "type": "object",
    "required": ["severity", "title", "file", "line", "evidence", "recommendation"],
    "properties": {
        "severity": {"enum": SEVERITIES},
        "category": {"enum": ["security", "correctness", "scope", "ambiguity", "performance", "ops", None]},
        "title": {"type": "string"},
        "file": {"type": "string"},
        "line": {"type": ["integer", "null"]},
        "quote": {"type": ["string", "null"]},
        "evidence": {"type": "string"},
        "recommendation": {"type": "string"},
    },
}}}}

def locate_finding(raw_finding, part, local):
    """Returns raw_finding with its verified file and line. If it cannot be located, "dismissed" contains the reason."""
    finding = {key: redact_secrets(raw_finding[key]) for key in ("severity", "title", "file", "evidence", "recommendation")}
    line = int(raw_finding["line"]) if raw_finding["line"] and raw_finding["line"] > 0 and raw_finding["line"] < 1e9 else None
    finding.update(category = raw_finding.get("category"), line = line)
    named = raw_finding["file"] if raw_finding["file"] in part.names else normalize_path(raw_finding["file"])
    path = part.names.get(find_file(named, part.names))
    quote = re.sub(r"^\d+ [+ ]|^[+-]", "", (raw_finding.get("quote") or "").strip("` \t\n").partition("\n")[0]).strip()
    quote = max(quote.split("[redacted]"), key = len)  # the reviewer got the line without its secret

    def find_by_quote(paths):
        hits = [{"file": p, "line": number} for p in paths for number, _, text in part.rows[p] if quote and quote in text]
        return min(hits, key = lambda hit: abs(hit["line"] - (line or 0))) if hits else None

    def find_by_line(rows):
        if not rows or not (line or quote):
            return {"file": path, "line": None}
        if line and any([abs(number - line) <= LINE_TOLERANCE for number, _, _ in rows]):
            return {"file": path, "line": line}
        return None

    # A model's quote is more reliable than its line number or its path.
    location = None
    if path:
        location = find_by_quote([path]) or find_by_line(part.rows[path])
    location = location or find_by_quote(part.rows)
    if location:
        return finding | location

    # A change can break code that it does not touch.
    if raw_finding["severity"] in SERIOUS:
        existing_path = path or find_existing_file(named, local)
        if existing_path:
            return finding | {"file": existing_path}
    return finding | {"dismissed": "neither its line nor the code that it quotes is in the diff" if path else "its file is not in the diff that the reviewer read"}

def normalize_path(named):
    """Removes quotes, line numbers and a trailing parenthetical from a path that a model wrote."""
    decoration = r"^[\s`'\"*=]+|(?:[\s`'\"*,:]|(?:[:#]| lines? )L?\d[\dL,–-]*| \([^()]*\))+$|[\x00-\x1f]"
    return re.sub(decoration, "", named[:1000]).replace("\\", "/").removeprefix("./")

def find_existing_file(named, local):
    """Returns the path of a file outside the diff, or None. Tracked files are searched only if the diff is local."""
    tracked_path = find_tracked_file(named) if local else None
    if tracked_path:
        return tracked_path
    return named if fs.readable(named) else None

def find_tracked_file(named):
    """Returns the repository-relative path of a tracked file, or None. Unlike fs, git also finds files above the run's directory."""
    name = re.sub(r"[*?\[]|\.(?:\B|$)", "?", named.rpartition("/")[2])  # exec rejects "..", and a wildcard could match too many files
    if not name or "git" not in setting("exec.enable"):
        return None
    listing = exec(["git", "ls-files", "-z", "--full-name", "--", ":(top,glob)**/" + name])
    return find_file(named, listing.stdout.split("\0")) if listing else None

def find_file(named, paths):
    """Returns the entry of paths that equals named, is its suffix, or is the only one that ends with it; or None."""
    if named in paths:
        return named
    longer = [path for path in paths if named.endswith("/" + path)]
    shorter = [path for path in paths if path.endswith("/" + named)]
    if longer:
        return max(longer, key = len)
    return shorter[0] if len(shorter) == 1 else None

def merge_findings(findings):
    """Merges findings of different reviewers that have nearby lines and similar text, keeping the most severe of each group."""
    kept, by_location = [], {}
    for finding in sorted(findings, key = lambda f: (SEVERITIES.index(f["severity"]), -len(f["evidence"]))):
        file, line = finding["file"], finding["line"]
        terms = struct(title = extract_terms(finding["title"].lower()), all = extract_terms((finding["title"] + ". " + finding["evidence"][:2000]).lower()))
        lines = sorted(range(line - LINE_TOLERANCE, line + LINE_TOLERANCE + 1), key = lambda n: abs(n - line)) if line else [None]
        duplicates = [other for n in lines for other, other_terms in by_location.get((file, n), []) if is_duplicate(finding, terms, other, other_terms)]
        if duplicates:
            duplicates[0]["raised"] += finding["raised"]
        else:
            kept.append(finding)
            by_location.setdefault((file, line), []).append((finding, terms))
    return kept

def is_duplicate(a, a_terms, b, b_terms):
    if a["raised"][0].reply in [report.reply for report in b["raised"]]:
        return False  # two findings in one reply are distinct
    return compute_overlap(a_terms.title, b_terms.title) >= 0.6 or compute_overlap(a_terms.all, b_terms.all) >= (0.3 if a["line"] == b["line"] else 0.45)

def count_families(reports):
    """Counts the distinct known families in reports. If no family is known, all lanes together count as one."""
    models = [report for report in reports if report.reply]
    return len(set([report.family for report in models if report.family])) or min(1, len(models))

def classify_confidence(finding, reviewer_family_count):
    """Classifies finding by how many of the families that reviewed its part reported it."""
    family_count, check = count_families(finding["raised"]), finding.get("check")
    if family_count < 2:
        return "confirmed" if check and check["independent"] and check["ruling"] == "serious" else "single"
    if family_count == reviewer_family_count:
        return "consensus"
    return "majority" if 2 * family_count > reviewer_family_count else "several"
