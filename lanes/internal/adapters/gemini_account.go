package adapters

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"cli-bridge/lanes/internal/configfile"
	"cli-bridge/lanes/internal/environ"
)

func getGeminiPath(env []string, name string) string {
	return environ.ResolvePath(env, "GEMINI_CLI_HOME", "", filepath.Join(".gemini", name))
}

// findGeminiLoginProblem returns why gemini's login cannot work, or "". Google serves the CLI's
// Google login only under a Code Assist licence, which a Cloud project or a company account has.
func findGeminiLoginProblem(env []string) string {
	var accounts struct {
		Active string `json:"active"`
	}
	_ = configfile.ReadJSON(getGeminiPath(env, "google_accounts.json"), &accounts)
	_, domain, _ := strings.Cut(strings.ToLower(accounts.Active), "@")
	isPersonal := domain == "" || domain == "gmail.com" || domain == "googlemail.com"
	if readGeminiAuthType(env) != "oauth-personal" || !isPersonal || hasGeminiVariable(env, "GOOGLE_CLOUD_PROJECT") || hasGeminiVariable(env, "GOOGLE_CLOUD_PROJECT_ID") {
		return ""
	}
	return "Google no longer supports Gemini CLI for personal accounts"
}

// readGeminiAuthType returns the login method in gemini's settings or, if there is none, the one that a variable selects.
func readGeminiAuthType(env []string) string {
	var settings struct {
		Security struct {
			Auth struct {
				Type string `json:"selectedType"`
			} `json:"auth"`
		} `json:"security"`
	}
	_ = configfile.ReadJSON(getGeminiPath(env, "settings.json"), &settings) // gemini reports an invalid file
	switch authType := settings.Security.Auth.Type; {
	case authType != "" || hasGeminiVariable(env, "GOOGLE_GENAI_USE_GCA"):
		return authType
	case hasGeminiVariable(env, "GOOGLE_GENAI_USE_VERTEXAI"):
		return "vertex-ai"
	case hasGeminiVariable(env, "GEMINI_API_KEY"):
		return "gemini-api-key"
	}
	return ""
}

// hasGeminiVariable reports whether env sets the variable name, or one of the user's .env files mentions it.
func hasGeminiVariable(env []string, name string) bool {
	for _, path := range []string{getGeminiPath(env, ".env"), getGeminiPath(env, "../.env")} {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(name)) {
			return true
		}
	}
	return environ.Get(env, name) != ""
}
