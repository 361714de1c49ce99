"""Fixtures in Rust."""

load("../fixture.star", "new_bug", "new_decoy", "new_fixture")

RUST = [
    new_fixture("rust-preview", "src/preview.rs", 6, r"""
 /// Shortens a user's message, in any language, for the list of chats.
 pub fn preview(message: &str) -> String {
-    message.chars().take(40).collect()
+    if message.len() <= 40 {
+        return message.to_owned();
+    }
+    format!("{}…", &message[..40])
 }
""", [
        new_bug("char-boundary", "high", "&message[..40]", "Slicing by bytes panics inside a multi-byte UTF-8 character", "boundary|utf-8|utf8|multi-byte|multibyte|non-ascii"),
    ]),
    new_fixture("rust-relock", "src/sessions.rs", 31, r"""
 impl Sessions {
     pub fn len(&self) -> usize {
         self.open.lock().unwrap().len()
     }

     pub fn add(&self, id: Id, session: Session) {
         // open is a std::sync::Mutex<HashMap<Id, Session>>.
         let mut open = self.open.lock().unwrap();
         open.insert(id, session);
+        metrics::gauge!("sessions").set(self.len() as f64);
     }
 }
""", [
        new_bug("self-deadlock", "blocker", "metrics::gauge", "len() locks the mutex that is already held, and deadlocks", "deadlock|reentran|re-entran|already held|twice|hang"),
    ]),
    new_fixture("rust-quota", "src/quota.rs", 19, r"""
 /// An account may be over its limit, after moving to a smaller plan.
 pub fn may_upload(used: u64, limit: u64, size: u64) -> bool {
-    used.saturating_add(size) <= limit
+    let room = limit - used;
+    size <= room
 }
""", [
        new_bug("underflow", "high", "limit - used", "The subtraction underflows when used is over the limit", "underflow|overflow|wrap|saturating|checked_sub"),
    ]),
    new_fixture("rust-clean-header", "src/frame.rs", 12, r"""
+/// Splits a frame into its big-endian length and the rest, or gives None if it is too short.
+pub fn split_header(frame: &[u8]) -> Option<(u32, &[u8])> {
+    if frame.len() < 4 {
+        return None;
+    }
+    let (header, rest) = frame.split_at(4);
+    Some((u32::from_be_bytes(header.try_into().unwrap()), rest))
+}
""", decoys = [new_decoy(".unwrap()", "The slice is always four bytes long.")]),
]
