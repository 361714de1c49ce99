package reference

const (
	paramParams = `help="", default=None, choices=None, min=None, max=None, items=None`
	callParams  = "prompt, lane=None, model=None, effort=None, role=None, schema=None, images=None, timeout_s=None, label=None, only_limits=False, instructions=True"
)

// Sections is the table.
var Sections = []Section{{
	Title: "Describing a script",
	Functions: []Function{
		{"meta", "writes=False, tool=True, max_calls=200, raw=False, detach=False", "None", "Declares what the script may do. `worktree` and `act` need `writes = True`, " +
			"in every script up the chain of `call`. `tool = False` hides it from MCP hosts. `raw = True` marks its text as machine-readable, so a pipe receives it unmodified; " +
			"a script's own `output_format` is piped in the same way, but with secrets redacted. `detach = True` makes `async` the default."},
		{"param.string", paramParams, "str", "A parameter of `main`, and so a flag and a tool argument. With no `default` it is required. " +
			"`min` and `max` bound a number's value, or the length of anything else."},
		{"param.int", paramParams, "int", ""},
		{"param.float", paramParams, "float", ""},
		{"param.bool", paramParams, "bool", ""},
		{"param.list", paramParams, "list", "`items` is the kind of its items, such as `\"int\"` or `\"lane\"`."},
		{"param.dict", paramParams, "dict", ""},
		{"param.lane", paramParams, "str", "A string that must name a lane, which is checked before the run starts."},
		{"param.command", paramParams, "str", "A line for the shell. A list is accepted too, and arrives as its JSON."},
		{"call", "name, **args", "Any", "Runs another script, within this run and its budget, and returns what its `main` returns."},
	},
}, {
	Title: "Asking",
	Functions: []Function{
		{"ask", callParams + ", cwd=None, conversation=None", "Reply", "One read-only call. `lane` is a lane, a key, `\"key:model\"`, or a list to fall " +
			"through in order; by default, the pool. With `only_limits`, the call falls through only if the first lane is rate-limited. " +
			"`role` prepends a persona to the prompt: `reviewer`, `security`, `planner`, `devil`, `architect`, `oracle`, `simplifier`, or a sentence of your own. " +
			"With `schema` (JSON Schema) the answer is validated, and requested once more if it is invalid. `cwd` is a directory or a worktree. " +
			"`conversation` is `\"new\"`, or the id from an earlier reply. " +
			"The project's instruction files, such as AGENTS.md, precede the prompt: `instructions = False` omits them, " +
			"a diff or a patch's text selects their versions from before it, and `\"committed\"` their versions in HEAD."},
		{"pool", "names=None, mode=None, host=False, min=0", "list[Lane]", "The named lanes, or those that a fan-out may use, in the order for `mode`. " +
			"An empty `names` is the same as `None`, whereas `ask(lane = [])` returns a failed reply. `host` adds the MCP host's own lane, last. " +
			"With fewer than `min` lanes, the script fails with the reason that each lane was excluded."},
		{"panel", "size, exclude=None, min=None, among=None", "list[Lane]", "Up to `size` healthy lanes of distinct families, excluding the authors' families. " +
			"`exclude` lists the authors: lanes, replies, diffs, worktrees or the names of families. With fewer than `min`, which defaults to `size`, " +
			"the script fails with the reason that each lane was excluded. `among` names the candidates; if it is empty, every lane is a candidate. " +
			"A member's call fails if the responding model has the family of an author or of another member."},
		{"lane_states", "names=None, login=False", "list[LaneState]", "The status of each lane, including unavailable ones. It calls no model. " +
			"`login` also asks each CLI whether it is logged in."},
	},
	Types: []Type{{
		Name: "Reply", Doc: "True when the call succeeded. A lane's failure is a value, but reading `.text` or `.data` of a failed reply fails the script.",
		Fields: []Field{
			{"ok", "bool", ""}, {"text", "str", ""}, {"data", "Any", "the value that matches `schema`"}, {"lane", "str", "the key"},
			{"model", "str", ""}, {"family", "str", "of the model that actually answered"}, {"usage", "Usage", ""}, {"seconds", "float", ""},
			{"attempts", "list[Attempt]", ""}, {"code", "int", "the CLI's exit code"}, {"stderr", "str", ""}, {"error", "Failure", "or `None`"},
			{"conversation", "str", ""}, {"new_conversation", "bool", "the requested conversation had no turns"},
			{"replayed", "bool", "the reply was replayed from the journal"},
			{"transcript", "list[TranscriptEntry]", "the last 500 messages and tool calls, also of a failed call"},
		},
	}, {
		Name: "TranscriptEntry", Doc: "Its texts are redacted and truncated. A field that does not apply is empty.",
		Fields: []Field{
			{"kind", "str", "`message` or `tool`"}, {"lane", "str", ""}, {"text", "str", "of a message"}, {"tool", "str", "the vendor's name for it"},
			{"command", "str", ""}, {"path", "str", ""}, {"argument", "str", "of another tool, such as a search pattern"},
			{"status", "str", "`ok`, `failed` or `unfinished`"}, {"seconds", "float", ""}, {"output", "str", "an excerpt"},
		},
	}, {
		Name: "Failure",
		Fields: []Field{
			{"kind", "str", "`auth`, `limit`, `timeout`, `missing`, `empty`, `schema`, `interrupted` or `failed`"}, {"message", "str", ""},
			{"output", "str", "the lane's partial output or stderr"}, {"retry_after_s", "float", ""},
		},
	}, {
		Name: "Usage", Fields: []Field{{"input_tokens", "int", ""}, {"output_tokens", "int", ""}, {"estimated", "bool", ""}},
	}, {
		Name: "Attempt", Fields: []Field{{"lane", "str", ""}, {"kind", "str", "of its failure, or `None`"}, {"seconds", "float", ""}},
	}, {
		Name: "Lane",
		Fields: []Field{
			{"key", "str", ""}, {"family", "str", "or `None` when unknown"}, {"cost", "str", "`free`, `limited` or `paid`"}, {"model", "str", ""}, {"strength", "int", ""},
			{"author_unknown", "bool", "the lane is a panel member, and an author's family is unknown"},
		},
	}, {
		Name: "LaneState",
		Fields: []Field{
			{"lane", "Lane", ""}, {"display", "str", ""}, {"installed", "bool", ""}, {"can_build", "bool", ""},
			{"login", "str", ""}, {"login_hint", "str", ""}, {"problem", "str", "why it cannot answer now, or `None`"},
		},
	}},
}, {
	Title: "Branches and votes",
	Functions: []Function{
		{"parallel", "fn, items=None, limit=1000, until=None", "list", "Calls `fn` on each item concurrently, and returns the results in order. " +
			"It also takes one list of functions, and it nests. `until` receives the full-length list, with `None` for unfinished items, and must have no effects; " +
			"once it returns true, the other items are cancelled and remain `None`. One branch runs at a time and yields only at an effect, so there are no data races."},
		{"vote", "ballots, key=None, need=None", "Tally", "Counts replies or plain values. `key` names the field to count. " +
			"`need` defaults to a majority of all seats, and is never lowered: a failed or missing ballot abstains."},
		{"rank", "ballots, key=None", "Ranking", "A Borda count over ordered lists: the last position scores one point, and each earlier position one more. A list that names a choice twice abstains."},
	},
	Types: []Type{{
		Name: "Tally", Doc: "True when there is a winner.",
		Fields: []Field{
			{"winner", "Any", "`None` unless one choice alone reached `need`"}, {"counts", "dict", ""},
			{"abstained", "int", ""}, {"seats", "int", ""}, {"need", "int", ""},
		},
		Methods: []Function{{"outcome", "yes", "str", "`approved` when `yes` won, `rejected` when it would lose even with every abstainer, else `inconclusive`."}},
	}, {
		Name:   "Ranking",
		Fields: []Field{{"winner", "Any", "`None` on a tie in both points and first places"}, {"order", "list", ""}, {"counts", "dict", "points"}, {"abstained", "int", ""}},
	}},
}, {
	Title: "Worktrees and diffs",
	Functions: []Function{
		{"worktree", "base=None, hide=None, dir=None, max_bytes=None, markers=False", "Tree", "A private copy of the checkout, including uncommitted changes. " +
			"`base` is a commit or another worktree to copy instead. Paths in `hide` are omitted, and so is the git history. " +
			"`dir` replaces the run's directory, and need not exist. Returns `None` if the copy would exceed `max_bytes`. " +
			"If `base` is a run's id, the tree continues that run: it has the run's patch as a change, unless that is applied, and its builder's conversation. " +
			"A conflict with the checkout then fails the script, unless `markers` is true."},
		{"changes", "base=None, staged=False, patch=None", "Diff", "The checkout's own diff, untracked files included; or a given patch, parsed."},
	},
	Types: []Type{{
		Name:   "Tree",
		Fields: []Field{{"conflicts", "list[str]", "the paths in which the patch of a continued run conflicted"}},
		Methods: []Function{
			{"build", callParams, "Reply", "As `ask`, with write access to this tree: a lane gets write access in no other way. A later `build` continues the conversation. " +
				"A fallback lane gets the current files, the task and the transcript."},
			{"exec", "cmd, timeout_s=None, keep=True, env=None", "Command", "Runs any command in the tree: a list, or a string for the shell. `keep = False` reverts its file changes."},
			{"verify", "cmd, timeout_s=3600, env=None, restore=None", "Gate", "Runs a test command on the [patch](../guides/building.md#the-test-gate), as it would be after an apply, and reverts the command's file changes. " +
				"`restore` lists paths, in the form that a diff uses, whose changes are omitted; `\".\"` omits all."},
			{"read", "path", "str", ""},
			{"exists", "path", "bool", ""},
			{"write", "path, text", "None", ""},
			{"diff", "paths=None", "Diff", "The changes since the tree was created, optionally limited to `paths`. In `paths`, `*` matches any text, including slashes."},
			{"merge", "diff, markers=False", "Landing", "Merges a diff or a patch into this tree, atomically. With `markers`, it merges what it can, and leaves conflict markers."},
			{"apply", "zone=None", "Landing", "Merges the tree's changes into the checkout, atomically. It fails if any change is outside the directories in `zone`."},
			{"save", "", "str", "Copies the files to a directory that outlives the run, and returns its path."},
			{"close", "", "None", "Releases the tree before the run ends. Its diffs stay valid."},
		},
	}, {
		Name: "Command", Doc: "True on exit 0. Reading `.stdout` of a failed command fails the script.",
		Fields: []Field{{"ok", "bool", ""}, {"code", "int", ""}, {"timed_out", "bool", ""}, {"output", "str", "stdout and stderr"}, {"stdout", "str", ""}},
	}, {
		Name: "Gate", Doc: "True when the test command passed. It has the fields of a `Command` too.",
		Fields: []Field{
			{"status", "str", "`passed`, `failed`, or `error` when the patch is not at fault"}, {"why", "str", "the cause and the fix of an error, or `None`"},
			{"baseline", "Gate", "the result without the patch if that was needed, or `None`"}, {"excluded", "list[str]", "changed files that git ignores, which were not tested"},
			{"left_out", "list[str]", "after a failure, the checkout's ignored paths that the command did not get"},
			{"builder_dependencies", "bool", "the patch changes a manifest or a lock file, so the tree's dependencies were used"},
			{"ok", "bool", ""}, {"code", "int", ""}, {"timed_out", "bool", ""}, {"output", "str", ""}, {"stdout", "str", ""},
		},
	}, {
		Name: "Diff", Doc: "True when not empty.",
		Fields: []Field{
			{"patch", "str", ""}, {"stat", "str", "one line"}, {"path", "str", "a patch file for `git apply`"}, {"files", "list[File]", ""},
			{"withheld", "list[str]", "untracked secret files, which `changes()` omits"},
			{"artifacts", "list[str]", "the paths of non-text files"}, {"apply_cmd", "str", "the command that applies it later"},
		},
		Methods: []Function{{"split", "max_bytes", "list[Diff]", "Splits the diff into smaller ones: between files if possible, then between hunks, then between lines."}},
	}, {
		Name: "File",
		Fields: []Field{
			{"path", "str", ""}, {"old_path", "str", ""}, {"status", "str", "`added`, `modified`, `deleted` or `renamed`"}, {"binary", "bool", ""}, {"patch", "str", ""},
		},
	}, {
		Name: "Landing", Doc: "True when the whole patch was applied.",
		Fields: []Field{{"ok", "bool", ""}, {"files", "list[str]", ""}, {"conflicts", "list[str]", ""}, {"outside", "list[str]", "changed paths outside the zone"},
			{"why", "str", "the reason for a failure, or `None`"}, {"needs_force", "bool", "only the user's `runs apply --force` can override it"}},
	}},
}, {
	Title: "Files and commands",
	Functions: []Function{
		{"fs.read", "path", "str", "A file in the run's directory, or in one of `allowed_dirs`."},
		{"fs.glob", "pattern, ignored=False", "list[str]", "The paths that match, where `**` is any depth. Unless `ignored` is true, a wildcard skips git-ignored files and untracked `.env` files; but an ignored directory at the start of the pattern is treated as a separate project."},
		{"fs.exists", "path", "bool", ""},
		{"fs.readable", "path", "bool", "Whether it is a file that `fs.read` may read. Unlike the other `fs` functions, it accepts any path."},
		{"exec", "argv, timeout_s=120", "Command", "Runs a [read-only command](mcp.md#the-allow-list) in the run's directory, with no shell: " +
			"those of `git` and `gh`, and any that the settings add. Another command fails the script."},
		{"artifact", "name, text", "str", "Saves `text` unmodified as a file of the run, and returns its path."},
	},
}, {
	Title: "Approvals and steering",
	Functions: []Function{
		{"approve", "question", "bool", "Asks the user a yes-or-no question. If no user is attached, the run pauses."},
		{"act", "commands, why", "Action", "Asks the user to approve a list of commands, and then runs each once. " +
			"Use it for external side effects: a label, a comment, a push."},
		{"inbox", "", "list[str]", "The steering instructions queued since the last call, without waiting."},
	},
	Types: []Type{{
		Name: "Action", Doc: "True when it was approved, and every command succeeded.",
		Fields: []Field{{"ok", "bool", ""}, {"approved", "bool", ""}, {"results", "list[Command]", ""}},
	}},
}, {
	Title: "The run",
	Functions: []Function{
		{"log", "*values, sep=' '", "None", "Writes a progress line, as `print` does."},
		{"phase", "name", "None", "Starts a named phase in the progress display."},
		{"sleep", "seconds", "None", ""},
		{"budget", "", "Budget", "The run's used and remaining calls, credits and time."},
		{"setting", "key", "Any", "The value of a setting."},
		{"load_run", "id", "Run", "Reads a stored run."},
	},
	Types: []Type{{
		Name: "Run",
		Fields: []Field{
			{"id", "str", ""}, {"tool", "str", ""}, {"status", "str", ""}, {"outcome", "str", "or `None`"}, {"args", "dict", "the script's parameters, with defaults"},
			{"result", "Any", "as JSON data"}, {"parent", "str", "the run that it continued, or `None`"}, {"diff", "Diff", "its patch, or `None`"},
			{"applied", "bool", ""}, {"builder", "str", "the lane of the patch's last build, or `None`"}, {"checks", "list[Check]", "each `verify` of the patch's worktree"},
		},
	}, {
		Name: "Check", Fields: []Field{{"command", "Any", "a string or a list"}, {"status", "str", "as in `Gate`"}, {"output", "str", "its last 8 KB, redacted"}},
	}, {
		Name: "Budget",
		Fields: []Field{
			{"calls", "int", ""}, {"max_calls", "int", ""}, {"calls_left", "int", ""}, {"credits", "float", ""},
			{"credits_left", "float", "`None` with no limit"}, {"seconds", "float", ""}, {"seconds_left", "float", "`None` with no deadline"},
		},
	}},
}, {
	Title: "Helpers",
	Functions: []Function{
		{"fence", `text, info=""`, "str", "Wraps `text` in a Markdown code block that its content cannot close. Use it for untrusted text in a prompt."},
		{"sum", "items, start=0", "Any", ""},
		{"round", "number, ndigits=None", "Any", ""},
		{"struct", "**fields", "Any", ""},
		{"json.encode", "value", "str", "Keeps the order of keys, and encodes replies, lanes, tallies and diffs."},
		{"json.encode_indent", `value, prefix="", indent="\t"`, "str", ""},
		{"json.indent", `text, prefix="", indent="\t"`, "str", ""},
		{"json.decode", "text, default=None", "Any", "Text that is not JSON fails the script, unless `default` is given."},
		{"re.search", "pattern, string", "Match", "As Python's, with [RE2](https://github.com/google/re2/wiki/Syntax) patterns, which match in linear time. There `\\w` and `\\b` are ASCII (`\\pL` is any letter), and `$` does not match before a final newline."},
		{"re.match", "pattern, string", "Match", ""},
		{"re.fullmatch", "pattern, string", "Match", ""},
		{"re.findall", "pattern, string", "list", ""},
		{"re.split", "pattern, string", "list[str]", ""},
		{"re.sub", "pattern, repl, string, count=0", "str", ""},
		{"re.escape", "string", "str", ""},
	},
	Types: []Type{{
		Name:    "Match",
		Methods: []Function{{"group", "group=0", "str", ""}, {"groups", "", "tuple", ""}, {"start", "group=0", "int", ""}, {"end", "group=0", "int", ""}},
	}},
}}
