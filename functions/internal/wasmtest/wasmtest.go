// Package wasmtest assembles small modules for tests, with no tool but Go.
package wasmtest

import (
	"encoding/binary"
	"strconv"
	"strings"
)

// Module describes a module. Functions are numbered from the first import.
type Module struct {
	Imports []Import
	Funcs   []Func
	Memory  []uint32 // minimum and optional maximum pages; nil for no memory
	Table   []uint32 // the same, for a table of functions
	Elems   []uint32 // the functions that the table starts with
	Globals []Global // all mutable
	Data    []Data
	Start   *uint32
}

// Import is an imported function. Type is like "ii:I": parameters, then results,
// with i for i32 and I for i64.
type Import struct{ Module, Name, Type string }

// Func is a function, exported if it has a Name. Its type has the same index as
// it does. Code is in the flat text format, with numbers for names; it has four
// i32 locals after its parameters, and loads and stores take only an offset.
type Func struct{ Name, Type, Code string }

// Global is a global with a one-letter type, and the code of its first value.
type Global struct{ Type, Init string }

// Data is a data segment. A negative Offset makes it passive.
type Data struct {
	Offset int
	Bytes  string
}

var valueTypes = strings.NewReplacer("i", "\x7f", "I", "\x7e", "v", "\x7b")

func u32(v int) string         { return string(binary.AppendUvarint(nil, uint64(v))) }
func sized(body string) string { return u32(len(body)) + body }

func vector(items ...string) string { return u32(len(items)) + strings.Join(items, "") }

func limits(l []uint32) string {
	s := u32(len(l) - 1)
	for _, v := range l {
		s += u32(int(v))
	}
	return s
}

// Bytes assembles the module. It panics on a mistake in it.
func (m Module) Bytes() []byte {
	const typ, imp, fun, table, memory, global, export, start, elem, code, data, dataCount = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12
	var items [dataCount + 1][]string
	add := func(id int, item string) { items[id] = append(items[id], item) }
	addType := func(text string) string {
		params, results, _ := strings.Cut(valueTypes.Replace(text), ":")
		add(typ, "\x60"+sized(params)+sized(results))
		return u32(len(items[typ]) - 1)
	}
	for _, i := range m.Imports {
		add(imp, sized(i.Module)+sized(i.Name)+"\x00"+addType(i.Type))
	}
	for _, f := range m.Funcs {
		index := addType(f.Type)
		add(fun, index)
		add(code, sized("\x01\x04\x7f"+assemble(f.Code)))
		if f.Name != "" {
			add(export, sized(f.Name)+"\x00"+index)
		}
	}
	if m.Memory != nil {
		add(memory, limits(m.Memory))
	}
	if m.Table != nil {
		add(table, "\x70"+limits(m.Table))
		var funcs []string
		for _, f := range m.Elems {
			funcs = append(funcs, u32(int(f)))
		}
		add(elem, "\x00"+assemble("i32.const 0")+vector(funcs...))
	}
	for i, g := range m.Globals {
		add(global, valueTypes.Replace(g.Type)+"\x01"+assemble(g.Init))
		add(export, sized("g"+strconv.Itoa(i))+"\x03"+u32(i))
	}
	var bare [dataCount + 1]string // sections that hold one number
	for _, d := range m.Data {
		if d.Offset < 0 {
			add(data, "\x01"+sized(d.Bytes))
			bare[dataCount] = u32(len(m.Data))
		} else {
			add(data, "\x00"+assemble("i32.const "+strconv.Itoa(d.Offset))+sized(d.Bytes))
		}
	}
	if m.Start != nil {
		bare[start] = u32(int(*m.Start))
	}
	out := "\x00asm\x01\x00\x00\x00"
	for _, id := range []int{typ, imp, fun, table, memory, global, export, start, elem, dataCount, code, data} {
		if items[id] != nil {
			out += u32(id) + sized(vector(items[id]...))
		} else if bare[id] != "" {
			out += u32(id) + sized(bare[id])
		}
	}
	return []byte(out)
}

// opcodes has what comes before each instruction's operands. Other instructions
// can be written as bytes, such as 0xfd 0x0c.
var opcodes = map[string]string{
	"unreachable": "\x00", "nop": "\x01", "block": "\x02\x40", "loop": "\x03\x40", "if": "\x04\x40", "else": "\x05", "end": "\x0b",
	"br": "\x0c", "br_if": "\x0d", "br_table": "\x0e", "return": "\x0f", "call": "\x10", "call_indirect": "\x11", "drop": "\x1a",
	"local.get": "\x20", "local.set": "\x21", "local.tee": "\x22", "global.get": "\x23", "global.set": "\x24",
	"table.get": "\x25\x00", "table.set": "\x26\x00", "table.grow": "\xfc\x0f\x00", "table.size": "\xfc\x10\x00", "table.fill": "\xfc\x11\x00",
	"i32.load": "\x28\x00", "i64.load": "\x29\x00", "i32.store": "\x36\x00", "i64.store": "\x37\x00",
	"memory.size": "\x3f\x00", "memory.grow": "\x40\x00", "memory.copy": "\xfc\x0a\x00\x00", "memory.fill": "\xfc\x0b\x00",
	"memory.init": "\xfc\x08", "data.drop": "\xfc\x09", "i32.const": "\x41", "i64.const": "\x42",
	"i32.eqz": "\x45", "i32.eq": "\x46", "i32.ne": "\x47", "i32.lt_u": "\x49", "i32.add": "\x6a", "i32.sub": "\x6b", "i32.mul": "\x6c",
	"i32.div_u": "\x6e", "i32.rem_u": "\x70", "i32.and": "\x71", "i32.or": "\x72", "i32.xor": "\x73", "i32.shl": "\x74", "i32.rotl": "\x77",
	"ref.null": "\xd0\x70", "ref.is_null": "\xd1", "ref.func": "\xd2",
	"v128.store": "\xfd\x0b\x00", "v128.const": "\xfd\x0c", "i32x4.splat": "\xfd\x11", "i32x4.extract_lane": "\xfd\x1b", "i32x4.add": "\xfd\xae\x01",
}

// assemble encodes code, and ends it.
func assemble(code string) string {
	var out []byte
	signed := false
	for word := range strings.FieldsSeq(code + " end") {
		if opcode, ok := opcodes[word]; ok {
			out, signed = append(out, opcode...), word == "i32.const" || word == "i64.const"
			continue
		}
		v, err := strconv.ParseInt(word, 0, 64)
		switch {
		case err != nil:
			panic(err)
		case strings.HasPrefix(word, "0x"):
			out = append(out, byte(v))
		case signed:
			for ; v>>6 != 0 && v>>6 != -1; v >>= 7 {
				out = append(out, byte(v)|0x80)
			}
			out = append(out, byte(v)&0x7f)
		default:
			out = append(out, u32(int(v))...)
		}
	}
	return string(out)
}
