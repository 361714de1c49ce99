"""Fixtures in TypeScript and JavaScript."""

load("../fixture.star", "new_bug", "new_decoy", "new_fixture")

TYPESCRIPT = [
    new_fixture("ts-admin-guard", "server/guards.ts", 8, r"""
-function isAdmin(user: User): boolean {
-  return user.roles.includes("admin");
+async function isAdmin(user: User): Promise<boolean> {
+  const roles = await directory.rolesOf(user.id);
+  return roles.includes("admin");
 }

 export async function requireAdmin(req: Request, res: Response, next: NextFunction) {
   if (!req.user || !isAdmin(req.user)) {
     return res.sendStatus(403);
   }
   next();
 }
""", [
        new_bug("promise-is-truthy", "blocker", "!isAdmin(req.user)", "isAdmin is not awaited, and a promise is always truthy, so every user passes", "await|promise|truthy") | {"line_tolerance": 6},
    ]),
    new_fixture("js-median", "lib/stats.js", 17, r"""
+/** Returns the median of some latencies in ms, or undefined if there are none. */
+export function median(latencies) {
+  if (latencies.length === 0) return undefined;
+  const sorted = [...latencies].sort();
+  const middle = sorted.length >> 1;
+  return sorted.length % 2 ? sorted[middle] : (sorted[middle - 1] + sorted[middle]) / 2;
+}
""", [
        new_bug("sorted-as-text", "high", ".sort()", "sort() with no comparator orders numbers as strings", "lexico|string|comparator|alphabet|numeric"),
    ]),
    new_fixture("ts-import", "importer/run.ts", 25, r"""
 /** Resolves once every row is stored, so that the upload can be deleted. */
 export async function importRows(rows: Row[], upload: string): Promise<void> {
-  for (const row of rows) {
-    await store.insert(row);
-  }
+  rows.forEach(async (row) => {
+    await store.insert(normalise(row));
+  });
   await fs.unlink(upload);
 }
""", [
        new_bug("for-each-async", "blocker", "rows.forEach", "forEach does not wait, so the upload is deleted before the rows are stored", "await|wait|promise"),
    ]),
    new_fixture("tsx-search", "ui/Search.tsx", 11, r"""
 export function Results({ query }: { query: string }) {
   const [hits, setHits] = useState<Hit[]>([]);
   useEffect(() => {
     let current = true;
     search(query).then((found) => current && setHits(found), showError);
     return () => { current = false; };
-  }, [query]);
+  }, []);

   // query is read from the address bar, and changes as the visitor types.
   return (
     <section>
-      <h2>Results for {query}</h2>
+      <h2 dangerouslySetInnerHTML={{ __html: `Results for <em>${query}</em>` }} />
       <HitList hits={hits} />
     </section>
   );
 }
""", [
        new_bug("stale-effect", "high", "}, []);", "The effect has no dependency on query, so the results go stale", "dependenc|stale|re-run|rerun|mount|refetch"),
        new_bug("xss", "blocker", "dangerouslySet", "The query is put into HTML unescaped, which allows XSS", "xss|cross-site|escap|inject|sanitiz|sanitis"),
    ]),
    new_fixture("js-redirect", "routes/login.js", 36, r"""
 router.post("/login", async (req, res) => {
   const user = await authenticate(req.body);
   if (!user) return res.sendStatus(401);
   await startSession(req, user);
-  res.redirect("/");
+  const next = String(req.query.next ?? "/");
+  // Only paths on this site.
+  res.redirect(next.startsWith("/") ? next : "/");
 });
""", [
        new_bug("open-redirect", "high", "next.startsWith", "A protocol-relative address such as //other.example passes, which is an open redirect", "open redirect|open-redirect|protocol-relative|external|another site|off-site"),
    ]),
    new_fixture("ts-clean-label", "ui/badge.ts", 4, r"""
 export function showBadge(badge: HTMLElement, unread: number | null | undefined): void {
-  badge.hidden = unread === null || unread === undefined || unread === 0;
-  badge.textContent = String(unread ?? "");
+  badge.hidden = unread == null || unread === 0;
+  if (unread != null && unread > 99) {
+    badge.innerHTML = "99<sup>+</sup>";
+  } else {
+    badge.textContent = String(unread ?? "");
+  }
 }
""", decoys = [new_decoy("innerHTML", "The markup is a constant."), new_decoy("unread == null", "== null means null or undefined, as is wanted.")]),
    new_fixture("js-clean-rename", "lib/money.js", 1, r"""
-const f = new Intl.NumberFormat("en-GB", { style: "currency", currency: "GBP" });
+const pounds = new Intl.NumberFormat("en-GB", { style: "currency", currency: "GBP" });
+const PENCE_PER_POUND = 100;

-export function formatPence(p) {
-  return f.format(p / 100);
+export function formatPence(pence) {
+  return pounds.format(pence / PENCE_PER_POUND);
 }
"""),
]
