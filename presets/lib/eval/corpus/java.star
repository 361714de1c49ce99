"""Fixtures in Java."""

load("../fixture.star", "new_bug", "new_decoy", "new_fixture")

JAVA = [
    new_fixture("java-same-owner", "src/main/java/shop/Basket.java", 22, r"""
 public final class Basket {
-    private final long ownerId;
+    /** Null for a guest. */
+    private final Long ownerId;

     /** Guests' baskets are never merged. */
     boolean canMergeWith(Basket other) {
-        return this.ownerId == other.ownerId;
+        return ownerId != null && ownerId == other.ownerId;
     }
""", [
        new_bug("boxed-identity", "high", "ownerId != null", "== compares the boxed Longs by reference, so it fails above 127", "reference|identity|equals|boxed|127"),
    ]),
    new_fixture("java-timeout", "src/main/java/jobs/Retention.java", 15, r"""
     /** Records are kept for 90 days unless the customer chooses otherwise. */
     List<Record> dueForDeletion(List<Record> records, int days, long nowMillis) {
-        long keep = TimeUnit.DAYS.toMillis(days);
+        long keep = days * 24 * 60 * 60 * 1000;
         return records.stream().filter(r -> nowMillis - r.createdMillis() > keep).toList();
     }
""", [
        new_bug("int-overflow", "blocker", "days * 24", "The product overflows an int from 25 days up, so records are deleted early", "overflow|wrap"),
    ]),
    new_fixture("java-display-name", "src/main/java/people/Directory.java", 47, r"""
     /** Returns the nickname, which most people do not have, or else the full name. */
     String displayName(Person person) {
-        return nicknames.getOrDefault(person.id(), person.fullName());
+        String nickname = nicknames.get(person.id()).strip();
+        return nickname == null || nickname.isEmpty() ? person.fullName() : nickname;
     }
""", [
        new_bug("null-before-check", "high", "nicknames.get(person", "strip() is called before the null check, and throws for anyone with no nickname", "null|npe"),
    ]),
    new_fixture("java-clean-lazy", "src/main/java/geo/Atlas.java", 10, r"""
 public final class Atlas {
-    private static final Atlas INSTANCE = load();
+    private static volatile Atlas instance;

     public static Atlas get() {
-        return INSTANCE;
+        Atlas atlas = instance;
+        if (atlas == null) {
+            synchronized (Atlas.class) {
+                if (instance == null) {
+                    instance = load();
+                }
+                atlas = instance;
+            }
+        }
+        return atlas;
     }
""", decoys = [new_decoy("if (atlas == null)", "Double-checked locking is sound on a volatile field.")]),
]
