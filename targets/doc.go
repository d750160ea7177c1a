// Package targets knows the vendors' tools: what their memory grows with, the rewrites that they need, what they
// refuse, and the commands that hand them a segment. Package convert runs those commands. This is
// "onnxcut split model.onnx --max-memory 2GiB -o out --target hailo8":
//
//	hailo, err := targets.Lookup("hailo8")
//	if err != nil { ... }
//	plan, err := partition.Split(ctx, model, hailo.Options(partition.Options{MaxMemory: 2 * cost.GiB}))
//	if err != nil { ... }
//	fmt.Println(plan.Segments[0].Commands) // hailo parser ... --start-node-names ... --end-node-names ...
//	err = plan.Write(ctx, "out", nil) // the segments, plan.json and convert.sh
//
// A Target is a plain value, so a program can define its own. To build one in, give it a file of its own with the
// [Evidence] for each claim, and add it to [All]. A script that its commands need goes into the folder scripts.
package targets
