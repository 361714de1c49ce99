package lanetest

import "fmt"

const dummyKey = "dummy"

// A programConfig is the files under HOME and the variables that point a CLI at a model.
type programConfig struct{ files, env map[string]string }

// A Home's CLIs have this model by default, where they have none of their own,
// and OtherModel besides.
const (
	UsualModel = "glm-5"
	OtherModel = "deepseek-chat"
)

var programs = map[string]func(modelURL string) programConfig{
	"claude": func(url string) programConfig {
		return programConfig{files: map[string]string{".claude.json": formatClaudeConfig(url)}}
	},
	"codex": func(url string) programConfig {
		return programConfig{files: map[string]string{".codex/config.toml": formatCodexConfig(url)}}
	},
	"gemini": newGeminiConfig, "opencode": newOpencodeConfig, "kimi": newKimiConfig, "qwen": newQwenConfig,
	"copilot": newCopilotConfig, "grok": newGrokConfig, "vibe": newVibeConfig,
}

// contextWindow is a context size with room for a prompt of 1 MB.
const contextWindow = 2_000_000

// formatClaudeConfig passes the key as a subscription's token. With an API key, claude
// takes a plan limit for an ordinary 429 and retries it.
func formatClaudeConfig(modelURL string) string {
	return object{"env": object{
		"ANTHROPIC_BASE_URL":                       modelURL,
		"CLAUDE_CODE_OAUTH_TOKEN":                  dummyKey,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
	}}.String()
}

// formatCodexConfig turns off plugins and analytics, which cost an offline run 5 s.
func formatCodexConfig(modelURL string) string {
	return fmt.Sprintf(`model_provider = "mock"

[model_providers.mock]
name = "mock"
wire_api = "responses"
base_url = "%s/v1"
experimental_bearer_token = %q

[features]
plugins = false

[analytics]
enabled = false
`, modelURL, dummyKey)
}

// newGeminiConfig names a model, since gemini would first ask a small one to choose.
func newGeminiConfig(url string) programConfig {
	return programConfig{
		files: map[string]string{".gemini/settings.json": object{
			"security": object{"auth": object{"selectedType": "gemini-api-key"}},
			"model":    object{"name": "gemini-2.5-pro"},
			"privacy":  object{"usageStatisticsEnabled": false},
		}.String()},
		env: map[string]string{"GEMINI_API_KEY": dummyKey, "GOOGLE_GEMINI_BASE_URL": url},
	}
}

func newOpencodeConfig(url string) programConfig {
	model := object{
		"modalities": object{"input": []string{"text", "image"}, "output": []string{"text"}},
		"variants":   object{"low": object{"reasoningEffort": "low"}},
	}
	return programConfig{
		files: map[string]string{".config/opencode/config.json": object{
			"$schema": "https://opencode.ai/config.json", // or its first start would add this
			"model":   "mock/" + UsualModel, "enabled_providers": []string{"mock"},
			"provider": object{"mock": object{
				"npm":     "@ai-sdk/openai-compatible",
				"options": object{"baseURL": url + "/opencode/v1", "apiKey": dummyKey},
				"models":  object{UsualModel: model, OtherModel: model},
			}},
		}.String()},
		env: map[string]string{"OPENCODE_DISABLE_MODELS_FETCH": "1"},
	}
}

// formatForEachModel repeats a TOML table, in which %[1]q is the model's name.
func formatForEachModel(table string) string {
	return fmt.Sprintf(table, UsualModel) + fmt.Sprintf(table, OtherModel)
}

func newKimiConfig(url string) programConfig {
	config := fmt.Sprintf("default_model = %q\n[providers.mock]\ntype = 'kimi'\nbase_url = '%s/kimi/v1'\napi_key = %q\n", UsualModel, url, dummyKey) +
		formatForEachModel("[models.%[1]q]\nprovider = 'mock'\nmodel = %[1]q\ncapabilities = ['thinking', 'tool_use', 'image_in']\n"+
			fmt.Sprintln("max_context_size =", contextWindow))
	return programConfig{map[string]string{".kimi-code/config.toml": config}, map[string]string{"KIMI_DISABLE_TELEMETRY": "1"}}
}

func newQwenConfig(url string) programConfig {
	return programConfig{
		files: map[string]string{".qwen/settings.json": object{
			"$version": 4, // or its first start would add this
			"model":    object{"generationConfig": object{"contextWindowSize": contextWindow, "modalities": object{"image": true}}},
			"privacy":  object{"usageStatisticsEnabled": false},
		}.String()},
		env: map[string]string{"OPENAI_API_KEY": dummyKey, "OPENAI_BASE_URL": url + "/qwen/v1", "OPENAI_MODEL": UsualModel},
	}
}

func newCopilotConfig(url string) programConfig {
	return programConfig{env: map[string]string{
		"COPILOT_OFFLINE": "true", "COPILOT_MODEL": UsualModel, "COPILOT_PROVIDER_API_KEY": dummyKey,
		"COPILOT_PROVIDER_BASE_URL": url + "/copilot/v1", "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": fmt.Sprint(contextWindow),
	}}
}

func newGrokConfig(url string) programConfig {
	url += "/grok/v1"
	config := fmt.Sprintf("[models]\ndefault = %q\n", UsualModel) +
		formatForEachModel("[model.%[1]q]\nmodel = %[1]q\nenv_key = 'XAI_API_KEY'\napi_backend = 'chat_completions'\nsupports_reasoning_effort = true\n"+
			fmt.Sprintf("base_url = %q\ncontext_window = %d\n", url, contextWindow))
	return programConfig{map[string]string{".grok/config.toml": config}, map[string]string{
		"XAI_API_KEY": dummyKey, "GROK_TELEMETRY_ENABLED": "0",
		"GROK_XAI_API_BASE_URL": url, "GROK_CLI_CHAT_PROXY_BASE_URL": url, "GROK_MODELS_BASE_URL": url,
	}}
}

func newVibeConfig(url string) programConfig {
	config := fmt.Sprintf("active_model = %q\nenable_telemetry = false\nenable_connectors = false\n", UsualModel) +
		fmt.Sprintf("[[providers]]\nname = 'mock'\nbackend = 'mistral'\napi_base = '%s/vibe/v1'\napi_key_env_var = 'MISTRAL_API_KEY'\n", url) +
		formatForEachModel("[[models]]\nname = %[1]q\nalias = %[1]q\nprovider = 'mock'\n")
	return programConfig{map[string]string{".vibe/config.toml": config}, map[string]string{"MISTRAL_API_KEY": dummyKey}}
}
