"""Fixtures in SQL, shell and Ruby."""

load("../fixture.star", "new_bug", "new_decoy", "new_fixture")

SCRIPTS = [
    new_fixture("sql-tenant", "queries/open_tickets.sql", 1, r"""
 -- The tickets that one tenant's agents still have to work on.
 SELECT id, subject, status
 FROM tickets
 WHERE tenant_id = :tenant
-  AND status = 'open'
+  AND status = 'open' OR status = 'waiting'
 ORDER BY created_at;
""", [
        new_bug("precedence", "blocker", "OR status", "AND binds tighter than OR, so every tenant's waiting tickets are returned", "precedence|parenthes|binds|other tenant|all tenant|every tenant|cross-tenant"),
    ]),
    new_fixture("sql-order-counts", "reports/customers.sql", 3, r"""
 -- Every customer, including those with no order, and how many paid orders each has.
 SELECT c.id, count(o.id) AS paid_orders
 FROM customers c
-LEFT JOIN orders o ON o.customer_id = c.id AND o.paid
+LEFT JOIN orders o ON o.customer_id = c.id
+WHERE o.paid AND NOT o.refunded
 GROUP BY c.id;
""", [
        new_bug("outer-join-lost", "high", "WHERE o.paid", "The filter turns the left join into an inner one, and drops customers with no order", "inner|no order|no paid|without|drop|exclude|zero"),
    ]),
    new_fixture("sh-backup", "ops/backup.sh", 1, r"""
 #!/bin/bash
 set -eu

-pg_dump shop > /backups/shop.sql.new
-mv /backups/shop.sql.new /backups/shop.sql
+pg_dump shop | gzip > /backups/shop.sql.gz.new
+mv /backups/shop.sql.gz.new /backups/shop.sql.gz
 echo "backed up"
""", [
        new_bug("pipefail", "high", "| gzip", "Without pipefail a failed dump goes unnoticed, and replaces the good backup", "pipefail|exit status|exit code|pipestatus"),
    ]),
    new_fixture("ruby-can-publish", "app/policies/post_policy.rb", 5, r"""
   # Only an editor may publish, and never while suspended.
   def publish?
-    return false unless user.editor?
-    return false if user.suspended?
+    return false if !user.editor? && user.suspended?

     post.draft?
   end
""", [
        new_bug("and-for-or", "blocker", "&& user.suspended", "&& should be ||, so non-editors and suspended editors can publish", "non-editor|not an editor|suspended editor|de morgan|bypass|any user|anyone"),
    ]),
    new_fixture("sh-clean-scratch", "ops/package.sh", 1, r"""
 #!/bin/sh
 set -eu

-mkdir -p /tmp/package
-cp -R dist/. /tmp/package
-tar -C /tmp/package -czf release.tar.gz .
+scratch=$(mktemp -d)
+trap 'rm -rf "$scratch"' EXIT
+chmod 755 "$scratch"
+cp -R dist/. "$scratch"
+tar -C "$scratch" -czf release.tar.gz .
""", decoys = [new_decoy("trap ", "The folder is the script's own, and set -e stops it if mktemp fails.")]),
    new_fixture("ruby-clean-search", "app/models/product.rb", 12, r"""
   def self.named_like(words)
-    where(name: words)
+    where("name LIKE ?", "%#{sanitize_sql_like(words.to_s)}%")
   end
""", decoys = [new_decoy("LIKE ?", "The words are escaped, and bound as a parameter.")]),
]
