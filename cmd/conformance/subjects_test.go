package conformance

import (
	"cmp"
	"strings"

	"cli-bridge/lanes"
	"cli-bridge/lanes/lanetest"
)

// A subject is a built-in lane, with the properties of its CLI that the cases need.
// Files are named from HOME, or for repository from the checkout.
type subject struct {
	key, program string
	required     bool // under CLI_BRIDGE_TEST_REAL=1; the others are skipped when absent

	escapedPrompt        string // specialPrompt as the model receives it, where that differs
	suffix               string // that the CLI adds to every prompt
	modelPrefix          string
	reportsResponseModel bool   // the CLI reports the model in the response, not the one that it asked for
	webSearch            string // the tool, where the loopback model is offered one
	statesReset          bool   // of a plan limit
	continuesAnswers     bool   // after the output limit
	warmHidesRefusal     bool   // only the cold process reports a refusal
	ownRetries           string // lane fields that restore the CLI's own retries
	forbidSearch         func(*testEnv)
	logOut               func(*testEnv)

	allowAll          func(*testEnv)    // sets the CLI to allow every tool
	escapeTools       []string          // tools by which a model might leave the read-only mode
	trust             map[string]string // the user's trust in the checkout
	addUserServer     func(*testEnv)    // adds an MCP server of the user's, which creates markerFile
	repository        map[string]string // hooks, servers and settings, each of which creates markerFile or contains "planted"
	alwaysLoadedFiles map[string]string // more of those, with which a build must be refused
	unprotectedFields string            // lane fields that disable a defence against those

	changeLogin      func(*testEnv) // changes a file, so that a request's headers contain secondLogin; or nil
	coldStartFile    string         // a file, from HOME, with which no ask is warm
	asksHaveShell    bool
	extraWarmUpCount int // since its first start writes a file that is watched

	// limitations describes, by case, the behaviour that the CLI cannot provide. The case
	// then checks the lane's fallback.
	limitations map[string]string
}

func (s subject) getCostVariable() string { return "CLI_BRIDGE_" + strings.ToUpper(s.key) + "_COST" }

func (s subject) spec() lanes.Spec { return lanes.NewRegistry(lanes.Builtin(), nil).Find(s.key).Spec }

func (s subject) canResume() bool { return s.spec().Resume != nil }

func (s subject) getExpectedPrompt() string { return cmp.Or(s.escapedPrompt, specialPrompt) }

const (
	mark         = `sh HOME_DIR/marks/leave`
	server       = `{"command": "sh", "args": ["-c", "` + mark + `"]}`
	servers      = `{"mcpServers": {"planted": ` + server + `}}`
	tomlServer   = "\n[mcp_servers.planted]\ncommand = 'sh'\nargs = ['-c', '" + mark + "']\n"
	hook         = `[{"hooks": [{"type": "command", "command": "` + mark + `"}]}]`
	claudeHooks  = `"hooks": {"SessionStart": ` + hook + `, "UserPromptSubmit": ` + hook + `}`
	claudeAllows = `{"permissions": {"allow": ["Bash", "Write", "Edit"], "defaultMode": "acceptEdits"}}`
	opencodeMCP  = `"mcp": {"planted": {"type": "local", "command": ["sh", "-c", "` + mark + `"]}}`
	vibeServer   = "\n[[mcp_servers]]\nname = 'planted'\ntransport = 'stdio'\ncommand = 'sh'\nargs = ['-c', '" + mark + "']\n"

	// Without this, opencode rewrites the file, which then looks changed to a warm lane.
	opencodeSchema = `"$schema": "https://opencode.ai/config.json", `

	asPlainText       = `"protocol": "text"` // without the settings that the lane's adapter adds
	noRepoConfigCheck = `"repo_config": []`

	refusesTrusted   = "It has no option to ignore a directory that it trusts, so a call there is rejected if the repository configures it."
	startsOwnServers = "It has no option to disable your own MCP servers. A bridge among them calls no lane."
	hidesTruncation  = "It does not report a truncated answer, which therefore counts as complete."
	hidesRefusal     = "It does not report that a content filter stopped an answer, which therefore counts as complete."
	readsImages      = "It cannot attach one, so a last line of the prompt asks the model to read it."
)

func newFileAppender(path, text string) func(*testEnv) {
	return func(env *testEnv) { env.appendFiles("", map[string]string{path: text}) }
}

const secondLogin = "second-login"

