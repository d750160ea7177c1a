package partition

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/onnxcut/onnxcut/internal/analysis/placement"
	"github.com/onnxcut/onnxcut/internal/analysis/timeline"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/graph/model"
	"github.com/onnxcut/onnxcut/internal/onnxtest"
	"github.com/onnxcut/onnxcut/onnxio"
)

// randomCase is a random graph, and dice to choose options for it.
type randomCase struct {
	*testing.T
	public *onnxio.Model
	model  *model.Model
	steps  []ir.NodeID
	dice   *rand.Rand
}

func forRandomGraphs(t *testing.T, count uint64, mostSteps int, test func(randomCase)) {
	t.Helper()
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			dice := rand.New(rand.NewPCG(seed, 3))
			m := open(t, onnxtest.Random(seed, 4+dice.IntN(mostSteps-3)).Save(t), nil)
			test(randomCase{T: t, public: m, model: model.Of(m), steps: timeline.FileOrder(model.Of(m)), dice: dice})
		})
	}
}

func (c randomCase) someSteps(most int) []ir.NodeID {
	var steps []ir.NodeID
	for _, i := range c.dice.Perm(len(c.steps))[:min(1+c.dice.IntN(most), len(c.steps))] {
		steps = append(steps, c.steps[i])
	}
	return steps
}

func (c randomCase) patternFor(steps []ir.NodeID) []string {
	return []string{"^(" + strings.Join(c.model.NodeNames(steps), "|") + ")$"}
}

func (c randomCase) stepsOf(plan *Plan, index int) []ir.NodeID {
	nodes := slices.Clone(plan.source.parts[plan.Segments[index].Name].Nodes)
	return slices.DeleteFunc(nodes, func(id ir.NodeID) bool { return c.model.Roles[id] != model.Step })
}

func (c randomCase) needs(step, other ir.NodeID) bool {
	return step == other || slices.ContainsFunc(timeline.AppendFeeders(nil, c.model, step), func(feeder ir.NodeID) bool { return c.needs(feeder, other) })
}

// fewestTurns tries every running order of the steps that are not done. A step that only moves data runs on either side.
func (c randomCase) fewestTurns(host []ir.NodeID, done map[ir.NodeID]bool, side string) int {
	if len(done) == len(c.steps) {
		return 0
	}
	fewest := len(c.steps)
	for _, id := range c.steps {
		if done[id] || slices.ContainsFunc(timeline.AppendFeeders(nil, c.model, id), func(feeder ir.NodeID) bool { return !done[feeder] }) {
			continue
		}
		next, turns := "chip", 0
		if slices.Contains(host, id) {
			next = "host"
		} else if placement.OnlyMoveData(c.model, []ir.NodeID{id}) {
			next = side
		}
		if next != side {
			turns++
		}
		done[id] = true
		fewest = min(fewest, turns+c.fewestTurns(host, done, next))
		delete(done, id)
	}
	return fewest
}

func TestRandomHostNodesTakeTheFewestTurns(t *testing.T) {
	forRandomGraphs(t, 300, 7, func(c randomCase) {
		host := c.someSteps(3)
		plan := mustSplit(c.T, c.public, Options{HostNodes: c.patternFor(host), Cuts: Any})
		require.Len(c, plan.Segments, c.fewestTurns(host, map[ir.NodeID]bool{}, ""))
		require.NotContains(c, sides(plan), "HH")
	})
}

func TestRandomHostNodesGiveClosedSegments(t *testing.T) {
	forRandomGraphs(t, 100, 30, func(c randomCase) {
		host := c.someSteps(5)
		plan := mustSplit(c.T, c.public, Options{HostNodes: c.patternFor(host)})
		for i, s := range plan.Segments {
			steps := c.stepsOf(plan, i)
			require.Equal(c, s.Host, slices.ContainsFunc(steps, func(id ir.NodeID) bool { return slices.Contains(host, id) }))
			require.True(c, s.Host || !placement.OnlyMoveData(c.model, steps))
			require.True(c, s.Cut == nil || s.Cut.Level != Any)
		}
		writeAndCheck(c.T, plan)
	})
}

func TestARandomCutThroughSeveralTensorsFollowsJustWhatTheyNeed(t *testing.T) {
	forRandomGraphs(t, 100, 20, func(c randomCase) {
		ends := c.someSteps(3)
		needed := slices.DeleteFunc(slices.Clone(c.steps), func(id ir.NodeID) bool {
			return !slices.ContainsFunc(ends, func(end ir.NodeID) bool { return c.needs(end, id) })
		})
		plan, err := Split(c.Context(), c.public, Options{CutThrough: c.model.NodeNames(ends)})
		if len(needed) == len(c.steps) {
			require.ErrorContains(c, err, "needs the whole model")
			return
		}
		require.NoError(c, err)
		require.Equal(c, "CC", sides(plan))
		require.ElementsMatch(c, needed, c.stepsOf(plan, 0))
		writeAndCheck(c.T, plan)

		plan = mustSplit(c.T, c.public, Options{EndNodes: c.model.NodeNames(ends)})
		if !placement.OnlyMoveData(c.model, needed) {
			require.Equal(c, "CH", sides(plan))
			require.ElementsMatch(c, needed, c.stepsOf(plan, 0))
		}
	})
}

func TestRandomPlansCanBeCopiedAndCutAgain(t *testing.T) {
	forRandomGraphs(t, 200, 20, func(c randomCase) {
		named := c.model.NodeNames(c.someSteps(2))
		opts := []Options{{CutThrough: named}, {EndNodes: named}, {StartNodes: named}, {Segments: 2}}[c.dice.IntN(4)]
		opts.HostNodes = c.patternFor(c.someSteps(2))[:c.dice.IntN(2)]
		plan, err := Split(c.Context(), c.public, opts)
		if err != nil {
			require.Regexp(c, "needs the whole model|already make|cannot be cut into", err.Error())
			return
		}
		copied := mustSplit(c.T, c.public, Options{CutsFrom: plan.Outlines()})
		require.Equal(c, sides(plan), sides(copied))
		for i := range plan.Segments {
			require.ElementsMatch(c, c.stepsOf(plan, i), c.stepsOf(copied, i))
		}

		for _, earlier := range []*Plan{plan, copied} {
			again := earlier.Options
			again.Segments = 0
			pending := c.dice.IntN(len(earlier.Segments))
			again.Keep = slices.Delete(slices.Clone(earlier.Segments), pending, pending+1)
			again.MaxMemory, err = SmallestCap(c.Context(), c.public, again)
			require.NoError(c, err)
			require.Subset(c, mustSplit(c.T, c.public, again).Segments, again.Keep)
		}
	})
}
