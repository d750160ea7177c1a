// Package cost counts the bytes and the multiply-adds that a model needs. A [Measure] of those bytes is what the memory
// cap of partition.Split bounds in each segment.
//
// Weights are the initializers and the tensors of Constant nodes. Activations are the inputs and the results of all
// other nodes. An input is live from the start until its last reader, and a result from its node until its last reader,
// or to the end if the model returns it. No buffer is taken to be reused. The tensors inside If, Loop and Scan bodies
// and inside functions come on top.
//
// Of measures a model, Explain says which tensors take the memory, Fit finds the largest batch or sequence under a cap,
// Training estimates a training step, and MACs counts the work.
package cost
