// Package convert runs a vendor's tool, such as "hailo parser", on each segment that package partition wrote, under a
// memory and a time limit. When a segment proves too large, the unfinished ones are cut again, and the work goes on.
//
// Each command's output, time and peak memory are kept in the folder's logs, so a second call does only what is left.
//
// A folder may come from anyone, so nothing stored in it is run: commands and scripts are rebuilt from the target.
package convert
