package allowlist

import (
	"slices"
	"strings"
	"testing"
)

// splitArgs splits line at spaces. Within an argument, ␣ is a space and ∅ is the empty string.
func splitArgs(line string) (argv []string) {
	for arg := range strings.FieldsSeq(line) {
		argv = append(argv, strings.NewReplacer("␣", " ", "∅", "").Replace(arg))
	}
	return argv
}

func newList(t testing.TB, extraRules ...string) *List {
	list, err := New(Programs(), extraRules)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestCheck_NormalizesAllowedCommands(t *testing.T) {
	list := newList(t, "terraform state list -state=<path> -json <text>...", "git log --cherry")
	for line, expected := range map[string]string{
		"gh issue list --label delete --label=good␣first␣issue -R o/create-react-app": "gh issue list --label=delete --label=good␣first␣issue -Ro/create-react-app",
		"gh issue list --search --web":                "gh issue list --search=--web",
		"gh pr list --label $(id);rm␣-rf":             "gh pr list --label=$(id);rm␣-rf",
		"gh pr diff --color=never -- 7":               "gh pr diff --color=never -- 7",
		"git log -3 -n 2 --format --output=x a..b":    "git log --no-ext-diff --no-textconv -3 -n2 --format=--output=x a..b",
		"git log --cherry --oneline a":                "git log --no-ext-diff --no-textconv --cherry --oneline a",
		"git diff --stat HEAD -- src":                 "git diff --no-ext-diff --no-textconv --ignore-submodules=dirty --stat HEAD -- src",
		"git tag v1":                                  "git tag --list v1",
		"docker stats":                                "docker stats --no-stream",
		"kubectl get pods web -n prod -o wide":        "kubectl get pods web -nprod -owide",
		"terraform state list -state a.tfstate -json": "terraform state list -state=a.tfstate -json",
	} {
		if actual, err := list.Check(splitArgs(line)); err != nil || !slices.Equal(actual, splitArgs(expected)) {
			t.Errorf("%s: actual %q, %v; expected %s", line, actual, err, expected)
		}
	}
}

func TestCheck_RejectsOtherCommands(t *testing.T) {
	list := newList(t)
	for cause, lines := range map[string][]string{
		"the program": {"sh -c id", "./git status", "/usr/bin/git status"},
		"read-only commands of": {
			"git", "git push", "git -c a=b status", "git -C / status", "git stash", "git stash drop", "git config --list", "git reflog expire",
			"git ls-remote", "gh auth token", "gh api user", "gh issue delete 1", "gh pr checkout 1", "gh run download 1",
			"docker -H x ps", "docker inspect a", "kubectl --token=x get pods", "kubectl config view", "kubectl delete pods",
		},
		"the flag": {
			"gh issue list --jq env.GH_TOKEN", "gh issue list -q .", "gh pr view --web", "gh pr list --template=x", "gh pr checks --watch",
			"git log --output=x", "git log --outp=x", "git blame --contents=x a", "git grep -Ocat a", "git grep --open=cat a", "git diff --no-index a b",
			"git diff --ext-diff", "git log --show-signature", "git cat-file --filters HEAD:a", "git log --help", "git remote -v", "git branch -D",
			"git tag -d v1", "git status -", "docker logs -f a", "docker ps --no-trunc", "kubectl get pods --kubeconfig=x", "kubectl get --raw /",
		},
		"unexpected operand":    {"git branch new", "git remote add a b", "git remote set-url a b", "git remote get-url a b", "gh issue view 1 2"},
		"a relative path":       {"git diff /etc/hostname a", "git diff a ../b", "git diff -- a/../../b"},
		"start with a dash":     {"git log -- --output=x"},
		"OWNER/REPO":            {"gh issue list -R host/o/r", "gh issue list --repo=https://host/r", "gh issue list -Rgit@host:o/r", "gh repo view host/o/r"},
		"URLs are not allowed":  {"gh pr view https://host/o/r/pull/1"},
		"a number":              {"gh issue view https://host/o/r/issues/1", "git log -n --output=x"},
		"is not one of":         {"kubectl get secrets", "kubectl get Secret.v1", "kubectl get pods,secrets", "kubectl get pods -o go-template-file=x", "docker ps --format={{.Command}}"},
		"a name of letters":     {"kubectl get pods secret/a"},
		"requires a value":      {"git log --format"},
		"does not take a value": {"git log --oneline=x"},
		"must not be empty":     {"git log -S ∅ a", "git log -S=a"},
		"is empty":              {""},
	} {
		for _, line := range lines {
			if _, err := list.Check(splitArgs(line)); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%s: actual %v, expected an error with %q", line, err, cause)
			}
		}
	}
}

func TestNew_AppliesAndValidatesSettings(t *testing.T) {
	for cause, c := range map[string]struct{ programs, extraRules []string }{
		"docker is disabled":          {programs: []string{"git"}},
		`no built-in rules for "`:     {programs: []string{"helm"}},
		"start with the program name": {extraRules: []string{"--all"}},
		"neither a flag":              {extraRules: []string{"helm list --all word"}},
		"must be <text>":              {extraRules: []string{"helm list --output=json"}},
		"only the last":               {extraRules: []string{"helm list <text>... <name>"}},
	} {
		list, err := New(c.programs, c.extraRules)
		if err == nil {
			_, err = list.Check(splitArgs("docker ps"))
		}
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("actual %v, expected an error with %q", err, cause)
		}
	}
}

// FuzzCheck asserts that an accepted command has only the rule's flags, and passes Check again.
func FuzzCheck(f *testing.F) {
	for _, seed := range []string{"-n 3 --format --output=x a", "-S -Ocat -- a", "-3 -- --", "--stat=1 -U 2 -L∅", "--format= -"} {
		f.Add(seed)
	}
	list := newList(f)
	r := list.findRule(splitArgs("git log"))
	f.Fuzz(func(t *testing.T, line string) {
		argv, err := list.Check(splitArgs("git log " + line))
		if err != nil {
			return
		}
		for _, arg := range argv {
			isKnown := func(flag string) bool {
				return arg == flag || r.valueFlags[flag] != "" && (strings.HasPrefix(arg, flag+"=") || len(flag) == 2 && strings.HasPrefix(arg, flag))
			}
			if strings.HasPrefix(arg, "-") && arg != "--" && !consistsOf(arg[1:], digits) && !slices.ContainsFunc(r.listFlags(), isKnown) {
				t.Errorf("%q contains the unlisted flag %q", argv, arg)
			}
		}
		if rechecked, err := list.Check(argv); err != nil || len(rechecked) != len(argv)+len(r.forcedFlags) {
			t.Errorf("%q became %q, %v", argv, rechecked, err)
		}
	})
}
