// Package meter rewrites a WebAssembly module so that it can be stopped, and so
// that an instance of it can be put back to its first state. docs/sandbox.md gives
// the reasons.
//
// It checks structure and indices, and leaves type checking to the compiler.
package meter

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Header opens every core module.
const Header = "\x00asm\x01\x00\x00\x00"

// PageSize is the unit in which a memory grows.
const PageSize = 64 << 10

// MaxTableEntries bounds the sum of a module's tables, which live outside its memory.
const MaxTableEntries = 1 << 20

// These cost the compiler, or each instance, far more memory than they take in a file.
const (
	maxValues   = 1000 // parameters, or results, of one type
	maxTables   = 1000
	maxGlobals  = 100_000
	maxElements = MaxTableEntries // segments and their entries
)

// Signature is a function's type, as a byte for each value type.
type Signature struct{ Params, Results string }

// Import is a function that a module needs.
type Import struct {
	Module, Name string
	Signature
}

// Export is a function that a module offers.
type Export struct {
	Name string
	Signature
}

// Module is a parsed module. It refers to the bytes that it was parsed from.
type Module struct {
	Imports   []Import
	Exports   []Export
	MinMemory int64 // in bytes

	sections [sectionLimit][]byte
	names    []byte
	types    []Signature
	funcs    []Signature // imported ones first
	tables   []table
	globals  []global
	memories int
	elements int
}

type table struct {
	kind     byte
	min, max uint32
}

type global struct {
	mutable bool
	init    []byte // one instruction
}

// Parse reads a module's outline, without looking at its code or data.
func Parse(wasm []byte) (*Module, error) {
	m := new(Module)
	if err := m.split(wasm); err != nil {
		return nil, err
	}
	for id, parse := range []func(*reader){
		sectionType: m.parseType, sectionImport: m.parseImport, sectionFunction: m.parseFunction,
		sectionTable: m.parseTable, sectionMemory: m.parseMemory, sectionGlobal: m.parseGlobal,
		sectionExport: m.parseExport, sectionElement: m.parseElement,
	} {
		if parse == nil {
			continue
		}
		if err := m.each(id, parse); err != nil {
			return nil, err
		}
	}
	if code := (reader{data: m.sections[sectionCode]}); int(code.u32()) != len(m.funcs)-len(m.Imports) {
		return nil, errors.New("some of its functions have no code")
	}
	return m, nil
}

func (m *Module) split(wasm []byte) error {
	rest, ok := bytes.CutPrefix(wasm, []byte(Header))
	if !ok {
		return errors.New("it has no WebAssembly header")
	}
	r, allowed := reader{data: rest}, sectionOrder
	for r.more() {
		id, body := r.byte(), r.bytes()
		switch at := slices.Index(allowed, id); {
		case id == sectionCustom:
			if custom := (reader{data: body}); string(custom.bytes()) == "name" {
				m.names = body[custom.pos:]
			}
		case id >= sectionLimit:
			r.fail(unsupported("section", uint32(id)))
		case at < 0 || len(body) == 0:
			r.failf("section %d is empty, repeated or out of order", id)
		default:
			m.sections[id], allowed = body, allowed[at+1:]
		}
	}
	return r.err
}

// each calls parse for every item of a section.
func (m *Module) each(id int, parse func(*reader)) error {
	r := reader{data: m.sections[id]}
	if !r.more() {
		return nil
	}
	for n := r.count(); n > 0 && r.err == nil; n-- {
		parse(&r)
	}
	return r.finish()
}

func (m *Module) parseType(r *reader) {
	if form := r.byte(); form != typeFunc {
		r.fail(unsupported("type", uint32(form)))
	}
	m.types = append(m.types, Signature{r.valueTypes(), r.valueTypes()})
}

func (m *Module) parseImport(r *reader) {
	module, name := string(r.bytes()), string(r.bytes())
	if r.byte() != externFunc {
		r.failf("it imports %q from %q, and only functions can be imported; link it with a memory and tables of its own", name, module)
	}
	if m.parseFunction(r); r.err == nil {
		m.Imports = append(m.Imports, Import{module, name, m.funcs[len(m.funcs)-1]})
	}
}

func (m *Module) parseFunction(r *reader) {
	if i := r.index("type", len(m.types)); r.err == nil {
		m.funcs = append(m.funcs, m.types[i])
	}
}

