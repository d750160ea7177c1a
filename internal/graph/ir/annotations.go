package ir

import "github.com/onnxcut/onnxcut/internal/format/onnxpb"

// linkAnnotations finds the weights that quantisation annotations give as the scale or zero point of a value.
func (g *Graph) linkAnnotations(annotations []*onnxpb.Annotation) {
	for _, annotation := range annotations {
		v, found := g.byName[annotation.GetTensorName()]
		if !found {
			continue
		}
		for _, entry := range annotation.GetQuantParameterTensorNames() {
			parameter, found := g.byName[entry.GetValue()]
			if !found || g.Values[parameter].Origin != Weight {
				continue
			}
			if g.Annotated == nil {
				g.Annotated = map[ValueID][]ValueID{}
			}
			g.Annotated[v] = append(g.Annotated[v], parameter)
		}
	}
}
