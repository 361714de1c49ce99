package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var server = Server{Program: `/my "bin"/cli-bridge`, Env: map[string]string{"PATH": `C:\a&b`}}

// applyPlan writes text as the settings of the host key, applies plan, and returns the file's new
// text.
func applyPlan(t *testing.T, key, text string, plan func(Host) (*Plan, error)) (string, error) {
	t.Helper()
	hosts, err := Hosts()
	if err != nil {
		t.Fatal(err)
	}
	host, _ := Find(hosts, key)
	path := filepath.Join(t.TempDir(), "settings")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := plan(host.WithConfigFile(path))
	if err == nil {
		err = p.Apply(t.Context())
	}
	current, _ := os.ReadFile(path)
	return string(current), err
}

func planInstall(h Host) (*Plan, error) { return h.PlanInstall(server) }

// roundTripFiles are settings files, by host, that an install followed by an uninstall must restore
// exactly.
var roundTripFiles = map[string][]string{
	"cursor": {
		"{}",
		"{}\n",
		`{"a":1.0e3,"mcpServers":{"x":{"command":"y"}}}`,
		"\ufeff{\r\n\t// mine\r\n\t\"mcpServers\": {\r\n\t\t\"x\": {}, /* too */\r\n\t},\r\n}",
		"// top\n{ // here\n    \"theme\": \"dark\" // why\n} // end",
		"{\n  \"mcpServers\": {\n    // none yet\n  }\n}\n",
		"{\n  \"mcpServers\": { // mine\n    // about x\n    \"x\": {\"url\": \"http://x\"}\n  }\n}\n",
	},
	"codex": {
		"",
		"# top\nmodel = \"x\" # why\n\n[mcp_servers.other]\ncommand = \"y\"\n# last\n",
		"\ufeff[mcp_servers]\r\nother = {command = \"y\"}\r\n",
		"note = '''\n[mcp_servers.cli-bridge]\n'''\n",
	},
}

func TestUninstall_RestoresEachByte(t *testing.T) {
	for host, texts := range roundTripFiles {
		for _, text := range texts {
			added, err := applyPlan(t, host, text, planInstall)
			if err != nil || !strings.Contains(added, "serve") || strings.Contains(text, "\r") != strings.Contains(added, "\r") {
				t.Errorf("%q became %q, %v", text, added, err)
			}
			if repeated, err := applyPlan(t, host, added, planInstall); err != nil || repeated != added {
				t.Errorf("a repeat changed %q to %q, %v", added, repeated, err)
			}
			if undone, err := applyPlan(t, host, added, Host.PlanUninstall); err != nil || undone != text {
				t.Errorf("%q was restored as %q, %v", text, undone, err)
			}
		}
	}
}

func TestInstall_KeepsUserSettingsOfEntry(t *testing.T) {
	for host, text := range map[string]string{
		"cursor": "{\"mcpServers\": {\"cli-bridge\": {\n// slow\n\"timeout\": 99, \"command\": \"old\", \"env\": {\"MINE\": \"yes\"}}}}",
		"codex":  "[mcp_servers.'cli-bridge']\n# slow\ntimeout = 99\ncommand = 'old'\nargs = [\n 'a',\n]\n[mcp_servers.cli-bridge.env]\nMINE = 'yes'\n[last]\n",
	} {
		updated, err := applyPlan(t, host, text, planInstall)
		for _, part := range []string{"slow", "99", "MINE", "PATH", "/cli-bridge", "serve"} {
			if err != nil || !strings.Contains(updated, part) || strings.Contains(updated, "old") {
				t.Errorf("expected %s and no old command in %q, %v", part, updated, err)
			}
		}
	}
}

