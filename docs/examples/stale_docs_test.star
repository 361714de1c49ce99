"""Tests of stale_docs."""

given.files({"docs/use.md": "The port is 80. It is fast.\n"})

def new_claim_reply(quote):
    return {"stale": [{"quote": quote, "truth": "It is 8080."}]}

def test_confirmed_claim_is_reported():
    given.lanes(a = new_claim_reply("The port is 80"), b = {"wrong": True})
    actual = run("stale_docs")
    expect.equal((actual.outcome, actual.result["stale"]), ("rejected", ['docs/use.md: "The port is 80". It is 8080.']))
    expect.lacks(actual.calls[1].prompt, "8080")  # the check must be independent of the claim

def test_unconfirmed_claim_is_dropped():
    given.lanes(a = new_claim_reply("The port is 80"), b = {"wrong": False})
    expect.equal(run("stale_docs").outcome, "approved")

def test_quote_not_in_page_is_not_checked():
    given.lanes(a = new_claim_reply("The port is 443"), b = {"wrong": True})
    actual = run("stale_docs")
    expect.equal((actual.outcome, len(actual.calls)), ("approved", 1))

def test_outage_is_inconclusive():
    for a, b in [(outage("limit"), {"wrong": True}), (new_claim_reply("The port is 80"), outage("limit"))]:
        given.lanes(a = a, b = b)
        actual = run("stale_docs")
        expect.equal((actual.outcome, actual.result["unchecked"]), ("inconclusive", ["docs/use.md"]))
