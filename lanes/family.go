package lanes

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// familyByWord maps a word of a model's name to the model's maker.
var familyByWord = map[string]string{
	"claude": "anthropic", "opus": "anthropic", "sonnet": "anthropic", "haiku": "anthropic", "fable": "anthropic",
	"gpt": "openai", "chatgpt": "openai", "codex": "openai",
	"gemini": "google", "gemma": "google", "codegemma": "google",
	"mistral": "mistral", "mixtral": "mistral", "codestral": "mistral", "devstral": "mistral",
	"magistral": "mistral", "ministral": "mistral", "pixtral": "mistral",
	"llama": "meta", "codellama": "meta",
	"qwen": "qwen", "qwq": "qwen",
	"kimi": "moonshot", "moonshot": "moonshot",
	"grok": "xai", "deepseek": "deepseek", "glm": "zai", "minimax": "minimax", "phi": "microsoft",
	"granite": "ibm", "nemotron": "nvidia", "olmo": "allenai", "smollm": "huggingface", "starcoder": "bigcode",
	"medgemma": "google", "diffusiongemma": "google", "voxtral": "mistral", "leanstral": "mistral", "mathstral": "mistral", "qvq": "qwen",
	"autoglm": "zai", "chatglm": "zai", "codegeex": "zai", "wizardlm": "microsoft", "mimo": "xiaomi", "doubao": "bytedance",
	"hunyuan": "tencent", "longcat": "meituan", "ernie": "baidu", "cohere": "cohere", "amazon": "amazon", "jamba": "ai21", "reka": "reka",
	"lfm": "liquid", "minicpm": "openbmb", "apertus": "swissai", "sarvam": "sarvam", "palmyra": "writer", "exaone": "lg",
	"baichuan": "baichuan", "internlm": "internlm", "sensenova": "sensetime",
	"aya": "cohere", "subq": "subquadratic", "seedance": "bytedance", "seedream": "bytedance", "coze": "bytedance", "cobuddy": "baidu",
	"embeddinggemma": "google", "molmo": "allenai", "openpangu": "huawei", "pplx": "perplexity", "kolibri": "alephalpha", "rnj": "essentialai",
	"allam": "sdaia", "apodex": "apodex", "bge": "baai", "kokoro": "hexgrad", "dbrx": "databricks", "bielik": "speakleash",
}

// familyByFirstWord has the names that are also ordinary words, or parts of other makers' names.
// One counts only as the first word of a name in which no word of familyByWord occurs.
var familyByFirstWord = map[string]string{
	"muse": "meta", "step": "stepfun", "hy": "tencent", "seed": "bytedance", "dola": "bytedance", "ling": "inclusionai", "ring": "inclusionai",
	"command": "cohere", "north": "cohere", "nova": "amazon", "titan": "amazon", "sonar": "perplexity", "solar": "upstage",
	"laguna": "poolside", "mercury": "inception", "trinity": "arcee", "beam": "reflection", "flint": "recursive", "fugu": "sakana",
	"inkling": "thinkingmachines", "mai": "microsoft", "yi": "01ai", "falcon": "tii", "hermes": "nous", "composer": "cursor", "kat": "kwaipilot",
	"morph": "morph", "aion": "aion", "ornith": "ornith", "agnes": "agnes", "lyria": "google", "veo": "google", "imagen": "google", "whisper": "openai",
	"jev": "typesafe", "voyage": "voyageai", "intellect": "primeintellect", "motif": "motif",
}

// FamilyOf returns the maker of model, inferred from its name, or "".
func FamilyOf(model string) string {
	segments := strings.Split(strings.ToLower(model), "/")
	name := segments[len(segments)-1] // the earlier segments name the provider
	if len(name) >= 2 && name[0] == 'o' && '1' <= name[1] && name[1] <= '9' {
		return "openai"
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return r < 'a' || r > 'z' })
	for _, word := range words {
		if family, ok := familyByWord[word]; ok {
			return family
		}
	}
	if len(words) > 0 && familyByFirstWord[words[0]] != "" {
		return familyByFirstWord[words[0]]
	}
	if len(segments) == 2 && segments[0] == "kimi-for-coding" {
		return "moonshot"
	}
	if len(segments) > 2 && IsFamily(segments[len(segments)-2]) { // as in router/maker/name
		return segments[len(segments)-2]
	}
	return ""
}

// IsFamily reports whether name is that of a known maker of models.
func IsFamily(name string) bool {
	return slices.Contains(slices.AppendSeq(slices.Collect(maps.Values(familyByWord)), maps.Values(familyByFirstWord)), name)
}

// FamilyForModel returns the family of this lane when it runs model, or "".
func (s *Spec) FamilyForModel(model string) string {
	return cmp.Or(FamilyOf(cmp.Or(model, s.DefaultModel)), s.Family)
}
