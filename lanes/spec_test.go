package lanes

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func findBuiltinLane(key string) *Lane { return NewRegistry(Builtin(), nil).Find(key) }

func TestBuiltinLanes_AreValid(t *testing.T) {
	for _, spec := range Builtin() {
		data, _ := builtinFiles.ReadFile("builtin/" + spec.Key + ".json")
		strict := json.NewDecoder(bytes.NewReader(data))
		strict.DisallowUnknownFields()
		if err := strict.Decode(new(Spec)); err != nil {
			t.Errorf("%s: %v", spec.Key, err)
		}
		if err := spec.Validate(); err != nil {
			t.Errorf("%s: %v", spec.Key, err)
		}
		if spec.Enabled == spec.Experimental || spec.Enabled != (spec.OffReason == "") || spec.Enabled && !spec.CannotWrite() || spec.Experimental && spec.ReadOnly {
			t.Errorf("%s must be either proven and on, or experimental and off for a reason", spec.Key)
		}
		if spec.Family != "" && !IsFamily(spec.Family) {
			t.Errorf("%s has the unknown family %s", spec.Key, spec.Family)
		}
		args := slices.Concat(spec.Args, spec.Ask, spec.Build, spec.LastArgs)
		if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "{task") }) {
			t.Errorf("%s would have a prompt read as a flag", spec.Key)
		}
	}
}

func TestFamilyOf(t *testing.T) {
	for model, expected := range map[string]string{
		"claude-opus-5": "anthropic", "us.anthropic.claude-haiku": "anthropic", "github-copilot/gpt-5": "openai", "o3-mini": "openai",
		"gemma3:4b": "google", "openai/qwen3-coder": "qwen", "deepseek-r1-distill-llama": "deepseek", "Kimi-K2": "moonshot",
		"opencode/mimo-v2.5-free": "xiaomi", "opencode/hy3-free": "tencent", "opencode/muse-spark-1.3": "meta", "step-5-preview": "stepfun",
		"us.amazon.nova-pro-v1:0": "amazon", "hermes-3-llama-3.1": "meta", "openrouter/cohere/c4ai": "cohere", "kimi-for-coding/k2p5": "moonshot",
		"opencode/subq-savant-1.5": "subquadratic", "opencode/jev-1.16": "typesafe", "c4ai-aya-expanse-32b": "cohere",
		"opencode/big-pickle": "", "one-step-ahead": "", "nvidia/mystery": "",
		"auto": "", "gpt-host/mystery": "", "": "",
	} {
		if actual := FamilyOf(model); actual != expected {
			t.Errorf("FamilyOf(%q) = %q, expected %q", model, actual, expected)
		}
	}
}

func TestRegistry_FindsHostByClientName(t *testing.T) {
	for client, expected := range map[string]string{
		"claude-code": "claude", "claude-ai": "claude", "codex-mcp-client": "gpt", "gemini-cli-mcp-client": "gemini", "opencode": "opencode",
		"grok-shell-cli-bridge": "grok", "qwen-cli-mcp-client-my_server": "qwen",
	} {
		if actual := NewRegistry(Builtin(), nil).FindByClientName(client); actual == nil || actual.Key != expected {
			t.Errorf("OfHost(%q) = %v, expected %s", client, actual, expected)
		}
	}
}

func TestNewRegistry_MarksLaneWithKeyAsPaid(t *testing.T) {
	keyed := NewSpec("keyed")
	keyed.KeyEnv = "ACME_KEY"
	configured := keyed
	configured.CostSource = "config.json"
	registry := NewRegistry([]Spec{keyed, configured, NewSpec("local")}, nil)
	if actual := []Cost{registry[0].Cost, registry[1].Cost, registry[2].Cost}; !slices.Equal(actual, []Cost{Paid, Free, Free}) {
		t.Errorf("costs = %v, expected paid, free, free", actual)
	}
}

func TestBuiltinLanes_GetNoOtherVendorsKey(t *testing.T) {
	for _, lane := range NewRegistry(Builtin(), nil) {
		lane.Cost = Paid
		kept, _ := lane.removeForeignCredentials([]string{"GITHUB_TOKEN=x1", "AWS_SECRET_ACCESS_KEY=x1", "ANTHROPIC_API_KEY=x1"}, "openai/gpt-5")
		if lane.Key == "claude" && !slices.Equal(kept, []string{"ANTHROPIC_API_KEY=x1"}) || lane.Key != "claude" && kept != nil {
			t.Errorf("%s gets %q", lane.Key, kept)
		}
	}
}
