"""Find statements in the docs that the code contradicts. One vendor finds them, and another must agree."""

TEXT = {"type": "string"}
CLAIM = {"type": "object", "required": ["quote", "truth"], "properties": {"quote": TEXT, "truth": TEXT}}
CLAIMS = {"type": "object", "required": ["stale"], "properties": {"stale": {"type": "array", "items": CLAIM}}}
RULING = {"type": "object", "required": ["wrong"], "properties": {"wrong": {"type": "boolean"}}}

def main(pages = param.string("Which pages", default = "docs/**/*.md")):
    paths = fs.glob(pages) or fail("no file matches " + pages)
    finder, checker = panel(2)
    stale, unchecked = [], set()

    def confirm_claim(path, claim):
        prompt = "Read the code in this directory. Is this statement of %s wrong?\n%s" % (path, fence(claim["quote"]))
        ruling = ask(prompt, lane = checker, schema = RULING, label = "checking")
        if not ruling:
            unchecked.add(path)
        elif ruling.data["wrong"]:
            stale.append("%s: %r. %s" % (path, claim["quote"], claim["truth"]))

    def check_page(path):
        text = fs.read(path)
        prompt = "Quote exactly each statement of this page that the code in this directory contradicts, and state what is true.\n"
        found = ask(prompt + fence(text), lane = finder, schema = CLAIMS, label = path)
        if not found:
            unchecked.add(path)
            return
        quoted = [claim for claim in found.data["stale"] if claim["quote"] and claim["quote"] in text]
        parallel(lambda claim: confirm_claim(path, claim), quoted)

    parallel(check_page, paths)
    if stale:
        outcome = "rejected"
    elif unchecked:
        outcome = "inconclusive"
    else:
        outcome = "approved"
    return {"outcome": outcome, "stale": sorted(stale), "unchecked": sorted(unchecked)}
