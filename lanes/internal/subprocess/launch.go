package subprocess

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"cli-bridge/lanes"
	"cli-bridge/lanes/internal/environ"
	"cli-bridge/lanes/internal/wire"
	"cli-bridge/lanes/supervisor"
)

// ErrImagesUnsupported is the error for a call with images on a lane that cannot receive them.
var ErrImagesUnsupported = errors.New("the lane does not accept images: use another lane")

// Launch builds the command line, environment, files and stdin for one start of a
// lane's program. Adapter.Prepare may modify Command, ExtraArgs and Stdin.
type Launch struct {
	Lane   *lanes.Lane
	Call   lanes.Call
	Images []wire.Image

	Command   supervisor.Command // it has no arguments until after Adapter.Prepare
	ExtraArgs []string           // inserted after the lane's Args
	Stdin     string
	// NewSessionID is the ID that AssignSessionID passed to the program, or "".
	NewSessionID string

	supervisors      *supervisor.Pool
	server           *ServerAdapter    // set if the server is started instead of the ordinary process
	placeholders     map[string]string // their values, by name
	files            map[string]string // the content of each file of WriteFile, by name
	needsPromptEarly bool              // the prompt is in an argument or a file, and not on stdin
}

func newLaunch(supervisors *supervisor.Pool, lane *lanes.Lane, call lanes.Call) *Launch {
	return &Launch{Lane: lane, Call: call, supervisors: supervisors}
}

// prepare sets Command and Stdin, or returns why the call cannot be made.
func (l *Launch) prepare(ctx context.Context, adapter *Adapter) error {
	lane := l.Lane
	l.placeholders = map[string]string{
		"model": l.Call.Model, "dir": l.Call.Dir, "session": l.Call.Session.ID, "effort": lane.TranslateEffort(l.Call.Model, l.Call.Effort),
	}
	if l.server == nil { // a server receives the prompt verbatim, or rejects the call in CanServe
		l.Call.Prompt = escapePrompt(&lane.Spec, l.Call.Prompt, l.Call.Dir)
	}
	imageArgs, err := l.attachImages(adapter)
	if err != nil {
		return err
	}
	optionArgs, modeArgs := l.selectArgTemplates()
	if err := l.fillPlaceholders(slices.Concat(lane.Args, optionArgs, modeArgs)); err != nil {
		return err
	}
	l.Command = lane.NewCommand(l.Call.ExecEnv, l.placeholders)
	if err := l.isolateRepoConfig(); err != nil {
		return err
	}
	if adapter.Prepare != nil {
		if err := adapter.Prepare(ctx, l); err != nil {
			return err
		}
	}
	baseArgs := lane.Args
	if l.server != nil && lane.WarmArgs != nil {
		baseArgs, optionArgs, modeArgs = lane.WarmArgs, nil, nil
	}
	l.Command.Args = slices.Concat(l.Command.Args, l.expandArgs(baseArgs), l.ExtraArgs, l.expandArgs(optionArgs), imageArgs, l.expandArgs(modeArgs))
	if slices.ContainsFunc(l.Command.Args, func(arg string) bool { return len(arg) > lanes.MaxArgumentBytes || strings.ContainsRune(arg, 0) }) {
		return fmt.Errorf("cannot pass a prompt of %d bytes as an argument, which is limited to 128 KB without NUL bytes: "+
			"if the program reads stdin, remove {task} from the lane's arguments", len(l.Call.Prompt))
	}
	return nil
}

// expandArgs fills in templates. A space is prepended to a prompt that starts an argument
// with "-", unless "--" precedes it, so that the program cannot parse it as a flag.
func (l *Launch) expandArgs(templates []string) []string {
	args := lanes.ExpandAll(templates, l.placeholders)
	for i, template := range templates {
		if strings.HasPrefix(template, "{task") && strings.HasPrefix(args[i], "-") && !slices.Contains(templates[:i], "--") {
			args[i] = " " + args[i]
		}
	}
	return args
}

// selectArgTemplates returns the call's arguments before and after those for images.
func (l *Launch) selectArgTemplates() (optionArgs, modeArgs []string) {
	lane, call := l.Lane, l.Call
	if call.Model != "" && lane.ModelFlag != "" {
		optionArgs = append(optionArgs, lane.ModelFlag, "{model}")
	}
	if call.Effort != "" {
		optionArgs = append(optionArgs, lane.Effort...)
	}
	modeArgs = lane.Ask
	if call.Build {
		modeArgs = lane.Build
	}
	var sessionArgs []string
	if lane.CanResume(call.Session) {
		sessionArgs = lane.Resume
	} else if !call.PersistSession {
		sessionArgs = lane.Ephemeral
	}
	return optionArgs, slices.Concat(modeArgs, sessionArgs, lane.LastArgs)
}

