package client

import (
	"errors"
	"slices"
	"testing"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/calltest"
)

func TestClient_InspectsLane(t *testing.T) {
	execEnv := calltest.NewCall(t, "").ExecEnv
	t.Setenv("ACME_KEY", "key")
	script := func(text string) []string { return []string{"-c", text} }
	lane := lanes.NewRegistry([]lanes.Spec{newShellSpec("", "--print", "--gone=1", "--secret", "-q", "-", "word")}, nil)[0]
	var client Client
	defer client.Supervisors.Close()

	if _, err := client.ListModels(t.Context(), lane, execEnv); !errors.Is(err, lanes.ErrNoModelList) {
		t.Errorf("ListModels with no way = %v", err)
	}
	lane.Models = script(`printf 'small\n\n big\n'`)
	if models, err := client.ListModels(t.Context(), lane, execEnv); !slices.Equal(models, []string{"small", "big"}) {
		t.Errorf("ListModels = %q, %v", models, err)
	}
	lane.Version = script("echo Acme CLI 1.20.3.")
	if version, err := client.Version(t.Context(), lane, execEnv); version != "1.20.3" {
		t.Errorf("Version = %q, %v", version, err)
	}
	lane.Help, lane.HiddenFlags = script("echo '-c, --print  --gone-for-good --quiet'"), []string{"--secret"}
	if missing, err := client.MissingFlags(t.Context(), lane, execEnv); !slices.Equal(missing, []string{"--gone", "-q"}) {
		t.Errorf("MissingFlags = %q, %v", missing, err)
	}

	lane.MeteredEnv = []string{"ACME_KEY"}
	const status = `[ "$ACME_KEY" ] || { echo Not logged in; exit 1; }`
	for _, c := range []struct {
		check    string
		cost     lanes.Cost
		expected lanes.LoginState
	}{{status, lanes.Paid, lanes.LoggedIn}, {status, lanes.Limited, lanes.LoggedOut}, {"echo no such command; exit 1", lanes.Paid, lanes.LoginUnknown}} {
		lane.LoginCheck, lane.Cost = script(c.check), c.cost
		if state, detail := client.Login(t.Context(), lane, execEnv); state != c.expected {
			t.Errorf("Login by %q on a %s lane = %s, %q; expected %s", c.check, c.cost, state, detail, c.expected)
		}
	}
}
