package convert

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/exec/chain"
	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/internal/text"
	"github.com/onnxcut/onnxcut/partition"
	"github.com/onnxcut/onnxcut/targets"
)

// command is one of a target's steps, or the user's command, ready to run on a segment.
type command struct {
	targets.Step          // as recorded: its Command stays the same when the folder moves
	argv         []string // as run
	workDir      string   // "" for that of this process
	inputs       []string // the calibration set and the model script, if it reads them
	inputDigest  string
}

func (c *conversion) commandsOf(ctx context.Context, segment *partition.Segment) ([]command, error) {
	if len(c.Command) > 0 {
		fill := strings.NewReplacer("{file}", c.path(segment.File), "{name}", segment.Name, "{dir}", c.dir, "{calibration}", c.path(segment.Calibration))
		users := command{Step: targets.Step{Command: c.Command}, argv: lists.Map(c.Command, fill.Replace)}
		if !c.commandReadsSets() {
			return []command{users}, nil
		}
		err := c.requireSamples(segment.Calibration, segment.Name+" has no set for {calibration}")
		if err == nil {
			users.inputDigest, err = c.digest(ctx, segment.Calibration)
		}
		return []command{users}, err
	}
	var commands []command
	for _, step := range c.Target.Steps(segment) {
		cmd, err := c.targetsCommand(ctx, segment, step)
		if err != nil {
			return nil, err
		}
		commands = append(commands, cmd)
	}
	return commands, nil
}

func (c *conversion) commandReadsSets() bool {
	return strings.Contains(strings.Join(c.Command, " "), "{calibration}")
}

func (c *conversion) targetsCommand(ctx context.Context, segment *partition.Segment, step targets.Step) (command, error) {
	cmd := command{Step: step, argv: slices.Clone(step.Command), workDir: c.path(step.Dir)}
	if len(step.Command) == 0 {
		return cmd, fmt.Errorf("the target %s has a step with no Command for %s", text.Quote(c.Target.Name), segment.Name)
	}
	cmd.argv[0] = text.UsersShell.Program(cmd.argv[0])
	if err := refuseFlags(segment, step.Command); err != nil {
		return cmd, err
	}
	if err := c.usePrivateScript(&cmd); err != nil {
		return cmd, err
	}
	for _, name := range []string{segment.Calibration, segment.ModelScript} {
		if name != "" && slices.ContainsFunc(step.Command, func(word string) bool { return strings.HasSuffix(word, name) }) {
			cmd.inputs = append(cmd.inputs, name)
		}
	}
	var err error
	cmd.inputDigest, err = c.digest(ctx, cmd.inputs...)
	return cmd, err
}

var flagLike = regexp.MustCompile(`^-[^ =]*(=|$)`)

// refuseFlags keeps a plan.json from passing options to the tool in the guise of names.
func refuseFlags(segment *partition.Segment, command []string) error {
	for _, name := range slices.Concat(segment.EndNodes, chain.Names(segment.Inputs)) {
		if flagLike.MatchString(name) && slices.Contains(command, name) {
			return fmt.Errorf("%s would take the name %s in %s for a flag; rename it in the model, or cut elsewhere",
				command[0], text.Quote(name), segment.Name)
		}
	}
	return nil
}

// usePrivateScript has a command run a fresh copy of its script. That copy lies outside the folder, since Python would
// also import whatever modules it found beside it.
func (c *conversion) usePrivateScript(cmd *command) error {
	if cmd.Script == nil {
		return nil
	}
	at := slices.IndexFunc(cmd.argv, func(word string) bool { return path.Base(word) == cmd.Script.Name })
	if at < 0 {
		return fmt.Errorf("a step of the target %s has the script %s, but no word of its Command is that file",
			text.Quote(c.Target.Name), text.Quote(cmd.Script.Name))
	}
	private := filepath.Join(c.scripts, cmd.Script.Name)
	cmd.argv[at] = private
	return stage.WriteError(private, os.WriteFile(private, cmd.Script.Content, 0o700))
}
