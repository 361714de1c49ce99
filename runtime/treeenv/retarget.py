"""Redirects the editable installs of a checkout to its worktree when an interpreter starts.

It is installed as sitecustomize, next to a paths.json that specifies both directories.
"""

import json
import os
import sys

HOOK_DIR = os.path.dirname(os.path.abspath(__file__))

with open(os.path.join(HOOK_DIR, "paths.json"), "rb") as paths_file:
    PATHS = json.loads(paths_file.read().decode("utf-8"))


def is_within(directory, path):
    return path == directory or path.startswith(directory + os.sep)


def retarget(value):
    """Returns value with each path into the checkout replaced. It modifies a dict, list or set in place."""
    if isinstance(value, dict):
        value.update([(key, retarget(item)) for key, item in value.items()])
    elif isinstance(value, list):
        value[:] = [retarget(item) for item in value]
    elif isinstance(value, set):
        items = [retarget(item) for item in value]
        value.clear()
        value.update(items)
    elif isinstance(value, str) and os.path.isabs(value):
        path = os.path.realpath(value)
        counterpart = PATHS["tree"] + path[len(PATHS["checkout"]) :]
        # An environment in the checkout may have no copy in the tree.
        is_library = "site-packages" in path.split(os.sep) or is_within(os.path.realpath(getattr(sys, "base_prefix", sys.prefix)), path)
        if is_within(PATHS["checkout"], path) and not is_within(PATHS["state"], path) and not is_library:
            return counterpart
    return value


def retarget_imports():
    retarget(sys.path)
    # Build backends store their paths in a module or a finder that has "editable" in its name.
    containers = [module for name, module in list(sys.modules.items()) if "editable" in name]
    containers += [finder for finder in sys.meta_path if "editable" in str(getattr(finder, "__module__", ""))]
    for container in containers:
        for name, value in list(getattr(container, "__dict__", {}).items()):
            if not name.startswith("__") and isinstance(value, (dict, list)):
                retarget(value)


def import_next_sitecustomize():
    """Imports the sitecustomize module that this one shadows."""
    own_module = sys.modules.pop("sitecustomize")
    sys.path[:] = [entry for entry in sys.path if entry != HOOK_DIR]
    try:
        import sitecustomize  # noqa: F401
    except ImportError:
        sys.modules["sitecustomize"] = own_module


retarget_imports()
if __name__ == "sitecustomize":
    import_next_sitecustomize()