func TestInstall_ChangesOnlyOwnTOMLValues(t *testing.T) {
	const command, path = `command = '/my "bin"/cli-bridge'`, `PATH = 'C:\a&b'`
	const header, rest = "[mcp_servers.cli-bridge] # ours\n", "args = [\n \"serve\", # why\n]\nslow = 9 # ticket\n\n# theirs\n[mcp_servers.x]\n"
	for text, expected := range map[string]string{
		header + "command = 'old' # moved\n" + rest:                       header + "env." + path + "\n" + command + " # moved\n" + rest,
		header + "env = {MINE = 'yes'} # mine\n" + rest:                   header + command + "\nenv = {MINE = 'yes', " + path + "} # mine\n" + rest,
		header + command + "\n" + rest + "[mcp_servers.cli-bridge.env]":   header + command + "\n" + rest + "[mcp_servers.cli-bridge.env]\n" + path,
		header + command + "\nenv.PATH = 'old'\nenv.MINE = \"\"\n" + rest: header + command + "\nenv." + path + "\nenv.MINE = \"\"\n" + rest,
	} {
		if actual, err := applyPlan(t, "codex", text, planInstall); err != nil || actual != expected {
			t.Errorf("%q became %q, %v; expected %q", text, actual, err, expected)
		}
	}
}

func TestUninstall_RemovesEntryAtAnyPosition(t *testing.T) {
	for text, expected := range map[string]string{
		"{\"mcpServers\": {\"x\": 1, // x\n \"cli-bridge\": {}}}":    "{\"mcpServers\": {\"x\": 1 // x\n }}",
		"{\"mcpServers\": {\"x\": 1,\n \"cli-bridge\": {},\n}}":      "{\"mcpServers\": {\"x\": 1,\n}}",
		"{\"a\": 1,\n \"mcpServers\": {\"cli-bridge\": {}}\n}":       "{\"a\": 1\n}",
		`{"mcpServers": {"x": 1, "cli-bridge": {} /* c */, "y": 2}}`: `{"mcpServers": {"x": 1, /* c */ "y": 2}}`,
	} {
		if actual, err := applyPlan(t, "cursor", text, Host.PlanUninstall); err != nil || actual != expected {
			t.Errorf("%q became %q, %v; expected %q", text, actual, err, expected)
		}
	}
}

func TestInstall_LeavesUneditableFileUnchanged(t *testing.T) {
	for _, c := range []struct{ host, text, reason string }{
		{"cursor", "{\n  \"a\": ,\n}", "line 2, column 8"},
		{"cursor", "[]", "must be a JSON object"},
		{"cursor", `{"mcpServers": []}`, "maps server names"},
		{"cursor", `{"mcpServers": {"cli-bridge": null}}`, "entry cli-bridge in mcpServers"},
		{"cursor", "\xff\xfe{\x00}\x00", "line 1"},
		{"codex", "a = 1\nb =\n", "line 2"},
		{"codex", "mcp_servers = {other = {command = 'y'}}\n", "edit the entry cli-bridge manually"},
	} {
		if current, err := applyPlan(t, c.host, c.text, planInstall); err == nil || !strings.Contains(err.Error(), c.reason) || current != c.text {
			t.Errorf("%q became %q, %v; expected an error with %q", c.text, current, err, c.reason)
		}
	}
}

// FuzzEdit asserts that any JSON that can be decoded can be edited, and that no input panics.
func FuzzEdit(f *testing.F) {
	for _, texts := range roundTripFiles {
		for _, text := range texts {
			f.Add(text)
		}
	}
	f.Add("// only a comment")
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range []format{jsonFormat("mcpServers"), tomlFormat("mcp_servers")} {
			file := &settingsFile{format: format, text: text}
			var err error
			file.entry, file.others, err = file.splitEntry(text)
			if err != nil {
				continue
			}
			entry := mergeObjects(file.entry, newPlainEntry(server))
			file.text, err = file.withEntry(entry)
			if err == nil && file.entry == nil {
				_, err = file.withEntry(nil)
			}
			if _, isJSON := format.(jsonFormat); err != nil && isJSON {
				t.Errorf("%q: %v", text, err)
			}
		}
	})
}
