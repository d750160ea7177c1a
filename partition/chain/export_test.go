package chain

// For the tests that use package convert, which imports this one.
var UseONNXRuntime, Write, Layers = useONNXRuntime, write, layers
