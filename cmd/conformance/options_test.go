package conformance

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	_ "image/jpeg"
	"image/png"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cli-bridge/lanes"
	"cli-bridge/lanes/lanetest"
)

func (env *testEnv) askOtherModel() reply {
	return env.ask("hi", fmt.Sprintf("model = %q", env.lane.modelPrefix+lanetest.OtherModel))
}

func checkModel(env *testEnv, _ bool) {
	r := env.askOtherModel()
	env.requireAnswer(r, "hello")
	if asked := env.getLastRequest().Model; asked != lanetest.OtherModel || r.Family != "deepseek" {
		env.Errorf("%s was asked, and the reply's family is %s; expected %s of deepseek", asked, r.Family, lanetest.OtherModel)
	}
}

func checkEffort(env *testEnv, isLimited bool) {
	env.requireAnswer(env.ask("hi", `effort = "low"`), "hello")
	if body := env.getLastRequest().Body; !isLimited && !bytes.Contains(body, []byte(`effort":"low"`)) {
		env.Errorf("the request does not ask for low effort: %q", regexp.MustCompile(`.{0,20}(effort|thinking)".{0,30}`).FindAll(body, 5))
	}
}

func checkImage(env *testEnv, isLimited bool) {
	var pngData bytes.Buffer
	if err := png.Encode(&pngData, image.NewGray(image.Rect(0, 0, 64, 64))); err != nil {
		env.Fatal(err)
	}
	env.Write("project/a, b.png", pngData.String())
	ask := func() reply { return env.ask("What is this?", `images = ["a, b.png"]`) }
	switch {
	case isLimited && env.spec().ImagePrompt == "":
		env.requireRejection(ask, "lane does not accept images")
		return
	case isLimited:
		env.setScript(func(r lanetest.Request) lanetest.Turn {
			_, path, _ := strings.Cut(r.Prompt, ": ")
			return lanetest.Steps(lanetest.ReadFile(path), lanetest.Say("hello"))(r)
		})
	}
	env.requireAnswer(ask(), "hello")
	if r := env.getLastRequest(); !containsImage(r.Body, pngData.Bytes()) {
		env.Errorf("the image did not reach the model, which received %.300q and %.300q", r.Prompts, r.ToolResults)
	}
}

var encodedImagePattern = regexp.MustCompile(`(?:iVBORw0KGgo|/9j/)[\w+/]+=*`)

// containsImage compares the size in pixels, since qwen sends a PNG on as a JPEG.
func containsImage(body, pngData []byte) bool {
	expected, _, _ := image.DecodeConfig(bytes.NewReader(pngData))
	return slices.ContainsFunc(encodedImagePattern.FindAll(body, -1), func(encoded []byte) bool {
		actual, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(encoded)))
		return err == nil && actual.Width == expected.Width && actual.Height == expected.Height
	})
}

func checkUsage(env *testEnv, _ bool) {
	env.setTurns(lanetest.ReadFile(filepath.Join(env.checkout, "app.txt")), lanetest.Say("hello"))
	r := env.ask("hi", "")
	env.requireAnswer(r, "hello")
	if r.Estimated || r.Input != 2*lanetest.InputTokens || r.Output != 2*lanetest.OutputTokens {
		env.Errorf("reply = %+v, expected the tokens of two requests", r)
	}
}

// checkFamily names no model, so only the CLI can report which one answered.
func checkFamily(env *testEnv, _ bool) {
	if env.lane.reportsResponseModel {
		env.setTurns(lanetest.Say("hello").From(lanetest.OtherModel))
	}
	r := env.ask("hi", "")
	env.requireAnswer(r, "hello")
	model := env.getLastRequest().Model
	if env.lane.reportsResponseModel {
		model = lanetest.OtherModel
	}
	if r.Model != env.lane.modelPrefix+model || r.Family != lanes.FamilyOf(model) || r.Family == "" {
		env.Errorf("reply = %+v, expected the model %s and its family", r, model)
	}
}

func checkWebSearch(env *testEnv, _ bool) {
	offered := func() bool {
		// With its own models, codex offers search only at OpenAI's address.
		env.requireAnswer(env.askOtherModel(), "hello")
		return slices.Contains(env.getLastRequest().Tools, env.lane.webSearch)
	}
	if !offered() {
		env.Errorf("the tools are %q, expected %s among them", env.getLastRequest().Tools, env.lane.webSearch)
	}
	env.lane.forbidSearch(env)
	if offered() {
		env.Error("search is offered, though the user has turned it off")
	}
}

func checkCodexMaxEffort(env *testEnv, _ bool) {
	assertEffort := func(expected string) {
		env.Helper()
		env.requireAnswer(env.ask("hi", `effort = "max"`), "hello")
		if request := env.getLastRequest(); !bytes.Contains(request.Body, []byte(`effort":"`+expected+`"`)) {
			env.Errorf("the request for %s does not have the effort %s", request.Model, expected)
		}
	}
	assertEffort("max")
	env.replaceInFile(".codex/config.toml", "model_provider =", "model = 'gpt-5.5'\nmodel_provider =")
	assertEffort("xhigh")
}
