"""Fixtures in Go."""

load("../fixture.star", "new_bug", "new_decoy", "new_fixture")

GO = [
    new_fixture("go-last-page", "catalog/page.go", 21, r"""
 // Page returns the nth page of items, counting from zero. The last may be short.
 func Page(items []Item, n, size int) []Item {
 	if n < 0 || size <= 0 {
 		return nil
 	}
-	start := min(n*size, len(items))
-	return items[start:min(start+size, len(items))]
+	pages := len(items) / size
+	if n >= pages {
+		return nil
+	}
+	return items[n*size : min((n+1)*size, len(items))]
 }
""", [
        new_bug("short-page-lost", "high", "pages := len", "The division rounds down, so the last, short page is dropped", "last|final|partial|short|remain|trailing", "page"),
    ]),
    new_fixture("go-hit-counter", "cache/cache.go", 30, r"""
 type Cache struct {
 	mu      sync.RWMutex
 	entries map[string][]byte
+	hits    map[string]int
 }

 func New() *Cache {
-	return &Cache{entries: map[string][]byte{}}
+	return &Cache{entries: map[string][]byte{}, hits: map[string]int{}}
 }

 // Get is safe for concurrent use.
 func (c *Cache) Get(key string) ([]byte, bool) {
 	c.mu.RLock()
 	defer c.mu.RUnlock()
 	value, ok := c.entries[key]
+	if ok {
+		c.hits[key]++
+	}
 	return value, ok
 }
""", [
        new_bug("write-under-read-lock", "blocker", "c.hits[key]++", "A map is written under a read lock, which is a data race", "race|concurren|rlock|read lock|read-lock"),
    ]),
    new_fixture("go-health-poll", "monitor/poll.go", 44, r"""
 // Healthy is called every second, for as long as the process lives.
 func (m *Monitor) Healthy(url string) (bool, error) {
 	resp, err := m.client.Get(url)
 	if err != nil {
 		return false, err
 	}
-	defer resp.Body.Close()
+	if resp.StatusCode != http.StatusOK {
+		return false, fmt.Errorf("%s: %s", url, resp.Status)
+	}
+	defer resp.Body.Close() //nolint:errcheck
 	var report Report
 	if err := json.NewDecoder(resp.Body).Decode(&report); err != nil {
 		return false, err
 	}
 	return report.OK, nil
 }
""", [
        new_bug("body-leak", "high", "resp.StatusCode !=", "The early return leaks the response body", "leak|clos", "body|connection"),
    ]),
    new_fixture("go-transfer", "ledger/transfer.go", 12, r"""
+// Transfer moves cents between two accounts, wholly or not at all.
+func Transfer(ctx context.Context, db *sql.DB, from, to string, cents uint32) error {
+	tx, err := db.BeginTx(ctx, nil)
+	if err != nil {
+		return err
+	}
+	defer tx.Rollback()
+
+	// A CHECK constraint keeps balances from going below zero.
+	const change = "UPDATE accounts SET balance = balance + $1 WHERE id = $2 RETURNING balance"
+	var balance int64
+	if err := tx.QueryRowContext(ctx, change, int64(cents), to).Scan(&balance); err != nil {
+		return fmt.Errorf("crediting %s: %w", to, err)
+	}
+	if err := db.QueryRowContext(ctx, change, -int64(cents), from).Scan(&balance); err != nil {
+		return fmt.Errorf("debiting %s: %w", from, err)
+	}
+	return tx.Commit()
+}
""", [
        new_bug("outside-transaction", "blocker", "db.QueryRowContext", "The debit runs on db, outside the transaction", "outside|atomic|instead of tx|not tx|use tx|bypass|separate"),
    ], [new_decoy("defer tx.Rollback()", "A rollback after a commit does nothing.")]),
    new_fixture("go-retry", "queue/retry.go", 18, r"""
+// Retry calls send until it succeeds, at most tries times, and returns its last error.
+func Retry(ctx context.Context, tries int, send func() error) error {
+	var err error
+	wait := 100 * time.Millisecond
+	for range tries {
+		if err := send(); err == nil {
+			return nil
+		}
+		select {
+		case <-ctx.Done():
+			return ctx.Err()
+		case <-time.After(wait):
+		}
+		wait = min(2*wait, 10*time.Second)
+	}
+	return err
+}
""", [
        new_bug("shadowed-error", "high", "err := send()", "err is shadowed, so Retry returns nil when every try fails", "shadow|returns nil|return nil|always nil|never assigned|never set|swallow") | {"line_tolerance": 11},
    ]),
    new_fixture("go-clean-fan-out", "thumbs/resize.go", 27, r"""
 // ResizeAll needs Go 1.22 or later, as go.mod says. resize is safe for concurrent use.
 func ResizeAll(ctx context.Context, paths []string) ([]Thumb, error) {
 	thumbs := make([]Thumb, len(paths))
+	group, ctx := errgroup.WithContext(ctx)
+	group.SetLimit(runtime.NumCPU())
 	for i, path := range paths {
-		var err error
-		if thumbs[i], err = resize(ctx, path); err != nil {
-			return nil, err
-		}
+		group.Go(func() (err error) {
+			thumbs[i], err = resize(ctx, path)
+			return err
+		})
 	}
+	if err := group.Wait(); err != nil {
+		return nil, err
+	}
 	return thumbs, nil
 }
""", decoys = [new_decoy("			thumbs[i], err = resize", "Each turn of the loop has its own variables, and each goroutine its own element.")]),
    new_fixture("go-clean-sort-column", "store/users.go", 55, r"""
+var sortColumns = map[string]string{"": "id", "name": "name", "joined": "created_at"}
+
-func (s *Store) Users(ctx context.Context, team int) (*sql.Rows, error) {
-	return s.db.QueryContext(ctx, "SELECT id, name FROM users WHERE team = $1 ORDER BY id", team)
+func (s *Store) Users(ctx context.Context, team int) (*sql.Rows, error) {
+	return s.UsersBy(ctx, team, "")
+}
+
+func (s *Store) UsersBy(ctx context.Context, team int, sort string) (*sql.Rows, error) {
+	column, ok := sortColumns[sort]
+	if !ok {
+		return nil, fmt.Errorf("cannot sort by %q", sort)
+	}
+	return s.db.QueryContext(ctx, "SELECT id, name FROM users WHERE team = $1 ORDER BY "+column, team)
 }
""", decoys = [new_decoy('"+column', "The column comes from a fixed table, never from the caller.")]),
]
