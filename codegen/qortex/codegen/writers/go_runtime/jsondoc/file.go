// Package jsondoc reads JSON exactly and within limits, and finds its first fault under a schema.
// The package above it calls it, so a service need not.
package jsondoc

import (
	"io/fs"
	"runtime"
	"sync"
)

// File is a self-contained JSON Schema, as `qortex codegen` writes it. It is compiled when it is
// first used, and any number of goroutines may use it at once.
type File struct {
	read func() (parts, error)
	// Each goroutine needs a compiled copy to itself. turns holds their number to that of the cores.
	turns chan struct{}
	mutex sync.Mutex
	idle  []*compiled
}

// NewFile does not open the file yet.
func NewFile(files fs.FS, name string) *File {
	read := sync.OnceValues(func() (parts, error) {
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		return split(content)
	})
	return &File{read: read, turns: make(chan struct{}, runtime.GOMAXPROCS(0))}
}

// Schema is a place in a file.
type Schema struct {
	file    *File
	pointer string
}

// At takes a JSON Pointer as a URL spells it.
func (f *File) At(pointer string) Schema { return Schema{f, pointer} }

// Parse gives the valid document in some JSON. A number is a float64, except that an integer beyond
// 2^53 - 1 is a json.Number.
func (s Schema) Parse(content []byte) (any, error) {
	value, err := Decode(content, ReadJSON, new(Progress))
	if err != nil {
		return nil, err
	}
	return value, WithLine(s.Check(value), content, ReadJSON)
}

// Check gives a [*Problem] for the first fault of a decoded value, if it has one.
func (s Schema) Check(value any) error {
	var problem *Problem
	if err := s.Use(func(node *Node) { problem = firstProblem(node, value, nil) }); problem == nil {
		return err
	}
	return problem
}

// Accepts reports whether a decoded value conforms. It is quicker than Check on one that does not.
func (s Schema) Accepts(value any) (accepts bool) {
	return s.Use(func(node *Node) { accepts = conforms(node, value) }) == nil && accepts
}

// Use lends the compiled schema to a function, which must not use the file in another way.
func (s Schema) Use(use func(*Node)) error {
	s.file.turns <- struct{}{}
	defer func() { <-s.file.turns }()
	borrowed, err := s.file.borrow()
	if err != nil {
		return err
	}
	defer s.file.giveBack(borrowed)
	node, err := borrowed.at(s.pointer)
	if err == nil {
		use(node)
	}
	return err
}

func (f *File) borrow() (*compiled, error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if last := len(f.idle) - 1; last >= 0 {
		borrowed := f.idle[last]
		f.idle = f.idle[:last]
		return borrowed, nil
	}
	all, err := f.read()
	return newCompiled(all), err
}

func (f *File) giveBack(borrowed *compiled) {
	borrowed.forget()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.idle = append(f.idle, borrowed)
}
