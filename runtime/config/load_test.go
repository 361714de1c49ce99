package config

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cli-bridge/lanes"
)

// mustLoad loads userText as the user's config, and projectText as that of a project in projectDir.
func mustLoad(t *testing.T, userText, projectDir, projectText string) (*Config, Dirs) {
	t.Helper()
	dirs := writeUserConfig(t, userText, 0o600)
	config, err := Load(dirs, &Source{Path: filepath.Join(projectDir, "config.json"), Text: projectText})
	if err != nil {
		t.Fatal(err)
	}
	return config, dirs
}

func TestLoad_LaterSourceOverridesEarlier(t *testing.T) {
	for name, c := range map[string]struct {
		user, project, variable string
		expected                int
	}{
		"default":                  {"", "", "", 8},
		"user":                     {`{"worktree": {"pool_trees": 2}}`, "", "", 2},
		"variable name as a key":   {`{"CLI_BRIDGE_WORKTREE_POOL_TREES": "2"}`, "", "", 2},
		"project over user":        {`{"worktree.pool_trees": 2}`, `{"worktree.pool_trees": 3}`, "", 3},
		"null keeps the value":     {`{"worktree.pool_trees": 2}`, `{"worktree.pool_trees": null}`, "", 2},
		"environment over project": {`{"worktree.pool_trees": 2}`, `{"worktree.pool_trees": 3}`, "4", 4},
	} {
		t.Setenv("CLI_BRIDGE_WORKTREE_POOL_TREES", c.variable)
		if config, _ := mustLoad(t, c.user, "", c.project); config.PoolTrees != c.expected {
			t.Errorf("%s: PoolTrees = %d, expected %d", name, config.PoolTrees, c.expected)
		}
	}
}

func TestLoad_OverridesLaneFieldsIndividually(t *testing.T) {
	t.Setenv("CLI_BRIDGE_GPT_DAILY_LIMIT", "3")
	config, dirs := mustLoad(t, `{"lanes": {"gpt": {"model": "user", "max_parallel": 7, "daily_limit": 1}}}`,
		"", `{"lanes": {"codex": {"model": "project", "daily_limit": 2}}}`)
	if lane := config.Lane("gpt"); lane.MaxParallel != 7 || lane.DefaultModel != "project" || lane.DailyLimit != 3 {
		t.Errorf("Load: gpt = %+v, expected max_parallel 7, model project and daily_limit 3", lane)
	}
	config, err := LoadUserFiles(dirs)
	if lane := config.Lane("gpt"); err != nil || lane.DefaultModel != "user" || lane.DailyLimit != 1 {
		t.Errorf("LoadUserFiles: gpt = %+v, %v; expected model user and daily_limit 1", lane, err)
	}
}

func TestLoad_ResolvesPathsAgainstTheirFile(t *testing.T) {
	projectDir := t.TempDir()
	config, dirs := mustLoad(t, `{"log_file": "bridge.log"}`, projectDir, `{"allowed_dirs": ["data"]}`)
	if expected := filepath.Join(dirs.Config, "bridge.log"); string(config.LogFile) != expected {
		t.Errorf("LogFile = %s, expected %s", config.LogFile, expected)
	}
	if expected := (Paths{filepath.Join(projectDir, "data")}); !slices.Equal(config.AllowedDirs, expected) {
		t.Errorf("AllowedDirs = %v, expected %v", config.AllowedDirs, expected)
	}
}

func TestLoad_ReportsPositionOfInvalidSetting(t *testing.T) {
	for text, expected := range map[string]string{
		`"retrys": 1`:            `did you mean retries`,
		`"retries": -1`:          `"-1"`,
		`"retries": 1.5`:         `"1.5"`,
		`"retries": [1]`:         `retries`,
		`"profile": "cheap"`:     `saver, balanced, max`,
		`"lanes_file": "a.json"`: `lanes_file`,
	} {
		_, err := Load(Dirs{Config: t.TempDir()}, &Source{Path: "project.json", Text: "{\n  " + text + "}"})
		if err == nil || !strings.HasPrefix(err.Error(), "project.json:2:3: ") || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: error %v, expected project.json:2:3 and %s", text, err, expected)
		}
	}
}

func TestMergeRestrictions_AppliesRestrictionsButNoPermissions(t *testing.T) {
	const user = `{"daily_credit_cap": 5, "lanes": {"gpt": {"cost": "free"}}}`
	config, _ := mustLoad(t, user, "", "")
	trusted, _ := mustLoad(t, user, "", `{
		"free_only": true, "paid_daily_limit": 10, "disabled_tools": ["review", "doctor"],
		"daily_credit_cap": 0, "profile": "max", "exec.enable": ["git", "docker"],
		"lanes": {"gpt": {"cost": "paid"}, "qwen": {"enabled": false}}}`)
	config.MergeRestrictions(trusted)
	for expectation, isMet := range map[string]bool{
		"free_only is on":             config.FreeOnly,
		"paid_daily_limit is 10":      config.PaidDailyLimit == 10,
		"review is disabled":          !config.AllowsTool("review"),
		"doctor is allowed":           config.AllowsTool("doctor"),
		"daily_credit_cap is still 5": config.DailyCreditCap == 5,
		"profile is still balanced":   config.Profile.Value == "balanced",
		"exec.enable is git":          slices.Equal(config.ExecEnable, Names{"git"}),
		"gpt is paid":                 config.Lane("gpt").Cost == lanes.Paid,
		"qwen is denied":              slices.Contains(config.DeniedLanes, "qwen"),
		"gpt is not denied":           !slices.Contains(config.DeniedLanes, "gpt"),
	} {
		if !isMet {
			t.Errorf("expected that %s", expectation)
		}
	}
}
