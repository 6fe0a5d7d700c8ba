package meter

import "encoding/binary"

const (
	sectionCustom = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
	sectionLimit
)

// sectionOrder is the order in which sections must appear.
var sectionOrder = []byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionGlobal,
	sectionExport, sectionStart, sectionElement, sectionDataCount, sectionCode, sectionData,
}

const (
	externFunc = iota
	externTable
	externMemory
	externGlobal
)

const (
	typeEmpty     = 0x40
	typeFunc      = 0x60
	typeExternref = 0x6f
	typeFuncref   = 0x70
	typeV128      = 0x7b
	typeI32       = 0x7f
)

const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opSelectTyped  = 0x1c
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableGet     = 0x25
	opTableSet     = 0x26
	opFirstAccess  = 0x28 // loads and stores
	opLastAccess   = 0x3e
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opFirstNumeric = 0x45 // none of these has an immediate
	opI32Eqz       = 0x45
	opI32Eq        = 0x46
	opI32LtS       = 0x48
	opI32GtU       = 0x4b
	opI32LeU       = 0x4d
	opI32Add       = 0x6a
	opI32Sub       = 0x6b
	opI32Or        = 0x72
	opI32Xor       = 0x73
	opI32ShrU      = 0x76
	opLastNumeric  = 0xc4
	opRefNull      = 0xd0
	opRefIsNull    = 0xd1
	opRefFunc      = 0xd2
	opMisc         = 0xfc
	opVector       = 0xfd
)

// The instructions behind opMisc. Those below miscMemoryInit are conversions.
const (
	miscMemoryInit = iota + 8
	miscDataDrop
	miscMemoryCopy
	miscMemoryFill
	miscTableInit
	miscElemDrop
	miscTableCopy
	miscTableGrow
	miscTableSize
	miscTableFill
)

const vectorConst = 12

// asm appends the binary format to itself.
type asm []byte

func (a asm) op(b ...byte) asm { return append(a, b...) }
func (a asm) u32(v uint32) asm { return binary.AppendUvarint(a, uint64(v)) }

func (a asm) signed(v int64) asm {
	for ; v < -0x40 || v >= 0x40; v >>= 7 {
		a = append(a, byte(v)|0x80)
	}
	return append(a, byte(v)&0x7f)
}

func (a asm) bytes(b []byte) asm     { return a.u32(uint32(len(b))).op(b...) }
func (a asm) name(s string) asm      { return append(a.u32(uint32(len(s))), s...) }
func (a asm) i32(v int32) asm        { return a.op(opI32Const).signed(int64(v)) }
func (a asm) get(local uint32) asm   { return a.op(opLocalGet).u32(local) }
func (a asm) set(local uint32) asm   { return a.op(opLocalSet).u32(local) }
func (a asm) tee(local uint32) asm   { return a.op(opLocalTee).u32(local) }
func (a asm) load(global uint32) asm { return a.op(opGlobalGet).u32(global) }
func (a asm) store(glob uint32) asm  { return a.op(opGlobalSet).u32(glob) }
func (a asm) call(fn uint32) asm     { return a.op(opCall).u32(fn) }

// vector is a section that holds a list, to which items can be added.
type vector struct {
	n     uint32
	items asm
}

// vectorOf copies a section that has been checked already.
func vectorOf(section []byte) vector {
	r := reader{data: section}
	n := r.u32()
	return vector{n, asm(nil).op(section[r.pos:]...)}
}

// add appends an item and returns its position.
func (v *vector) add(item []byte) uint32 {
	v.items = v.items.op(item...)
	v.n++
	return v.n - 1
}

func (v *vector) encode() []byte { return asm(nil).u32(v.n).op(v.items...) }
