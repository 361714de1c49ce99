package lanes

// The values of Spec.Warm.
const (
	WarmPrestart = "ahead"  // the ordinary process, started before its prompt is known
	WarmServer   = "server" // one process that serves many prompts
)

// Protocol lists the capabilities of one way to call a lane. Package client has the implementations.
type Protocol struct {
	IsSubprocess bool     // false for an HTTP server, which can list its models
	WarmModes    []string // the valid values of Spec.Warm, besides ""
}

var (
	prestartOnly     = Protocol{IsSubprocess: true, WarmModes: []string{WarmPrestart}}
	prestartOrServer = Protocol{IsSubprocess: true, WarmModes: []string{WarmPrestart, WarmServer}}
)

// Protocols has the valid values of Spec.Protocol. It must not be modified.
var Protocols = map[string]Protocol{
	"text":     prestartOnly,
	"claude":   prestartOrServer,
	"codex":    prestartOrServer,
	"gemini":   prestartOrServer,
	"opencode": prestartOrServer,
	"kimi":     prestartOnly,
	"qwen":     prestartOrServer,
	"copilot":  prestartOnly,
	"grok":     prestartOnly,
	"vibe":     prestartOnly,
	"acp":      {IsSubprocess: true, WarmModes: []string{WarmServer}},
	"openai":   {},
	"ollama":   {},
}

// IsSubprocess reports whether a call on the lane runs a program.
func (s *Spec) IsSubprocess() bool { return Protocols[s.Protocol].IsSubprocess }

// CanListModels reports whether the lane is a model server, or has a command that lists its models.
func (l *Lane) CanListModels() bool {
	return !l.isMock && (!l.IsSubprocess() || len(l.Models) > 0)
}
