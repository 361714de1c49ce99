"""Fixtures in Python."""

load("../fixture.star", "new_bug", "new_decoy", "new_fixture")

PYTHON = [
    new_fixture("py-invoice-owner", "billing/views.py", 61, r"""
 @app.get("/invoices/<int:number>")
 @login_required
 def show_invoice(number):
     invoice = Invoice.query.filter_by(number=number, customer_id=current_user.id).first_or_404()
     return render_template("invoice.html", invoice=invoice)
+
+
+@app.get("/invoices/<int:number>/pdf")
+@login_required
+def download_invoice(number):
+    wanted = Invoice.query.filter_by(number=number).first_or_404()
+    return send_file(render_pdf(wanted), download_name=f"invoice-{number}.pdf")
""", [
        new_bug("any-customers-invoice", "blocker", "wanted = Invoice", "Any user can download another customer's invoice, as ownership is not checked", "owner|idor|authoriz|authoris|customer_id|another|other user|other customer|access control"),
    ]),
    new_fixture("py-tags", "notes/model.py", 9, r"""
 class Note:
-    def __init__(self, text):
+    def __init__(self, text, tags=[]):
         self.text = text
-        self.tags = []
+        self.tags = tags

     def tag(self, name):
         if name not in self.tags:
             self.tags.append(name)
""", [
        new_bug("shared-default", "high", "tags=[]", "The mutable default is shared between notes", "mutable|shared|same list"),
    ]),
    new_fixture("py-session-age", "auth/sessions.py", 33, r'''
 MAX_IDLE_SECONDS = 30 * 60


 def is_expired(session, now):
     """Both times are aware datetimes."""
-    return now - session.last_seen > timedelta(minutes=30)
+    idle = now - session.last_seen
+    return idle.seconds > MAX_IDLE_SECONDS
''', [
        new_bug("days-ignored", "high", "idle.seconds", "timedelta.seconds leaves out whole days, so old sessions come back to life", "total_seconds|day|24 hours|wrap"),
    ]),
    new_fixture("py-export", "reports/export.py", 14, r'''
+def export(orders, path, discount=None):
+    """Writes the paid orders as CSV, and returns their total after a discount in percent.
+
+    With no discount given, the standard one applies.
+    """
+    discount = discount or STANDARD_DISCOUNT
+    factor = (100 - Decimal(discount)) / 100
+
+    paid = (order for order in orders if order.paid)
+    with open(path, "w", newline="", encoding="utf-8") as file:
+        writer = csv.writer(file)
+        for order in paid:
+            writer.writerow([order.id, order.amount * factor])
+    return sum(order.amount * factor for order in paid)
''', [
        new_bug("zero-discount", "high", "discount or STANDARD", "A discount of zero is falsy, and becomes the standard one", "zero|0|falsy", "standard|default|falsy|is none"),
        new_bug("spent-generator", "high", "return sum(", "The generator is exhausted, so the total is always zero", "exhaust|consumed|generator|iterator") | {"line_tolerance": 5},
    ]),
    new_fixture("py-download", "files/serve.py", 20, r'''
 ROOT = "/srv/shared"


 def read_shared(name):
     """name comes from the query string."""
-    if "/" in name or name.startswith("."):
-        raise PermissionError(name)
-    with open(os.path.join(ROOT, name), "rb") as file:
+    path = os.path.join(ROOT, name)  # subfolders are allowed now
+    if not path.startswith(ROOT):
+        raise PermissionError(name)
+    with open(path, "rb") as file:
         return file.read()
''', [
        new_bug("traversal", "blocker", "path.startswith", "The path is not normalised, so ../ escapes the root", "traversal|../|escape|normali|realpath"),
    ]),
    new_fixture("py-reserve", "shop/stock.py", 40, r'''
 async def reserve(self, sku, count):
     """Many requests call this at once, on one event loop."""
     available = self.stock[sku]
     if available < count:
         raise OutOfStock(sku)
+    await self.audit.record("reserve", sku, count)
     self.stock[sku] = available - count
''', [
        new_bug("check-then-act", "high", "await self.audit", "The await between the check and the write lets requests race, and oversell", "race|concurren|interleav|stale|oversell|lost update"),
    ]),
    new_fixture("py-clean-etag", "web/caching.py", 5, r'''
 import hashlib
+import random


 def etag(body):
-    return '"%d"' % len(body)
+    """Names a version of a static file that we built ourselves."""
+    return '"%s"' % hashlib.md5(body, usedforsecurity=False).hexdigest()
+
+
+def max_age():
+    """Varies a little, so that caches do not all expire together."""
+    return 3600 + random.randint(0, 300)
''', decoys = [new_decoy("hashlib.md5", "The hash protects nothing."), new_decoy("random.randint", "Jitter need not be unpredictable.")]),
    new_fixture("py-clean-prune", "jobs/registry.py", 48, r'''
     def prune(self, now):
         """Forgets the jobs that ended more than a day ago, and returns how many."""
-        old = [key for key, job in self.jobs.items() if job.ended and now - job.ended > DAY]
-        for key in old:
-            del self.jobs[key]
-        return len(old)
+        before = len(self.jobs)
+        for key, job in list(self.jobs.items()):
+            if job.ended and now - job.ended > DAY:
+                log.debug("forgetting job %s", key)
+                self.jobs.pop(key)
+        return before - len(self.jobs)
''', decoys = [new_decoy("self.jobs.pop", "The loop runs over a copy.")]),
]
