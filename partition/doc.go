// Package partition cuts a model into segments that each fit a memory cap, and gives the start and end nodes of
// each. This is "onnxcut split model.onnx --max-memory 2GiB -o out", for a model from [onnxio.Open]:
//
//	plan, err := partition.Split(ctx, model, partition.Options{MaxMemory: 2 * cost.GiB})
//	if err != nil { ... }
//	for _, segment := range plan.Segments {
//		fmt.Println(segment.StartNodes, segment.EndNodes)
//	}
//	err = plan.Write(ctx, "out", nil)
//
// Segments are runs of a topological order of the nodes. Among the allowed cuts, a plan has the fewest segments, then
// the smallest largest segment, then the fewest bytes crossing its cuts. The same model and options always give the
// same plan and the same files.
//
// Options can also name the cuts, leave some nodes to the host, rewrite the model first, and let segments run on slices.
// Package targets adds a vendor's commands, such as "hailo parser". A [Folder] is a plan on disk.
package partition
