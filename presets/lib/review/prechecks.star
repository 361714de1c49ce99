"""Static checks of added lines, which run independently of the reviewers."""

STATIC = "static-check"

# Secrets are matched by their format, never by a preceding name: token = next(lexer) is ordinary code.
SECRETS = {
    "sk-": r"\bsk-(?:ant-|proj-|or-)[\w-]{20,}|\bsk-[A-Za-z0-9]{32,}",
    "sk_live_": r"\bsk_live_[A-Za-z0-9]{16,}",
    "github_pat_": r"\bgithub_pat_\w{30,}",
    "glpat-": r"\bglpat-[\w-]{20,}",
    "AIza": r"\bAIza[\w-]{35}",
    "AKIA": r"\bAKIA[A-Z0-9]{16}\b",
    "xox": r"\bxox[abeprs]-[A-Za-z0-9-]{20,}",
    "PRIVATE KEY-----": r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s*$|(?:\\n|\n)[\w+/=\\\n]{20,})",
} | {"gh%s_" % kind: r"\bgh%s_[A-Za-z0-9]{30,}" % kind for kind in "pousr".elems()}
PLACEHOLDER = r"EXAMPLE|(?i:x{8})"
ALLOWED = r"gitleaks:allow|pragma: allowlist secret"

def new_rule(substring, pattern, severity, title, recommendation, unless = None):
    """Describes a check. pattern is tried only on lines that contain substring, which keeps large diffs fast."""
    return struct(substring = substring, pattern = pattern, severity = severity, title = title, recommendation = recommendation, unless = unless)

RULES = [new_rule(substring, pattern, "high", "A secret is added", "Revoke it, and read it from the environment.", ALLOWED) for substring, pattern in SECRETS.items()] + [
    new_rule("rm -", r"\brm -(?:[rR]f|f[rR])\b", "high", "A forced, recursive delete", "Make sure that the path can be neither empty nor chosen by another."),
    new_rule("eval(", r"(?:^|[^\w.])eval\(", "high", "Text is evaluated as code", "Parse the input instead."),
    new_rule("os.system(", r"\bos\.system\(", "high", "A command line goes to a shell", "Pass a list of arguments to subprocess.run."),
    new_rule("pickle.load", r"\bpickle\.loads?\(", "high", "Unpickling can run any code", "Use a data format, unless the source is trusted."),
    new_rule("shell", r"\bshell\s*=\s*True\b", "medium", "A subprocess runs through a shell", "Pass a list of arguments."),
    new_rule("yaml.load(", r"\byaml\.load\(", "medium", "YAML is loaded with no loader named", "Use yaml.safe_load.", "Loader"),
] + [
    new_rule(program, program + r"\b[^|]*\|\s*(?:sudo )?(?:ba|z)?sh\b", "high", "A download is piped into a shell", "Save it, and check its hash first.")
    for program in ("curl", "wget")
]

def run_prechecks(part):
    """Returns one finding for each rule that a file violates. Only a secret is certain: other matches may be harmless in context."""
    findings = []
    for path, rows in part.rows.items():
        added = "\n".join([text for _, sign, text in rows if sign == "+"])
        for r in [r for r in RULES if r.substring in added]:
            hits = [(number, text) for number, sign, text in rows if sign == "+" and r.substring in text and violates(r, text)]
            is_certain = r.substring in SECRETS
            if hits and (is_certain or not re.search(r"\.(?:md|rst|txt|adoc)$", path)):
                evidence = "\n".join(["Line %d: %s" % (number, redact_secrets(text).strip()[:200]) for number, text in hits[:10]])
                findings.append({
                    "severity": r.severity,
                    "category": "security",
                    "title": r.title,
                    "file": path,
                    "line": hits[0][0],
                    "evidence": evidence + ("\nAnd %d more." % (len(hits) - 10) if len(hits) > 10 else ""),
                    "recommendation": r.recommendation,
                    "raised": [struct(lane = STATIC, family = None, reply = None, severity = r.severity, is_certain = is_certain)],
                })
    return findings

def violates(rule, text):
    matches = [hit for hit in re.findall(rule.pattern, text) if rule.substring not in SECRETS or not re.search(PLACEHOLDER, hit)]
    return matches and not (rule.unless and re.search(rule.unless, text))

def redact_secrets(text):
    """Replaces the secrets in text, because a report may be published."""
    for substring, pattern in SECRETS.items():
        if substring in text:
            text = re.sub(pattern, "[redacted]", text)
    return text
