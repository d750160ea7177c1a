// Package targets knows the vendors' tools: what their memory grows with, the rewrites that they need, what they
// refuse, and the commands that hand them a segment. Package convert runs those commands.
//
//	hailo, err := targets.Lookup("hailo8")
//	if err != nil { ... }
//	plan, err := partition.Split(ctx, model, hailo.Options(partition.Options{MaxMemory: 16 * cost.GiB}))
//	if err != nil { ... }
//	err = plan.Write(ctx, "out", nil) // the segments, plan.json and convert.sh
//
// A Target is a plain value, so a program can define its own.
package targets
