package ort

import (
	"runtime"
	"runtime/debug"

	"github.com/onnxcut/onnxcut/internal/exec/tensor"
	"github.com/onnxcut/onnxcut/internal/lists"
)

// server is the worker's side of the link.
type server struct {
	link     *link
	open     func(library string) (Engine, error)
	engine   Engine
	sessions map[int]*servedModel
	lastID   int
}

type servedModel struct {
	Model
	inputs map[string]*tensor.Tensor // those of the last run
}

// serve answers requests until the link breaks.
func serve(l *link, open func(library string) (Engine, error)) {
	runtime.LockOSThread() // malloc keeps a heap for each thread that calls it
	defer runtime.UnlockOSThread()
	s := &server{link: l, open: open, sessions: map[int]*servedModel{}}
	for {
		var r request
		if l.decoder.Decode(&r) != nil || s.answer(r) != nil {
			break
		}
	}
	for _, session := range s.sessions {
		session.Close()
	}
}

// answer fails only if the link does.
func (s *server) answer(r request) error {
	switch r.Kind {
	case openEngine:
		engine, err := s.open(r.Path)
		if err != nil {
			return s.refuse(err)
		}
		s.engine = engine
		return s.link.send(response{Version: engine.Version()}, nil)
	case loadModel:
		model, simplified, err := s.engine.Load(r.Path, r.Options)
		if err != nil {
			return s.refuse(err)
		}
		s.lastID++
		s.sessions[s.lastID] = &servedModel{Model: model, inputs: map[string]*tensor.Tensor{}}
		return s.link.send(response{Session: s.lastID, Simplified: simplified}, nil)
	case runModel:
		return s.run(s.sessions[r.Session], r)
	default:
		s.close(r.Session)
		return s.link.send(response{}, nil)
	}
}

func (s *server) refuse(err error) error { return s.link.send(response{Error: err.Error()}, nil) }

func (s *server) run(session *servedModel, r request) error {
	inputs := make([]Value, len(r.Inputs))
	for i, in := range r.Inputs {
		t := session.inputs[in.Name]
		if t == nil || !in.Header.describes(t) {
			t = in.Header.allocate()
			session.inputs[in.Name] = t
		}
		if !in.Unchanged {
			if err := s.link.fill(t); err != nil {
				return err
			}
		}
		inputs[i] = Value{Name: in.Name, Tensor: t}
	}
	var linkErr error
	err := session.Run(inputs, r.Outputs, func(outputs []*tensor.Tensor) {
		linkErr = s.link.send(response{Outputs: lists.Map(outputs, headerOf)}, outputs)
	})
	if err != nil {
		return s.refuse(err)
	}
	return linkErr
}

// largeInputs is the size from which it is worth a collection to hand a session's inputs back to the system.
const largeInputs = 1 << 20

func (s *server) close(id int) {
	session := s.sessions[id]
	if session == nil {
		return
	}
	session.Close()
	delete(s.sessions, id)
	held := 0
	for _, t := range session.inputs {
		held += len(t.Data)
	}
	clear(session.inputs)
	if held >= largeInputs {
		debug.FreeOSMemory() // ONNX Runtime cannot use what Go has freed
	}
}
