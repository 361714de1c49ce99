// Package lanetest runs real AI coding CLIs in tests, with no account and no
// network.
//
// [Isolate] moves a test into a network namespace that has only loopback. There
// a [Model] serves the vendor's API from a script of turns, and a [Home] gives
// the CLIs a cleared environment whose configuration points at that model:
//
//	func TestBuild(t *testing.T) {
//		if !lanetest.Isolate(t, "claude") {
//			return
//		}
//		model := lanetest.NewModel(t, lanetest.Steps(lanetest.Shell("touch made"), lanetest.Say("done")))
//		home := lanetest.NewHome(t)
//		home.Add("claude", model)
//		out, err := home.Command("claude", "-p", "go", "--allowedTools", "Bash").Output()
//		…
//	}
//
// Programs are found on the test process's PATH, so a test binary that uses a
// real program must not register a fake of the same name with testscript.Main.
// A test whose program is absent is skipped, or fails if CLI_BRIDGE_TEST_REAL=1.
//
// To support another CLI, add a row to programs. If it uses another API, also
// write a api_*.go file and add a row to apiByRoute.
package lanetest
