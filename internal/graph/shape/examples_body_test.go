package shape

const (
	// The branches of an If on x.
	doubled   = "=( -> d = Concat x x axis=0; return d ) "
	negated   = "=( -> n = Neg x; return n ) "
	rectified = "=( -> r = Relu x; return r ) "
	invalid   = "=( -> s = Reshape x {7}; return s ) "

	// The bodies of a Loop that carries v and stacks e.
	steadyBody  = "body=( i:i64[] c:bool[] v:f32[2] -> k = Identity c; w = Neg v; e = Relu v; return k w e )"
	growingBody = "body=( i:i64[] c:bool[] v:f32[?] -> k = Identity c; w = Concat v v axis=0; e = ReduceSum v; return k w e )"
)

var controlExamples = []example{
	{"x = f32[2]; If bool[]{1} then_branch" + doubled + "else_branch" + negated, "f32[4]"},
	{"x = f32[2]; If bool[]{0} then_branch" + invalid + "else_branch" + negated, "f32[2]"},
	{"x = f32[2]; If bool[] then_branch" + rectified + "else_branch" + negated, "f32[2]"},
	{"x = f32[2]; If bool[] then_branch" + doubled + "else_branch" + negated, "f32?data"},
	{"x = f32[2]; If bool[] then_branch" + doubled + "else_branch" + invalid, "f32[4]"},
	{"x = f32[2]; If bool[] then_branch" + invalid + "else_branch" + doubled, "f32[4]"},
	{"x = f32[2]; If bool[]{1} then_branch" + invalid + "else_branch" + negated, "error: inside If node"},
	{"x = f32[2]; If bool[] then_branch" + invalid + "else_branch" + invalid, "error: cannot reshape"},
	{"x = {3}; If bool[]{1} then_branch" + negated + "else_branch" + doubled, "i64[1]{-3}"},
	{"x = i32{3}; If bool[] then_branch" + negated + "else_branch" + rectified, "i32[1]"},
	{"x = f32[2]; If bool[] then_branch" + negated, "error: else_branch is missing"},
	{"x = f32[2]; If bool[] then_branch=( -> y = If bool[]{1} then_branch" + doubled + "else_branch" + negated + "; return y ) " +
		"else_branch" + doubled, "f32[4]"},
	{"x = f32[2]; o = If bool[] then_branch=( -> a = Optional; return a ) else_branch=( -> b = Optional x; return b ); " +
		"OptionalHasElement o", "bool[]"},

	{"Loop 3 bool[]{1} f32[2] " + steadyBody, "f32[2] f32[3,2]"},
	{"Loop 3 _ f32[2] " + steadyBody, "f32[2] f32[3,2]"},
	{"Loop 0 _ f32[2] " + steadyBody, "f32[2] f32[0,2]"},
	{"Loop i64[] bool[]{0} f32[2] " + steadyBody, "f32[2] f32[0,2]"},
	{"Loop i64[] _ f32[2] " + steadyBody, "f32[2] f32?data"},
	{"Loop 3 bool[] f32[2] " + steadyBody, "f32[2] f32?data"},
	{"Loop _ bool[]{1} f32[2] " + steadyBody, "f32[2] f32?data"},
	{"Loop 3 _ f32[2] " + growingBody, "f32[16] f32[3,1]"},
	{"Loop i64[] _ f32[2] " + growingBody, "f32?data f32?data"},
	{"Loop 99 _ f32[2] " + growingBody, "error: a size overflows"},
	{"Loop _ bool[]{1} 0 body=( i:i64[] c:bool[] n:i64[] -> m = Add n 2; k = Less m 5; e = Identity i; return k m e )", "i64[]{6} i64[3]"},
	{"Loop 9 bool[]{1} f32[] body=( i c v -> w = Neg v; k = Less w v; return k w w )", "f32[] f32?data"},
	{"Loop 3 _ body=( i c -> e = Range 0 i 1; return c e )", "i64?data"},
	{"s = SequenceEmpty; x = f32[2]; t = Loop 3 _ s body=( i:i64[] c:bool[] v -> k = Identity c; w = SequenceInsert v x; return k w ); " +
		"ConcatFromSequence t axis=0", "f32[6]"},
	{"Loop 3 _ " + steadyBody, "error: does not match"},

	{"Scan f32[2] f32[5,2] num_scan_inputs=1 body=( s x -> t = Add s x; y = Concat t t axis=0; return t y )", "f32[2] f32[5,4]"},
	{"Scan f32[2,5] num_scan_inputs=1 scan_input_axes=[-1] scan_output_axes=[1] body=( x -> y = Neg x; return y )", "f32[2,5]"},
	{"opset 8; Scan _ f32[3,2] f32[3,5,2] num_scan_inputs=1 body=( s x -> t = Add s x; y = Neg t; return t y )", "f32[3,2] f32[3,5,2]"},
	{"x = Unique i64[2]; Scan x num_scan_inputs=1 body=( e -> y = Neg e; return y )", "i64?data"},
	{"Scan f32[2] num_scan_inputs=3 body=( x -> return x )", "error: does not match"},
}

