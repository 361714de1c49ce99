"""Splits a diff into parts that fit in one call, and numbers their lines."""

load("../diffs.star", "PART_BYTES")

def split_diff(diff, max_bytes = PART_BYTES):
    """Returns diffs of about max_bytes at most, which together contain every changed text line."""
    pieces = diff.split(max_bytes) if len(diff.patch) > max_bytes else [diff]
    return [piece for piece in pieces if "\n@@ -" in piece.patch or not all([file.binary for file in piece.files])]

def number_diff(piece):
    """Returns a piece's .listing for a reviewer, its .rows by path, and the path for each of its .names, old or new."""
    rows, listing = {}, []
    for file in piece.files:
        if not file.binary:
            listing.append("=== %s (%s)" % (file.path, file.status))
            number_lines(file.patch, rows.setdefault(file.path, []), listing)
    names = {file.old_path: file.path for file in piece.files if file.old_path and not file.binary} | {path: path for path in rows}
    return struct(rows = rows, names = names, listing = "\n".join(listing))

def number_lines(patch, rows, listing):
    """Appends (number, sign, text) to rows, and a numbered line to listing, for each line. A removed line has the next line's number."""
    number = None
    for line in patch.removesuffix("\n").split("\n"):
        sign = line[:1]
        if sign == "@":
            number = max(1, int(re.search(r"\+(\d+)", line).group(1)))
            listing.append(line)
        elif number == None:
            if line.startswith(("rename from", "copy from", "old mode", "new mode")):
                listing.append(line)
        elif sign == "-":
            rows.append((number, sign, line[1:]))
            listing.append(" " * len(str(number)) + " " + line)
        elif sign != "\\":
            rows.append((number, sign, line[1:]))
            listing.append("%d %s" % (number, line))
            number += 1
