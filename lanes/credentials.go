package lanes

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"cli-bridge/lanes/internal/environ"
	"cli-bridge/lanes/output"
)

// removeForeignCredentials returns env without the credentials that are not the lane's
// own for model, and their names.
func (l *Lane) removeForeignCredentials(env []string, model string) (kept, names []string) {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case !output.IsCredential(name, value) || l.ownsVariable(name, model):
			kept = append(kept, variable)
			continue
		case strings.HasPrefix(name, "GIT_CONFIG_VALUE_"): // git fails if a numbered variable is unset
			kept = append(kept, name+"=")
		}
		names = append(names, name)
	}
	return kept, names
}

// ownsVariable reports whether the lane may receive the credential in the variable name.
func (l *Lane) ownsVariable(name, model string) bool {
	// A lane cannot reach its vendor without the proxy's password.
	alwaysOwned := []string{strings.TrimPrefix(l.FormatVariableName("*"), "CLI_BRIDGE_"), l.KeyEnv, "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}
	if matchesVariable(slices.Concat(alwaysOwned, l.OwnEnv, l.PassEnv), name) {
		return true
	}
	isProviderSpecific := false
	for condition, patterns := range l.ProviderEnv {
		if !matchesVariable(patterns, name) {
			continue
		}
		isProviderSpecific = true
		if strings.HasSuffix(condition, "/") && (model == "" || strings.HasPrefix(model, condition)) || l.isVariableSet(condition) {
			return true
		}
	}
	return !isProviderSpecific && slices.Contains(l.MeteredEnv, name)
}

// isVariableSet reports whether the lane's program receives a value for name.
func (l *Lane) isVariableSet(name string) bool {
	return l.Env[name] != "" || os.Getenv(name) != "" && !slices.Contains(l.listWithheldMeteredEnv(), name)
}

// matchesVariable reports whether one of the glob patterns matches name in any letter case.
func matchesVariable(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(strings.ToUpper(pattern), strings.ToUpper(name))
		return matches
	})
}

// listWithheldMeteredEnv returns the variables of MeteredEnv that are set, and that the lane
// does not receive because it is not Paid.
func (l *Lane) listWithheldMeteredEnv() (names []string) {
	for _, name := range l.MeteredEnv {
		if _, isSetByLane := l.Env[name]; l.Cost != Paid && !isSetByLane && os.Getenv(name) != "" {
			names = append(names, name)
		}
	}
	return names
}

// CheckMeteredLogin returns a failure if the lane is not Paid, and a line of loginStatus, the CLI's
// report of its login, contains one of MeteredLogins. A line that ends in "not in use" is ignored.
func (l *Lane) CheckMeteredLogin(loginStatus string) *Failure {
	for line := range strings.Lines(loginStatus) {
		i := slices.IndexFunc(l.MeteredLogins, func(phrase string) bool { return strings.Contains(line, phrase) })
		if i >= 0 && l.Cost != Paid && !strings.HasSuffix(strings.TrimSpace(line), "not in use") {
			return &Failure{Kind: Auth, Message: fmt.Sprintf("the CLI's stored login (%s) is billed by use, but the lane's cost is %s: to allow that, set %s=paid",
				strings.TrimSuffix(l.MeteredLogins[i], ":"), l.Cost, l.FormatVariableName("cost"))}
		}
	}
	return nil
}

// ExplainLogin completes the message of failure with how to log in, and with the
// withheld variables that may be its cause. An ask whose failure names one fails as Auth.
func (l *Lane) ExplainLogin(failure *Failure, call Call) {
	metered := l.listWithheldMeteredEnv()
	_, foreign := l.removeForeignCredentials(environ.Unset(call.copyEnv(), metered...), call.Model)
	words := strings.FieldsFunc(failure.Message, func(r rune) bool { return r != '_' && !isAlphanumeric(r) })
	mentioned := slices.DeleteFunc(slices.Clone(foreign), func(name string) bool { return !slices.Contains(words, name) })
	mentionsWithheld := len(mentioned) > 0 || slices.ContainsFunc(metered, func(name string) bool { return slices.Contains(words, name) })
	if failure.Kind != Auth && (failure.Kind != Failed || !mentionsWithheld) {
		return
	}
	if !call.Build { // a build's message may be the output of a test
		failure.Kind = Auth
	}
	if len(mentioned) > 0 {
		failure.Message += fmt.Sprintf("; %s was withheld because it is not a credential of this lane: to pass it, add %s:%s to the setting pass_env",
			strings.Join(mentioned, " and "), l.Key, mentioned[0])
		return
	}
	if l.LoginHint != "" {
		failure.Message += "; to log in: " + l.LoginHint
	}
	if metered != nil {
		failure.Message += fmt.Sprintf("; %s was withheld because it enables metered billing: to use it, set %s=paid",
			strings.Join(metered, " and "), l.FormatVariableName("cost"))
	} else if foreign != nil && l.IsSubprocess() {
		failure.Message += "; if the CLI logs in with an environment variable, add its name to the setting pass_env"
	}
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