// fillPlaceholders writes the lane's Files, and puts the prompt in Stdin unless args, a file or a variable contains it.
func (l *Launch) fillPlaceholders(args []string) error {
	lane, call := l.Lane, l.Call
	templates := slices.Concat(args, slices.Collect(maps.Values(lane.Files)), slices.Collect(maps.Values(lane.Env)))
	if call.Model != lane.DefaultModel && !lanes.HasPlaceholder(templates, "model") {
		return fmt.Errorf(`cannot select the model %q: set the lane's "model_flag", or pass no model`, call.Model)
	}
	l.needsPromptEarly = lanes.HasPromptPlaceholder(templates)
	if l.needsPromptEarly {
		l.placeholders["task"], l.placeholders["task_json"] = call.Prompt, strings.TrimSuffix(wire.Encode(call.Prompt)[1:], `"`)
	} else {
		l.Stdin = call.Prompt
	}
	if len(lane.Files) == 0 && !lanes.HasPlaceholder(templates, "files") {
		return nil
	}
	if _, err := l.CreateFilesDir(); err != nil {
		return err
	}
	for name, template := range lane.Files {
		if _, err := l.WriteFile(name, lanes.Expand(template, l.placeholders)); err != nil {
			return err
		}
	}
	return nil
}

// attachImages reads the call's images. If the lane takes images by path, it adds the paths
// to the prompt and to the returned arguments. They are paths of copies, because CLIs split a
// path at commas and infer the format from the extension.
func (l *Launch) attachImages(adapter *Adapter) (args []string, err error) {
	takesPaths := l.Lane.Image != nil || l.Lane.ImagePrompt != ""
	if len(l.Call.Images) > 0 && !takesPaths && !adapter.SendsImages {
		return nil, ErrImagesUnsupported
	}
	l.Images, err = wire.ReadImages(l.Call.Images)
	if err != nil || !takesPaths {
		return nil, err
	}
	for i, image := range l.Images {
		path, err := l.WriteFile(fmt.Sprintf("image-%d.%s", i+1, strings.TrimPrefix(image.MediaType, "image/")), string(image.Data))
		if err != nil {
			return nil, err
		}
		l.placeholders["image"] = path
		args = append(args, lanes.ExpandAll(l.Lane.Image, l.placeholders)...)
		if strings.Contains(l.Lane.ImagePrompt, "@{image}") { // a mention ends at an unescaped space
			l.placeholders["image"] = strings.ReplaceAll(path, " ", `\ `)
		}
		l.Call.Prompt += lanes.Expand(l.Lane.ImagePrompt, l.placeholders)
	}
	return args, nil
}

// AssignSessionID selects the ID of a new session that may be resumed, and passes it as the value of flag. It is
// for a CLI that prints the ID only in its last event, so that an interrupted call would have none.
func (l *Launch) AssignSessionID(flag string) {
	if !l.Call.PersistSession || l.Call.Session.ID != "" || l.Lane.Resume == nil {
		return
	}
	l.NewSessionID = uuid.NewString()
	l.ExtraArgs = append(l.ExtraArgs, flag+"="+l.NewSessionID)
}

// Effort returns the lane's name for the call's effort.
func (l *Launch) Effort() string { return l.placeholders["effort"] }

// SetEffort replaces the value of {effort}.
func (l *Launch) SetEffort(effort string) { l.placeholders["effort"] = effort }

// SetEnv sets a variable in Command.
func (l *Launch) SetEnv(name, value string) { l.Command.Env = environ.Set(l.Command.Env, name, value) }

// SetWorkingDir makes the program run in dir instead of Call.Dir.
func (l *Launch) SetWorkingDir(dir string) {
	l.placeholders["dir"], l.Command.Dir = dir, dir
	l.SetEnv("PWD", dir)
}

// RunInfoCommand runs the lane's program with args. See the function [RunInfoCommand].
func (l *Launch) RunInfoCommand(ctx context.Context, args ...string) (InfoCommandResult, error) {
	return RunInfoCommand(ctx, l.supervisors, l.Command, args)
}

// FilesDir returns the call's temporary directory, or "" if it has not been created.
func (l *Launch) FilesDir() string { return l.placeholders["files"] }

// CreateFilesDir returns the call's temporary directory, which it creates on first use.
func (l *Launch) CreateFilesDir() (dir string, err error) {
	if l.FilesDir() == "" {
		l.placeholders["files"], err = os.MkdirTemp(l.Call.TempDir, "call-")
	}
	return l.FilesDir(), err
}

// WriteFile creates the file name in the call's temporary directory.
func (l *Launch) WriteFile(name, content string) (path string, err error) {
	dir, err := l.CreateFilesDir()
	if err != nil {
		return "", err
	}
	if l.files == nil {
		l.files = map[string]string{}
	}
	path, l.files[name] = filepath.Join(dir, name), content
	return path, os.WriteFile(path, []byte(content), 0o600)
}

// WritePromptFile is WriteFile for a file that replaces Stdin as the source of the prompt.
func (l *Launch) WritePromptFile(name, content string) (path string, err error) {
	l.Stdin, l.needsPromptEarly = "", true
	return l.WriteFile(name, content)
}

func (l *Launch) removeFiles() {
	if dir := l.FilesDir(); dir != "" {
		_ = os.RemoveAll(dir) // Call.TempDir is removed with the run in any case
	}
}