const joinFunction = "function Join along=0 ( a b -> c = Concat a b axis=@along; return c ); "

var functionExamples = []example{
	{joinFunction + "local.Join f32[2,3] f32[2,3]", "f32[4,3]"},
	{joinFunction + "local.Join f32[2,3] f32[2,3] along=1", "f32[2,6]"},
	{joinFunction + "local.Join {1} {2}", "i64[2]{1,2}"},
	{joinFunction + "function Twice k ( a -> b = local.Join a a along=@k; return b ); local.Twice f32[2,3] k=1", "f32[2,6]"},
	{joinFunction + "function Twice k ( a -> b = local.Join a a along=@k; return b ); local.Twice f32[2,3]", "f32[4,3]"},
	{joinFunction + "local.Join f32[2,3] f32[2,4]", "error: inside Join node"},
	{joinFunction + "local.Join {1} {2} {3}", "error: more operands or results than its function"},
	{"function Drop ( a axes -> b = Squeeze a axes; return b ); local.Drop f32[1,2,1]", "f32[2]"},
	{"function Make k ( -> b = Constant value_int=@k; return b ); local.Make k=4", "i64[]{4}"},
	{"function Pick k ( x c -> y = If c then_branch=( -> a = Flatten x axis=@k; return a ) else_branch" + negated + "; return y ); " +
		"local.Pick f32[2,3] bool[]{1} k=0", "f32[1,6]"},
}

var declaredExamples = []example{
	{"vendor.Op f32[2]", "untyped?operator"},
	{"y = vendor.Op f32[2]; Cast y to=i32", "i32?operator"},
	{"declare y f16[3,4]; y = vendor.Op f32[2]; Transpose y", "f16[4,3]"},
	{"declare y f16[3,?]; y = vendor.Op f32[2]; Transpose y", "f16?operator"},
	{"declare z f32[5]; y = vendor.Op f32[2]; z = Relu y", "f32[5]"},
	{"declare x f32[n]; declare y f32[2*n+1]; x = Relu f32[3]; y = vendor.Op x", "f32[7]"},
	{"declare w f32[n]; declare x f32[n]; declare y f32[n]; w = Relu f32[2]; x = Relu f32[3]; y = vendor.Op x", "f32?operator"},
	{"declare y f32[9]; y = Relu f32[2]; Neg y", "f32[2]"},
	{"declare y i64[2]; y = Unique i64[2]", "i64?data"},
	{"declare y i64[1,2]; x = vendor.Op f32[2]; y = NonZero x", "i64?data"},
	{"declare y f32[2]; x = Unique f32[2]; y = vendor.Op x", "f32?data"},
	{"declare y f32[2]; l = Log f32{9}; n = Cast l to=i64; y = ConstantOfShape n", "f32[2]"},
	{"function F ( a -> declare b f32[6]; b = vendor.Op a; c = Neg b; return c ); local.F f32[2]", "f32[6]"},
	{"Relu f32[2]", "f32[2] f32?operator"},
}