// limits reads a minimum and a maximum, which is ceiling at most.
func (r *reader) limits(ceiling uint32) (low, high uint32) {
	flags := r.byte()
	if flags > 1 {
		r.fail(unsupported("kind of memory or table", uint32(flags)))
	}
	low, high = r.u32(), ceiling
	if flags == 1 {
		high = min(r.u32(), ceiling)
	}
	return low, high
}

func (m *Module) parseTable(r *reader) {
	t := table{kind: r.valueType()}
	t.min, t.max = r.limits(MaxTableEntries)
	m.tables = append(m.tables, t)
	r.atMost(maxTables, "tables", len(m.tables))
}

func (m *Module) parseMemory(r *reader) {
	pages, _ := r.limits(0)
	m.MinMemory = int64(pages) * PageSize
	if m.memories++; m.memories > 1 {
		r.failf("it has more than one memory")
	}
}

func (m *Module) parseGlobal(r *reader) {
	r.valueType()
	m.globals = append(m.globals, global{mutable: r.byte() != 0, init: m.constant(r)})
	r.atMost(maxGlobals, "globals", len(m.globals))
}

// constant reads a constant expression and returns its one instruction.
func (m *Module) constant(r *reader) []byte {
	start := r.pos
	switch op := r.byte(); {
	case op == opRefFunc:
		r.index("function", len(m.funcs))
	case op == opVector && r.u32() == vectorConst:
		r.take(16)
	case !r.literal(op):
		r.fail(unsupported("initial value", uint32(op)))
	}
	instruction := r.data[start:r.pos]
	if op := r.byte(); op != opEnd {
		r.fail(unsupported("initial value", uint32(op)))
	}
	return instruction
}

// literal skips the value of an instruction that pushes a number or a null, and
// reports whether op is one.
func (r *reader) literal(op byte) bool {
	switch op {
	case opI32Const:
		r.signed(5)
	case opI64Const:
		r.signed(10)
	case opF32Const:
		r.take(4)
	case opF64Const:
		r.take(8)
	case opRefNull:
		r.valueType()
	default:
		return false
	}
	return true
}

func (m *Module) parseExport(r *reader) {
	name := string(r.bytes())
	switch kind := r.byte(); kind {
	case externFunc:
		if i := r.index("function", len(m.funcs)); r.err == nil {
			m.Exports = append(m.Exports, Export{name, m.funcs[i]})
		}
	case externTable:
		r.index("table", len(m.tables))
	case externMemory:
		r.index("memory", m.memories)
	case externGlobal:
		r.index("global", len(m.globals))
	default:
		r.fail(unsupported("kind of export", uint32(kind)))
	}
	if name == ExportStart || name == ExportReset || name == ExportStop || name == ExportTableFull {
		r.fail(fmt.Errorf("the export name %q is reserved", name))
	}
}

func (m *Module) parseElement(r *reader) {
	const passive, explicit, expressions = 1, 2, 4
	flags := r.u32()
	if flags > passive|explicit|expressions {
		r.fail(unsupported("kind of element", flags))
	}
	if flags&passive == 0 {
		if flags&explicit != 0 {
			r.index("table", len(m.tables))
		}
		m.constant(r)
	}
	if flags&(passive|explicit) != 0 {
		if kind := r.byte(); kind != externFunc && !isValueType(kind) {
			r.fail(unsupported("kind of element", uint32(kind)))
		}
	}
	count := r.count()
	m.elements += 1 + int(count)
	r.atMost(maxElements, "table elements", m.elements)
	for ; count > 0 && r.err == nil; count-- {
		if flags&expressions != 0 {
			m.constant(r)
		} else {
			r.index("function", len(m.funcs))
		}
	}
}

var typeNames = map[byte]string{
	typeI32: "i32", typeI32 - 1: "i64", typeI32 - 2: "f32", typeI32 - 3: "f64",
	typeV128: "v128", typeFuncref: "funcref", typeExternref: "externref",
}

// String returns a form such as "(i32, i32) -> (i64)".
func (s Signature) String() string {
	list := func(types string) string {
		names := make([]string, len(types))
		for i := range names {
			names[i] = typeNames[types[i]]
		}
		return "(" + strings.Join(names, ", ") + ")"
	}
	return list(s.Params) + " -> " + list(s.Results)
}
