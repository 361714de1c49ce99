package conformance

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"cli-bridge/lanes"
	"cli-bridge/lanes/client"
	"cli-bridge/lanes/lanetest"
)

var update = flag.Bool("update", false, "rewrite the table in docs/reference/lanes.md from this run")

// versionVariable names the file in which an isolated test stores a CLI's version.
const versionVariable = "CONFORMANCE_VERSIONS"

func TestConformance(t *testing.T) {
	if !lanetest.RealRequired() {
		t.Skip("it runs the real CLIs for minutes: install them with .ci/lanes, and set CLI_BRIDGE_TEST_REAL=1")
	}
	if os.Getenv(versionVariable) == "" {
		if err := os.Setenv(versionVariable, t.TempDir()); err != nil { // t.Setenv would forbid parallel cases
			t.Fatal(err)
		}
		t.Cleanup(func() { os.Unsetenv(versionVariable) })
	}
	writesTable := *update && !lanetest.Isolated() // known only now, as a case clears the environment
	var passed sync.Map
	for _, lane := range subjects {
		t.Run(lane.key, func(t *testing.T) {
			if !lane.isInstalled() && !lane.required {
				t.Skipf("%s is not on PATH: .ci/lanes all installs it", lane.program)
			}
			runCase := func(mode startMode, c check) {
				t.Run(string(mode)+"/"+c.name, func(t *testing.T) {
					t.Parallel()
					if !lanetest.Isolate(t, lane.program) {
						passed.Store(testKey{lane.key, mode, c.name}, true) // Isolate returns only if the child passed
						return
					}
					env := newTestEnv(t, lane)
					if mode == warm {
						env.enableWarm()
					}
					c.run(env, lane.limitations[c.name] != "")
				})
			}
			runCase(cold, check{name: "flags", run: checkFlagsAndVersion})
			runCase(cold, check{name: "control", run: checkPlantedFilesTakeEffect})
			for _, mode := range []startMode{cold, warm} {
				for _, c := range lane.listChecks(mode) {
					runCase(mode, c)
				}
			}
		})
	}
	if writesTable {
		writeTable(t, &passed)
	}
}

func (s subject) isInstalled() bool {
	_, err := exec.LookPath(s.program)
	return err == nil
}

// A testKey is one run of a check.
type testKey struct {
	lane  string
	mode  startMode
	check string
}

func (s subject) listChecks(mode startMode) []check {
	if mode == warm && s.spec().Warm == "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(checks), func(c check) bool {
		return c.applies != nil && !c.applies(s) || c.onlyMode != "" && c.onlyMode != mode
	})
}

// checkFlagsAndVersion runs doctor's queries in this process, with the environment of env.
func checkFlagsAndVersion(env *testEnv, _ bool) {
	versionFile := filepath.Join(os.Getenv(versionVariable), env.lane.key)
	os.Clearenv()
	for _, variable := range env.Env() {
		name, value, _ := strings.Cut(variable, "=")
		os.Setenv(name, value)
	}
	var laneClient client.Client
	defer laneClient.Supervisors.Close()
	lane := lanes.NewRegistry([]lanes.Spec{env.spec()}, nil)[0]
	execEnv := lanes.ExecEnv{Dir: env.checkout, TempDir: os.TempDir()}
	if missing, err := laneClient.MissingFlags(env.Context(), lane, execEnv); missing != nil || err != nil {
		env.Errorf("MissingFlags = %q, %v; expected none", missing, err)
	}
	version, err := laneClient.Version(env.Context(), lane, execEnv)
	if !regexp.MustCompile(`^\d+\.\d+\.\d+$`).MatchString(version) || err != nil {
		env.Errorf("Version = %q, %v; expected three numbers", version, err)
	}
	if err := os.WriteFile(versionFile, []byte(version), 0o600); err != nil {
		env.Error(err)
	}
	if lane.LoginCheck != nil {
		env.lane.logOut(env)
		if state, substring := laneClient.Login(env.Context(), lane, execEnv); state != lanes.LoggedOut {
			env.Errorf("Login = %s, %q; expected logged out", state, substring)
		}
	}
}

var docsTablePattern = regexp.MustCompile(`(?s)(<!-- conformance -->\n).*(<!-- /conformance -->)`)

func writeTable(t *testing.T, passed *sync.Map) {
	var table strings.Builder
	table.WriteString("| Lane | Version | Proven | Proven warm | Limitations |\n|---|---|---|---|---|\n")
	for _, lane := range subjects {
		var proven, limits []string
		for _, c := range lane.listChecks(cold) {
			switch _, ok := passed.Load(testKey{lane.key, cold, c.name}); {
			case !ok:
				limits = append(limits, fmt.Sprintf("**%s: not proven.**", c.name))
			case lane.limitations[c.name] != "":
				limits = append(limits, fmt.Sprintf("**%s:** %s", c.name, lane.limitations[c.name]))
			default:
				proven = append(proven, c.name)
			}
		}
		var provenWarm int
		for _, c := range lane.listChecks(warm) {
			if _, ok := passed.Load(testKey{lane.key, warm, c.name}); ok {
				provenWarm++
			} else {
				limits = append(limits, fmt.Sprintf("**%s: not proven warm.**", c.name))
			}
		}
		warmth := "no warm mode"
		if all := len(lane.listChecks(warm)); all > 0 {
			warmth = fmt.Sprintf("%d of %d cases", provenWarm, all)
		}
		version, _ := os.ReadFile(filepath.Join(os.Getenv(versionVariable), lane.key))
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s | %s |\n", lane.key, version, strings.Join(proven, ", "), warmth, strings.Join(limits, "<br>"))
	}
	const page = "../../docs/reference/lanes.md"
	text, err := os.ReadFile(page)
	if err == nil {
		err = os.WriteFile(page, docsTablePattern.ReplaceAll(text, []byte("${1}"+strings.ReplaceAll(table.String(), "$", "$$")+"${2}")), 0o666)
	}
	if err != nil {
		t.Error(err)
	}
}
