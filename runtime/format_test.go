package runtime

import (
	"cli-bridge/builtins/effect"
	"cli-bridge/builtins/signature"
	"cli-bridge/lanes"
	"cli-bridge/runtime/catalog"
	"cli-bridge/runtime/history"
	"cli-bridge/runtime/internal/journal"
	"cli-bridge/runtime/job"
	"cli-bridge/runtime/worktree"
	"encoding/hex"
	"reflect"
	"testing"
)

// The stored values were written by the release of format 1. Never update one: stored runs would become unreadable.

var (
	goldenLane    = effect.Lane{Key: "gpt", Model: "gpt-5", Family: "openai", Cost: "limited", Strength: 90, IsPanelMember: true}
	goldenCommand = effect.CommandResult{Code: 1, TimedOut: true, Stdout: "o", Truncated: true, Output: "oe"}
	goldenUsage   = effect.Usage{InputTokens: 1, OutputTokens: 2, Estimated: true}
)

func assertDecodes[T any](t *testing.T, storedHex string, expected T) {
	t.Helper()
	stored, _ := hex.DecodeString(storedHex)
	var actual T
	if err := effect.Unmarshal(stored, &actual); err != nil || !reflect.DeepEqual(actual, expected) {
		encoded, _ := effect.Marshal(expected)
		t.Errorf("stored %T decodes as %+v, error %v; this version encodes the expected value as %x", expected, actual, err, encoded)
	}
}

func TestStoredRecords_DecodeFormat1(t *testing.T) {
	assertDecodes(t, storedRecordHex, journal.Record{
		Result: effect.Result{
			Reply: &effect.Reply{
				Text: "t", Data: "{}", Lane: goldenLane, Usage: goldenUsage, Seconds: 1.5, Attempts: []effect.Attempt{{Lane: "a", Kind: "limit", Seconds: 2}},
				Code: 1, Stderr: "e", Failure: &effect.Failure{Kind: "limit", Message: "m", Output: "o", RetryAfterS: 3}, Conversation: "talk", Replayed: true,
			},
			FatalError: "s", Lanes: []effect.Lane{{Key: "a"}}, Tree: 2, Command: &goldenCommand, Commands: []effect.CommandResult{{Code: 2}},
			BudgetUsage: &effect.BudgetUsage{Calls: 1, MaxCalls: 2, Credits: 3, MaxCredits: 4, Seconds: 5, DeadlineS: 6},
			Apply:       &effect.ApplyResult{Done: true, Files: []string{"f"}, Conflicts: []string{"c"}, Outside: []string{"o"}},
			Text:        "t", Texts: []string{"u"}, Bool: true,
		},
		Snapshot: &worktree.Snapshot{Tree: "t", Commit: "c", Outputs: "o", Hidden: []string{"h"}}, State: "t+o", HasUntrackedChanges: true,
		Turns: []journal.Turn{{UID: "uid", Lane: effect.Lane{Key: "a"}, Prompt: "p", Answer: "a", Changed: true}}, ReadDir: "/project", Cursor: 4,
	})
	assertDecodes(t, storedReportHex, job.Report{
		RunID: "run_1", Status: job.Paused, Outcome: "approved", Result: "{}", Text: "t", Error: "e", IsUsageError: true, Calls: 1, Replayed: 2,
		Usage: goldenUsage, Stale: true, Mock: true, Raw: true, ReplayableCallCount: 3, ResumeWith: map[string]string{"max_calls": "4"},
		Questions: []job.Question{{Key: "k", Ordinal: 1, Text: "q"}},
	})
	assertDecodes(t, storedInvocationHex, history.Invocation{
		Origin: catalog.BuiltIn, Program: effect.Program{Main: "m", Sources: map[string]string{"m": "source"}}, Dir: "/project", Client: "host",
		Args: signature.Args{"task": {Strings: []string{"w"}, JSON: "1"}}, Mock: true, Dry: true,
	})
	assertDecodes(t, storedSessionHex, lanes.Session{ID: "id", Usage: lanes.Usage{Input: 1, Output: 2}})
}

const (
	storedRecordHex = "a763536177482f70726f6a65637465537461746543742b6f655475726e7381a56355494443756964644c616e65a1634b6579416166416e737765724161665072" +
		"6f6d70744170674368616e676564f566437572736f720466526573756c74ab63596573f56453746f70417364546578744174645472656502654c616e657381a1" +
		"634b65794161655265706c79ab64436f6465016444617461427b7d644c616e65a6634b65794367707464436f7374476c696d69746564654d6f64656c45677074" +
		"2d356646616d696c79466f70656e616966536561746564f568537472656e677468185a64546578744174655573616765a369457374696d61746564f56b496e70" +
		"7574546f6b656e73016c4f7574707574546f6b656e7302665374646572724165674661696c757265a4644b696e64456c696d6974664f7574707574416f674d65" +
		"7373616765416d6b5265747279416674657253fb4008000000000000675365636f6e6473fb3ff800000000000068417474656d70747381a3644b696e64456c69" +
		"6d6974644c616e654161675365636f6e6473fb4000000000000000685265706c61796564f56c436f6e766572736174696f6e4474616c6b655465787473814175" +
		"67436f6d6d616e64a563437574f564436f646501664f7574707574426f65665374646f7574416f6854696d65644f7574f5674c616e64696e67a464446f6e65f5" +
		"6546696c6573814166674f75747369646581416f69436f6e666c6963747381416368436f6d6d616e647381a164436f646502685370656e64696e67a66543616c" +
		"6c73016743726564697473fb4008000000000000675365636f6e6473fb4014000000000000684d617843616c6c730269446561646c696e6553fb401800000000" +
		"00006a4d617843726564697473fb401000000000000067556e7361766564f568536e617073686f74a46454726565417466436f6d6d697441636648696464656e" +
		"814168674f757470757473416f"
	storedReportHex = "b063526177f5644d6f636bf5645465787441746543616c6c7301654572726f7241656552756e49444572756e5f31655374616c65f5655573616765a369457374" +
		"696d61746564f56b496e707574546f6b656e73016c4f7574707574546f6b656e730266526573756c74427b7d6653746174757346706175736564674d69737573" +
		"6564f5674f7574636f6d6548617070726f76656468416e73776572656403685265706c6179656402695175657374696f6e7381a3634b6579416b645465787441" +
		"71674f7264696e616c016a526573756d6557697468a1496d61785f63616c6c734134"
	storedInvocationHex = "a763446972482f70726f6a65637463447279f56441726773a1447461736ba2644a534f4e413165576f726473814177644d6f636bf566436c69656e7444686f73" +
		"74664f726967696e486275696c742d696e6750726f6772616da2644d61696e416d67536f7572636573a1416d46736f75726365"
	storedSessionHex = "a2624944426964655573616765a265496e70757401664f757470757402"
)
