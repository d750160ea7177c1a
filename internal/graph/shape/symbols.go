package shape

import (
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/onnxcut/onnxcut/internal/format/onnxpb"
	"github.com/onnxcut/onnxcut/internal/graph/ir"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// symbols gives symbolic dimensions their sizes.
type symbols struct {
	bound  map[string]int64 // by the user
	seen   map[string]int64 // where the file names a dimension that was inferred; negative if those disagree
	parsed map[string]ast.Expr
}

func newSymbols(dims map[string]int64) *symbols {
	s := &symbols{bound: map[string]int64{}, seen: map[string]int64{}, parsed: map[string]ast.Expr{}}
	maps.Copy(s.bound, dims)
	return s
}

// isPlaceholder reports whether exporters use a name for any open dimension, so that it does not tie two together.
func isPlaceholder(name string) bool {
	return slices.Contains([]string{"", "?", "*", "-1", "None"}, name)
}

func isFixed(d *onnxpb.Dimension) bool { return d != nil && d.DimValue != nil && d.GetDimValue() >= 0 }

func (s *symbols) note(name string, size int64) {
	if earlier, found := s.seen[name]; found && earlier != size {
		s.seen[name] = -1
	} else if !found && !isPlaceholder(name) {
		s.seen[name] = size
	}
}

func (s *symbols) lookup(name string) (int64, bool) {
	if size, ok := s.bound[name]; ok {
		return size, true
	}
	size, ok := s.seen[name]
	return size, ok && size >= 0
}

// size is the size of a declared dimension, if it has one.
func (s *symbols) size(d *onnxpb.Dimension) (int64, bool) {
	if isFixed(d) {
		return d.GetDimValue(), true
	}
	name := d.GetDimParam()
	if size, ok := s.lookup(name); ok {
		return size, true
	}
	if _, ok := s.parsed[name]; !ok {
		s.parsed[name] = parseExpression(name)
	}
	size := s.evaluate(s.parsed[name])
	if size == nil || !size.IsInt() || !size.Num().IsInt64() || size.Sign() < 0 {
		return 0, false
	}
	return size.Num().Int64(), true
}

// shape is a declared shape, if all its dimensions have sizes.
func (s *symbols) shape(declared *onnxpb.Shape) (dims []int64, ok bool) {
	dims, ok = make([]int64, min(len(declared.GetDim()), ir.MaxRank+1)), declared != nil // one too many is refused later
	for i := 0; ok && i < len(dims); i++ {
		dims[i], ok = s.size(declared.GetDim()[i])
	}
	return dims, ok
}

// floorDivision stands in for Python's //, which starts a comment in Go. It has the same precedence.
const floorDivision = token.AND_NOT

// parseExpression reads arithmetic as SymPy prints it, or returns nil.
func parseExpression(name string) ast.Expr {
	const longest = 256
	if len(name) > longest {
		return nil
	}
	expression, err := parser.ParseExpr(strings.ReplaceAll(name, "//", floorDivision.String()))
	if err != nil {
		return nil
	}
	return expression
}

// variables lists the symbols in a name that is an expression.
func variables(name string) (names []string) {
	var visit func(ast.Expr)
	visit = func(e ast.Expr) {
		switch e := e.(type) {
		case *ast.Ident:
			names = append(names, e.Name)
		case *ast.ParenExpr:
			visit(e.X)
		case *ast.UnaryExpr:
			visit(e.X)
		case *ast.BinaryExpr:
			visit(e.X)
			visit(e.Y)
		case *ast.CallExpr:
			for _, argument := range e.Args {
				visit(argument)
			}
		}
	}
	if !token.IsIdentifier(name) {
		visit(parseExpression(name))
	}
	return names
}

// evaluate returns nil if a symbol is unbound or the expression is not understood.
func (s *symbols) evaluate(e ast.Expr) *big.Rat {
	switch e := e.(type) {
	case *ast.Ident:
		if size, ok := s.lookup(e.Name); ok {
			return big.NewRat(size, 1)
		}
	case *ast.BasicLit:
		if n, ok := new(big.Int).SetString(e.Value, 10); ok {
			return new(big.Rat).SetInt(n)
		}
	case *ast.ParenExpr:
		return s.evaluate(e.X)
	case *ast.UnaryExpr:
		if e.Op == token.SUB {
			return combine(e.Op, new(big.Rat), s.evaluate(e.X))
		}
	case *ast.BinaryExpr:
		return combine(e.Op, s.evaluate(e.X), s.evaluate(e.Y))
	case *ast.CallExpr:
		return s.evaluateCall(e)
	}
	return nil
}

func (s *symbols) evaluateCall(e *ast.CallExpr) *big.Rat {
	arguments := lists.Map(e.Args, s.evaluate)
	function, named := e.Fun.(*ast.Ident)
	if !named || len(arguments) == 0 || slices.Contains(arguments, nil) {
		return nil
	}
	switch x := arguments[0]; strings.ToLower(function.Name) {
	case "floor":
		return floor(x)
	case "ceiling", "ceil":
		return x.Neg(floor(x.Neg(x)))
	case "min":
		return slices.MinFunc(arguments, (*big.Rat).Cmp)
	case "max":
		return slices.MaxFunc(arguments, (*big.Rat).Cmp)
	}
	return nil
}

func combine(operator token.Token, x, y *big.Rat) *big.Rat {
	switch {
	case x == nil || y == nil:
	case operator == token.ADD:
		return x.Add(x, y)
	case operator == token.SUB:
		return x.Sub(x, y)
	case operator == token.MUL:
		return x.Mul(x, y)
	case y.Sign() == 0:
	case operator == token.QUO:
		return x.Quo(x, y)
	case operator == floorDivision:
		return floor(x.Quo(x, y))
	case operator == token.REM:
		return x.Sub(x, y.Mul(y, floor(new(big.Rat).Quo(x, y))))
	}
	return nil
}

func floor(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }
