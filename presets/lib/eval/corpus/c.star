"""Fixtures in C."""

load("../fixture.star", "new_bug", "new_decoy", "new_fixture")

C = [
    new_fixture("c-join-path", "src/path.c", 40, r"""
+/* Returns "dir/name" in memory that the caller frees, or NULL. */
+char *join_path(const char *dir, const char *name)
+{
+    size_t dir_len = strlen(dir), name_len = strlen(name);
+    char *path = malloc(dir_len + 1 + name_len);
+    if (path == NULL)
+        return NULL;
+    memcpy(path, dir, dir_len);
+    path[dir_len] = '/';
+    memcpy(path + dir_len + 1, name, name_len + 1);
+    return path;
+}
""", [
        new_bug("no-room-for-nul", "blocker", "malloc(", "The buffer has no room for the terminator, so the heap overflows by one byte", "overflow|terminat|off-by-one|off by one|one byte|out-of-bounds|out of bounds") | {"line_tolerance": 5},
    ]),
    new_fixture("c-free-list", "src/queue.c", 73, r"""
 void queue_clear(struct queue *queue)
 {
-    while (queue->head != NULL)
-        free(queue_pop(queue));
+    for (struct node *node = queue->head; node != NULL; node = node->next)
+        free(node);
+    queue->head = queue->tail = NULL;
+    queue->length = 0;
 }
""", [
        new_bug("use-after-free", "high", "node = node->next", "node->next is read after node is freed", "use-after-free|use after free|freed|after free|dangling"),
    ]),
    new_fixture("c-clean-copy", "src/device.c", 28, r"""
 /* Fails, and leaves the device as it was, if the label does not fit. */
 int set_label(struct device *device, const char *label)
 {
-    if (strlen(label) >= sizeof device->label)
-        return -1;
-    snprintf(device->label, sizeof device->label, "%s", label);
+    size_t length = strlen(label);
+    if (length >= sizeof device->label)
+        return -1;
+    memmove(device->label, label, length + 1);
     return 0;
 }
""", decoys = [new_decoy("memmove(", "The length and its terminator are checked just above.")]),
]
