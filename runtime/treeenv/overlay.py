"""Creates a virtualenv that inherits the packages of this interpreter's environment.

Arguments: the new directory, and the path of retarget.py's copy. It prints the prefix of
the underlying environment. It runs with -S, so no .pth file is processed.
"""

import sys

sys.path = [entry for entry in sys.path if entry]  # not the working directory

import os
import site
import venv

MAX_SCRIPT_BYTES = 1 << 20


def find_environment():
    """Returns the environment's prefix, whether it is a virtualenv, and its site directories."""
    prefix = os.path.dirname(os.path.dirname(sys.executable))
    config_path = os.path.join(prefix, "pyvenv.cfg")
    user_and_system = [site.getusersitepackages()] + site.getsitepackages([sys.base_prefix])
    if not os.path.exists(config_path):
        return sys.base_prefix, False, user_and_system
    with open(config_path, encoding="utf-8") as config:
        includes_system = "include-system-site-packages=true" in config.read().replace(" ", "").lower()
    return prefix, True, list_site_dirs(prefix) + (user_and_system if includes_system else [])


def list_site_dirs(prefix):
    candidates = [os.path.join(prefix, "Lib", "site-packages")]
    library_dir = os.path.join(prefix, "lib")
    if os.name != "nt":
        candidates = [os.path.join(library_dir, name, "site-packages") for name in sorted(os.listdir(library_dir))]
    return [path for path in candidates if os.path.isdir(path)]


def copy_programs(source_dir, target_dir, links_others):
    """Copies the scripts that use source_dir's interpreter, and changes them to use target_dir's."""
    old_prefix, new_prefix = [os.fsencode(os.path.join(path, "python")) for path in (source_dir, target_dir)]
    for entry in os.scandir(source_dir):
        target = os.path.join(target_dir, entry.name)
        if os.path.lexists(target) or not entry.is_file() or not os.access(entry.path, os.R_OK):
            continue
        with open(entry.path, "rb") as source:
            head = source.read(1024)
            if head.startswith(b"#!") and old_prefix in head and entry.stat().st_size < MAX_SCRIPT_BYTES:
                with open(target, "wb") as copy:
                    copy.write(head.replace(old_prefix, new_prefix) + source.read())
                os.chmod(target, 0o755)
            elif links_others:
                os.symlink(entry.path, target)


def create_overlay(overlay_dir, hook_path):
    prefix, is_virtualenv, site_dirs = find_environment()
    venv.EnvBuilder(symlinks=os.name != "nt").create(overlay_dir)
    statements = ["import runpy, site"] + ["site.addsitedir(%a)" % path for path in site_dirs if os.path.isdir(path)]
    statements.append("runpy.run_path(%a)" % hook_path)  # for a command that replaces PYTHONPATH
    with open(os.path.join(list_site_dirs(overlay_dir)[0], "zz_cli_bridge.pth"), "w") as path_file:
        path_file.write("; ".join(statements) + "\n")
    if os.name != "nt":
        copy_programs(os.path.dirname(sys.executable), os.path.join(overlay_dir, "bin"), is_virtualenv)
    print(prefix)


create_overlay(*sys.argv[1:])
