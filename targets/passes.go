package targets

import (
	"github.com/onnxcut/onnxcut/internal/graph/rewrite/respell"
	"github.com/onnxcut/onnxcut/internal/lists"
	"github.com/onnxcut/onnxcut/onnxio"
	"github.com/onnxcut/onnxcut/onnxio/passes"
)

// passesFor returns a tool's passes: the cleanup that every tool gains by, its own rewrites, and then those that bring a
// model within its limits.
func passesFor(l limits, rewrites ...onnxio.Pass) []onnxio.Pass {
	list := append(passes.Cleanup(), rewrites...)
	if l.opset > 0 {
		list = append(list, withoutPreview(passes.LowerOpset(l.opset)))
	}
	if l.ir > 0 {
		list = append(list, withoutPreview(passes.LowerIR(l.ir)))
	}
	return list
}

// withoutPreview keeps a pass out of the warning about what --adapt would do, where the limits have their own.
func withoutPreview(pass onnxio.Pass) onnxio.Pass {
	pass.Preview = nil
	return pass
}

// spareJoin has the host extend the caches, after the pass cache-join.
var spareJoin = refusal{respell.IsSpareJoin, "the chip would send back a whole cache for the sake of its new entries"}

// named looks up built-in passes.
func named(names ...string) []onnxio.Pass { return lists.Map(names, builtin) }

func builtin(name string) onnxio.Pass {
	pass, _ := passes.Lookup(name) // a misspelt name gives a pass that refuses to run
	return pass
}
