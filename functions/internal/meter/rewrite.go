package meter

import (
	"errors"
	"fmt"
	"unicode/utf8"
)

// What a rewritten module exports, beside its own exports.
const (
	// ExportStop is an i32 global. Soon after it is set, the running code traps.
	ExportStop = "runner:stop"
	// ExportStart is the function that the start section named, if there was one.
	// The host calls it, so that instantiating runs no code.
	ExportStart = "runner:start"
	// ExportReset is a function that gives every global its first value.
	ExportReset = "runner:reset"
	// ExportTableFull is an i32 global, in modules that grow a table. It is set once
	// that has failed.
	ExportTableFull = "runner:table-full"
)

// HelperPrefix opens the name that each appended function has in a stack trace.
const HelperPrefix = "runner:"

// Segment is a part of a memory's first contents.
type Segment struct {
	Offset uint32
	Data   []byte
}

// Metered is a rewritten module.
type Metered struct {
	Wasm []byte
	// Data was taken out of the module: the host must put it in memory, in order.
	Data []Segment
	// Restorable says that memory and globals are all the state that the code can
	// change: it writes to no table and drops no segment.
	Restorable bool
}

// rewriter holds the sections that grow, and the indices of what was appended.
type rewriter struct {
	*Module
	typeList, funcList, globalList, exportList, codeList, nameList vector

	appendedTypes map[Signature]uint32
	funcRefs      map[uint32]uint32 // function to the global that holds its reference

	fuel, stop, tableFull             uint32 // globals
	yield, charge, fillLong, copyLong uint32 // functions

	allLocals  uint64
	restorable bool
	scratch    asm
}

// Rewrite meters the module. Whatever it adds goes after the module's own types,
// functions, globals and locals, so no index moves.
func (m *Module) Rewrite() (*Metered, error) {
	w := &rewriter{
		Module:        m,
		typeList:      vectorOf(m.sections[sectionType]),
		funcList:      vectorOf(m.sections[sectionFunction]),
		globalList:    vectorOf(m.sections[sectionGlobal]),
		exportList:    vectorOf(m.sections[sectionExport]),
		nameList:      m.functionNames(),
		appendedTypes: map[Signature]uint32{},
		funcRefs:      map[uint32]uint32{},
		restorable:    true,
	}
	w.codeList.items = make(asm, 0, len(m.sections[sectionCode])*5/4)
	helpers := w.declareHelpers()
	codeErr := m.each(sectionCode, w.meterFunction)
	for _, body := range helpers {
		w.codeList.add(asm(nil).bytes(body))
	}
	data, remaining, dataErr := m.extractData()
	tables, tableErr := m.boundTables()
	if err := errors.Join(codeErr, dataErr, tableErr, w.exportStart()); err != nil {
		return nil, err
	}

	sections := m.sections
	sections[sectionType] = w.typeList.encode()
	sections[sectionFunction] = w.funcList.encode()
	sections[sectionTable] = tables
	sections[sectionGlobal] = w.globalList.encode()
	sections[sectionExport] = w.exportList.encode()
	sections[sectionStart] = nil
	sections[sectionCode] = w.codeList.encode()
	sections[sectionData] = remaining
	if m.memories == 0 {
		sections[sectionMemory] = []byte{1, 1, 0, 0} // (memory 0 0), for yield to grow
	}
	out := asm(Header)
	for _, id := range sectionOrder {
		if sections[id] != nil {
			out = out.op(id).bytes(sections[id])
		}
	}
	// Other custom sections go: debug information describes offsets that have moved.
	names := asm(nil).name("name").op(subsectionFunctionNames).bytes(w.nameList.encode())
	return &Metered{Wasm: out.op(sectionCustom).bytes(names), Data: data, Restorable: w.restorable}, nil
}

func (w *rewriter) typeIndex(sig Signature) uint32 {
	i, ok := w.appendedTypes[sig]
	if !ok {
		i = w.typeList.add(asm{typeFunc}.name(sig.Params).name(sig.Results))
		w.appendedTypes[sig] = i
	}
	return i
}

func (w *rewriter) addGlobal(first int32) uint32 {
	return w.globalList.add(asm{typeI32, 1}.i32(first).op(opEnd))
}

func (w *rewriter) export(name string, kind byte, index uint32) {
	w.exportList.add(asm(nil).name(name).op(kind).u32(index))
}

func (w *rewriter) exportStart() error {
	r := reader{data: w.sections[sectionStart]}
	if !r.more() {
		return nil
	}
	start := r.index("function", len(w.funcs))
	if r.err == nil && w.funcs[start] != (Signature{}) {
		r.failf("its start function takes or returns values")
	}
	w.export(ExportStart, externFunc, start)
	return r.finish()
}

// boundTables shares the room under MaxTableEntries between the tables.
func (m *Module) boundTables() ([]byte, error) {
	room := int64(MaxTableEntries)
	for _, t := range m.tables {
		room -= int64(t.min)
	}
	if room < 0 {
		return nil, fmt.Errorf("its tables start over the limit of %d entries", MaxTableEntries)
	}
	var tables vector
	for _, t := range m.tables {
		share := uint32(room / int64(len(m.tables)))
		tables.add(asm{t.kind, 1}.u32(t.min).u32(min(t.max, t.min+share)))
	}
	return tables.encode(), nil
}

// extractData takes out the active data segments. If the code can refer to
// segments, each leaves an empty one in its place, as instantiation would.
func (m *Module) extractData() (active []Segment, section []byte, err error) {
	const implicit, passive, explicit = 0, 1, 2
	var kept vector
	err = m.each(sectionData, func(r *reader) {
		switch flags := r.u32(); flags {
		case passive:
			kept.add(asm{passive}.bytes(r.bytes()))
			return
		case explicit:
			r.index("memory", m.memories)
		case implicit:
		default:
			r.fail(unsupported("kind of data", flags))
		}
		at := reader{data: m.constant(r)}
		constant := at.byte() == opI32Const
		s := Segment{uint32(at.signed(5)), r.bytes()}
		if !constant || int64(s.Offset)+int64(len(s.Data)) > m.MinMemory {
			r.failf("some of its data lies outside its memory")
		}
		active = append(active, s)
		kept.add(asm{passive, 0})
	})
	if m.sections[sectionDataCount] != nil {
		section = kept.encode()
	}
	return active, section, err
}

const subsectionFunctionNames = 1

// functionNames keeps what stack traces need from the name section. A damaged one
// loses its names and is no error.
func (m *Module) functionNames() (names vector) {
	for r := (reader{data: m.names}); r.more(); {
		id, list := r.byte(), reader{data: r.bytes()}
		if id != subsectionFunctionNames {
			continue
		}
		for range list.count() {
			fn, name := list.index("function", len(m.funcs)), list.bytes()
			if list.err == nil && utf8.Valid(name) {
				names.add(asm(nil).u32(fn).bytes(name))
			}
		}
		break
	}
	return names
}
