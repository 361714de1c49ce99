"""Parses a shell line to find the scripts, make targets and package scripts that it runs."""

TOKEN = r"""&&|\|\||[|;&(){}\n]|(?:[^\s|;&(){}'"]|'[^']*'|"[^"]*")+"""
SEPARATORS = ["&&", "||", "|", ";", "&", "(", ")", "{", "}", "\n"]

# A substitution's output is data for the outer command, so its own command is dropped.
SUBSTITUTION = r"\$\([^()]*\)|\$\{[^{}]*\}|`[^`]*`"

# What may precede a program: a variable, a keyword, or a wrapper with its options.
PREFIX = r"^(?:\w+=.*|-.*|\d+[smh]?|!|if|then|else|elif|while|do|env|exec|time|timeout|nice|command|npx|bunx|xvfb-run|cross-env)$"
RUNNER_PREFIXES = ["uv run", "poetry run", "pipenv run", "pdm run", "hatch run", "pnpm exec", "bundle exec"]

SHELLS = ["sh", "bash", "dash", "zsh", "ksh"]
INTERPRETER = r"^(?:python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|pwsh|Rscript|\$\w*)$"

# With one of these, an interpreter runs no file, or only checks its syntax.
NO_SCRIPT_FLAGS = ["-m", "-c", "-e", "-p", "-l", "-n", "--check", "--eval"]

# These pass output on, and do not check it.
OUTPUT_FILTER = r"\|\s*(?:tee|tail|head|cat|ts)\b[^|;&()\n'\"]*($|[;&()\n'\"])"

def parse_commands(line):
    """Returns each simple command of a line as its words, and whether another checks its output."""
    line = re.sub(r"(?m)^\s*#.*$|\d*>&\d|\\\n", " ", line)
    line = re.sub(SUBSTITUTION, "$_", line.replace("$(MAKE)", "make"))
    line = re.sub(OUTPUT_FILTER, r"\1", line)
    commands, words = [], []
    for token in re.findall(TOKEN, line) + [";"]:
        if token not in SEPARATORS:
            words.append(re.sub(r"""'([^']*)'|"([^"]*)\"""", r"\1\2", token))
            continue
        words = strip_prefixes(words)
        if words:
            commands.append(struct(words = words, is_piped = token == "|"))
        words = []
    return commands

def strip_prefixes(words):
    for _ in range(len(words)):
        if " ".join(words[:2]) in RUNNER_PREFIXES:
            words = words[2:]
        elif words and re.search(PREFIX, words[0]):
            words = words[1:]
    return words

def get_basename(path):
    return path.rpartition("/")[2]

def get_option(words, names):
    """Returns the value of the first of some options, as in -f FILE or --file=FILE, or None."""
    for i, word in enumerate(words):
        name, equals, value = word.partition("=")
        if name in names and (equals or i + 1 < len(words)):
            return value if equals else words[i + 1]
    return None

def list_operands(words, options_with_value = []):
    """Returns the arguments that are neither options, their values, nor redirections."""
    return [
        word
        for i, word in enumerate(words)
        if i > 0 and not re.search(r"^-|^\d*[<>]|^\w+=", word) and words[i - 1] not in options_with_value + [">", "<"]
    ]

def get_inline_code(words):
    """Returns the line of sh -c LINE, or None."""
    return get_option(words, ["-c", "-lc", "-ec", "-euc"]) if get_basename(words[0]) in SHELLS else None

def get_script(words):
    """Returns the path of the file that a simple command executes, or None."""
    program = get_basename(words[0])
    operands = [word for word in list_operands(words, ["-o", "-r", "--require", "--import"]) if word != "run"]
    if program.startswith("python") and words[1:2] == ["-m"] and len(words) > 2:
        return words[2].replace(".", "/") + ".py"
    if program in SHELLS + [".", "source"] or re.search(INTERPRETER, program) or words[:2] == ["go", "run"]:
        flags = words[1:words.index(operands[0])] if operands else []
        no_script_flags = ["-c", "-n"] if program in SHELLS else NO_SCRIPT_FLAGS
        return operands[0] if operands and not any([flag in no_script_flags for flag in flags]) else None
    return words[0] if "/" in words[0] else None

def list_recipes(makefile, targets):
    """Returns the shell code of some targets and their prerequisites. No target means the first."""
    for name, value in reversed(re.findall(r"(?m)^(?:export +)?(\w+)[ \t]*[:?]?=[ \t]*(.*?)\r?$", makefile)):
        makefile = makefile.replace("$(%s)" % name, value).replace("${%s}" % name, value)
    rules = re.findall(r"(?m)^([^\s.#:=][^#:=\n]*)::?(?:[ \t]([^=;\n]*))?(?:;(.*))?\n((?:[ \t].*\n|\n)*)", makefile.replace("\r", "") + "\n")
    pending = set(targets or (rules[0][0].split() if rules else []))
    recipes = {}
    for _ in range(min(len(rules), 10)):
        for i, (names, prerequisites, inline, recipe) in enumerate(rules):
            if i not in recipes and pending & set(names.split()):
                recipes[i] = re.sub(r"(?m)^\s*[@+-]+", "", (inline or "") + "\n" + recipe)
                pending |= set((prerequisites or "").split())
    return recipes.values()

def list_package_scripts(manifest, name):
    """Returns the shell code that a package manager runs for a script of package.json."""
    package = json.decode(manifest, {})
    scripts = package.get("scripts") if type(package) == "dict" else None
    if type(scripts) != "dict":
        return []
    return [scripts[key] for key in ("pre" + name, name, "post" + name) if type(scripts.get(key)) == "string"]