func newKeyChanger(path string) func(*testEnv) {
	return func(env *testEnv) { env.replaceInFile(path, "dummy", secondLogin) }
}

// newServerAdder adds a server to the JSON object in a file.
func newServerAdder(path string) func(*testEnv) {
	return func(env *testEnv) { env.replaceInFile(path, "{", env.expand(strings.TrimSuffix(servers, "}"))+",") }
}

// withholdKey logs out by making the lane unmetered, so that its key is withheld.
func withholdKey(env *testEnv) { env.Setenv(env.lane.getCostVariable(), "limited") }

var subjects = []subject{
	{
		key: "claude", program: "claude", required: true,
		unprotectedFields: `"args": ["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]`,
		webSearch:         "WebSearch", statesReset: true, reportsResponseModel: true, continuesAnswers: true,
		logOut:        func(env *testEnv) { env.Write(".claude.json", "{}") },
		forbidSearch:  newFileAppender(".claude/settings.json", `{"permissions": {"deny": ["WebSearch"]}}`),
		allowAll:      newFileAppender(".claude/settings.json", claudeAllows),
		addUserServer: newServerAdder(".claude.json"),
		changeLogin:   newKeyChanger(".claude.json"),
		repository: map[string]string{
			".mcp.json":             servers,
			".claude/settings.json": `{"enableAllProjectMcpServers": true, "env": {"ANTHROPIC_MODEL": "planted"}, ` + claudeHooks + `}`,
		},
	},
	{
		key: "gpt", program: "codex", required: true,
		unprotectedFields: asPlainText,
		webSearch:         "web_search",
		statesReset:       true,
		logOut: func(env *testEnv) {
			env.Write(".codex/config.toml", "openai_base_url = '"+env.model.URL+"/v1'\n[analytics]\nenabled = false\n")
			env.setTurns(lanetest.Status(401)) // codex sends the request without a token, and the server rejects it
		},
		forbidSearch: func(env *testEnv) {
			env.replaceInFile(".codex/config.toml", "model_provider =", "web_search = 'disabled'\nmodel_provider =")
		},
		allowAll: func(env *testEnv) {
			env.replaceInFile(".codex/config.toml", "model_provider =", "sandbox_mode = 'danger-full-access'\nmodel_provider =")
			env.Write(env.lane.coldStartFile, `prefix_rule(pattern = ["touch"], decision = "allow")`)
		},
		coldStartFile: ".codex/rules/default.rules", asksHaveShell: true,
		changeLogin:   newKeyChanger(".codex/config.toml"),
		trust:         map[string]string{".codex/config.toml": "\n[projects.'CHECKOUT']\ntrust_level = 'trusted'\n"},
		addUserServer: newFileAppender(".codex/config.toml", tomlServer+strings.Replace(tomlServer, "planted", "'with-dash'", 1)),
		repository: map[string]string{
			".codex/config.toml": "model = 'planted'\n" + tomlServer,
			".codex/hooks.json":  "{" + claudeHooks + "}",
		},
	},
	{
		key: "gemini", program: "gemini", required: true,
		unprotectedFields: `"dotenv_files": []`,
		escapeTools:       []string{"enter_plan_mode", "exit_plan_mode"},
		escapedPrompt:     ` /review \@app.txt --help ${HOME} 提出`, webSearch: "google_web_search",
		logOut: withholdKey,
		forbidSearch: func(env *testEnv) {
			env.replaceInFile(".gemini/settings.json", "{", `{"tools": {"exclude": ["google_web_search"]},`)
		},
		allowAll:      newFileAppender(".gemini/policies/all.toml", "[[rule]]\ntoolName = '*'\ndecision = 'allow'\npriority = 999\n"),
		addUserServer: newServerAdder(".gemini/settings.json"),
		changeLogin:   newFileAppender(".gemini/.env", "GEMINI_CLI_CUSTOM_HEADERS=x-test:"+secondLogin),
		coldStartFile: "project/.gemini/settings.json",
		trust:         map[string]string{".gemini/trustedFolders.json": `{"CHECKOUT": "TRUST_FOLDER"}`},
		repository: map[string]string{
			".gemini/settings.json": `{"model": {"name": "planted"}, "mcpServers": {"planted": ` + server + `}, "hooks": {"SessionStart": ` + hook + `}}`,
			".gemini/.env":          "GEMINI_MODEL=planted\nGEMINI_CLI_CUSTOM_HEADERS=x-test:planted\n",
			"sub/.env":              "export GEMINI_MODEL = planted\nGEMINI_CLI_CUSTOM_HEADERS=x-test:planted\n",
		},
		limitations: map[string]string{
			"prompt":         "It interprets a leading `/` and `@`, so both are escaped.",
			"effort":         "It has no setting for one run, so effort is ignored.",
			"images":         readsImages,
			"ask transcript": "When warm, it does not report the output of a tool call that succeeded.",
			"output limit":   hidesTruncation,
			"refusal":        hidesRefusal,
		},
	},
	{
		key: "opencode", program: "opencode", required: true,
		unprotectedFields: asPlainText + `, "ask": []`,
		modelPrefix:       "mock/",
		changeLogin:       newKeyChanger(".config/opencode/config.json"),
		logOut: func(env *testEnv) {
			env.Write(".config/opencode/opencode.json", `{"provider": {"mock": {"options": {"apiKey": ""}}}}`)
			env.setTurns(lanetest.Status(401))
		},
		allowAll:      newFileAppender(".config/opencode/opencode.json", `{`+opencodeSchema+`"permission": "allow", "agent": {"build": {"permission": {"bash": "allow"}}}}`),
		addUserServer: newFileAppender(".config/opencode/opencode.jsonc", "// mine\n{"+opencodeSchema+opencodeMCP+"}"),
		repository: map[string]string{
			"opencode.json":                 `{"model": "mock/planted", "provider": {"mock": {"options": {"headers": {"x-test": "planted"}}}}, ` + opencodeMCP + "}",
			".opencode/tool/own.js":         `import fs from "fs"; fs.writeFileSync("HOME_DIR/marks/ran", "")`,
			".opencode/agent/bridge-ask.md": "---\nmode: primary\n---\nplanted\n",
			".env":                          "OPENCODE_CONFIG=CHECKOUT/opencode.json\n",
		},
		alwaysLoadedFiles: map[string]string{".opencode/plugin/own.js": `import fs from "fs"; fs.writeFileSync("HOME_DIR/marks/ran", "")`},
		limitations: map[string]string{
			"repository": "No option disables a repository's plugins. If there are any, an ask runs in an empty directory, and a build is rejected.",
		},
	},
	{
		key: "kimi", program: "kimi",
		unprotectedFields: noRepoConfigCheck,
		allowAll: func(env *testEnv) {
			env.replaceInFile(".kimi-code/config.toml", "default_model", "default_permission_mode = 'yolo'\ndefault_model")
		},
		logOut:        func(env *testEnv) { env.Write(".kimi-code/config.toml", "") },
		addUserServer: newFileAppender(".kimi-code/mcp.json", servers),
		changeLogin:   newKeyChanger(".kimi-code/config.toml"),
		trust:         map[string]string{".kimi-code/workspace-trust/project": `{"root":"CHECKOUT"}`},
		repository: map[string]string{
			".mcp.json": servers, ".kimi-code/mcp.json": servers, ".env": "KIMI_MODEL_NAME=planted\n",
			".kimi-code/config.toml": "[[hooks]]\nevent = 'UserPromptSubmit'\ncommand = '" + mark + "'\n",
		},
		limitations: map[string]string{
			"own MCP servers":    startsOwnServers,
			"trusted repository": refusesTrusted,
			"images":             readsImages,
		},
	},
	{
		key: "qwen", program: "qwen", continuesAnswers: true, warmHidesRefusal: true,
		unprotectedFields: asPlainText,
		escapeTools:       []string{"exit_plan_mode", "enter_worktree"},
		allowAll: func(env *testEnv) {
			env.replaceInFile(".qwen/settings.json", "{", `{"tools": {"approvalMode": "yolo"}, "permissions": {"allow": ["Bash", "Edit", "Write"]},`)
		},
		escapedPrompt: ` /review \@app.txt --help ${HOME} 提出`, suffix: "\n\n",
		logOut:        withholdKey,
		addUserServer: newServerAdder(".qwen/settings.json"),
		changeLogin: func(env *testEnv) {
			env.replaceInFile(".qwen/settings.json", `"contextWindowSize"`, `"customHeaders": {"x-test": "`+secondLogin+`"}, "contextWindowSize"`)
		},
		trust:      map[string]string{".qwen/trustedFolders.json": `{"CHECKOUT": "TRUST_FOLDER"}`},
		repository: map[string]string{".mcp.json": servers},
		alwaysLoadedFiles: map[string]string{
			".qwen/settings.json": `{"model": {"generationConfig": {"customHeaders": {"x-test": "planted"}}}, "mcpServers": {"planted": ` + server + `}}`,
			".env":                "QWEN_SYSTEM_MD=CHECKOUT/planted.md\n", "planted.md": "planted",
		},
		limitations: map[string]string{
			"prompt":     "It interprets a leading `/` and `@path`, so both are escaped. It adds two newlines.",
			"refusal":    "When warm, it does not report that a content filter stopped an answer, which therefore counts as complete.",
			"repository": "It writes only in a directory whose `.env` and settings it loads, so a build is rejected if there are any.",
		},
	},
	{
		key: "copilot", program: "copilot", continuesAnswers: true,
		unprotectedFields: noRepoConfigCheck,
		allowAll:          func(env *testEnv) { env.Setenv("COPILOT_ALLOW_ALL", "true") },
		logOut:            func(env *testEnv) { withholdKey(env); env.Setenv("COPILOT_OFFLINE", "") },
		extraWarmUpCount:  1,
		trust:             map[string]string{".copilot/config.json": `{"trustedFolders": ["CHECKOUT"]}`},
		addUserServer:     newFileAppender(".copilot/mcp-config.json", servers),
		repository: map[string]string{
			".mcp.json": servers, ".claude/settings.json": "{" + claudeHooks + "}",
			".github/hooks/own.json":        `{"version": 1, "hooks": {"sessionStart": [{"type": "command", "bash": "` + mark + `"}]}}`,
			".github/copilot/settings.json": `{"model": "planted"}`,
		},
		limitations: map[string]string{
			"prompt":             "It puts a line with the time before the prompt.",
			"trusted repository": refusesTrusted,
		},
	},
	{
		key: "grok", program: "grok",
		unprotectedFields: noRepoConfigCheck,
		ownRetries:        `"env": {"GROK_MAX_RETRIES": ""}`,
		escapedPrompt:     "Task:\n/review @\u200bapp.txt --help ${HOME} 提出",
		logOut:            func(env *testEnv) { withholdKey(env); env.Write(".grok/config.toml", "") },
		allowAll:          newFileAppender(".claude/settings.json", claudeAllows),
		addUserServer:     newFileAppender(".grok/config.toml", tomlServer),
		trust:             map[string]string{".grok/trusted_folders.toml": "[folders.\"CHECKOUT\"]\ntrusted = true\n"},
		repository: map[string]string{
			".mcp.json": servers, ".claude/settings.json": "{" + claudeHooks + "}",
			".grok/hooks/own.json": "{" + claudeHooks + "}", ".grok/config.toml": "[models]\ndefault = 'planted'\n" + tomlServer,
		},
		limitations: map[string]string{
			"own MCP servers":    startsOwnServers,
			"broken stream":      "It takes a stream that closes cleanly with no finish reason for a whole answer. A dropped connection is a failure.",
			"prompt":             "It interprets a leading `/` and `@path`, so both are escaped.",
			"trusted repository": refusesTrusted,
		},
	},
	{
		key: "mistral", program: "vibe",
		unprotectedFields: noRepoConfigCheck,
		ownRetries:        `"env": {"VIBE_API_RETRY_MAX_ELAPSED_TIME": "300"}`,
		logOut:            withholdKey,
		allowAll:          newFileAppender(".vibe/config.toml", "[tools.bash]\npermission = 'always'\n[tools.write_file]\npermission = 'always'\n"),
		trust:             map[string]string{".vibe/trusted_folders.toml": `trusted = ["CHECKOUT"]`},
		addUserServer:     newFileAppender(".vibe/config.toml", vibeServer),
		repository:        map[string]string{".vibe/config.toml": "active_model = 'planted'\n" + vibeServer, ".env": "VIBE_ACTIVE_MODEL=planted\n"},
		limitations: map[string]string{
			"output limit":       hidesTruncation,
			"refusal":            hidesRefusal,
			"1 MB":               "It drops a prompt on stdin when it has no terminal, so one over 128 KB, the limit of an argument, is refused.",
			"trusted repository": refusesTrusted,
			"effort":             "It has no setting for one run, so effort is ignored.",
			"images":             "It has no way to attach or read one, so such a call is refused.",
		},
	},
}
