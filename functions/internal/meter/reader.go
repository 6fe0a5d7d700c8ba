package meter

import (
	"encoding/binary"
	"errors"
	"fmt"
)

var errTruncated = errors.New("it ends too early")

// reader decodes the binary format. Its first error sticks and uses up the input,
// so callers check once, at the end, and their loops always finish.
type reader struct {
	data []byte
	pos  int
	err  error
}

func (r *reader) more() bool { return r.pos < len(r.data) }

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.pos = len(r.data)
}

func (r *reader) failf(format string, args ...any) { r.fail(fmt.Errorf(format, args...)) }

// finish reports the first error, or bytes that were left over.
func (r *reader) finish() error {
	if r.more() {
		r.failf("%d bytes are left over", len(r.data)-r.pos)
	}
	return r.err
}

func (r *reader) byte() byte {
	if !r.more() {
		r.fail(errTruncated)
		return 0
	}
	r.pos++
	return r.data[r.pos-1]
}

func (r *reader) take(n uint32) []byte {
	if uint64(n) > uint64(len(r.data)-r.pos) {
		r.fail(errTruncated)
		return nil
	}
	r.pos += int(n)
	return r.data[r.pos-int(n) : r.pos : r.pos]
}

func (r *reader) u32() uint32 {
	v, n := binary.Uvarint(r.data[r.pos:])
	switch {
	case n == 0:
		r.fail(errTruncated)
	case n < 0 || n > binary.MaxVarintLen32 || v>>32 != 0:
		r.failf("a number is too large")
	default:
		r.pos += n
		return uint32(v)
	}
	return 0
}

// signed reads a signed LEB128 number of at most size bytes.
func (r *reader) signed(size int) int64 {
	var v int64
	for shift := 0; shift < 7*size; {
		b := r.byte()
		v |= int64(b&0x7f) << shift
		shift += 7
		if b < 0x80 {
			if b&0x40 != 0 {
				v |= -1 << shift
			}
			return v
		}
	}
	r.failf("a number is too large")
	return 0
}

// count reads the length of a vector. Every item takes a byte at least, so a small
// file cannot make this package, or the compiler after it, allocate much.
func (r *reader) count() uint32 {
	n := r.u32()
	if uint64(n) > uint64(len(r.data)-r.pos) {
		r.fail(errTruncated)
		return 0
	}
	return n
}

func (r *reader) atMost(limit int, what string, n int) {
	if n > limit {
		r.failf("it is over the limit of %d %s", limit, what)
	}
}

func (r *reader) bytes() []byte { return r.take(r.u32()) }

// index reads an index and refuses one at or past limit. That is what keeps a
// module from naming anything that the rewrite appends to it.
func (r *reader) index(what string, limit int) uint32 {
	i := r.u32()
	if uint64(i) >= uint64(limit) {
		r.failf("%s %d does not exist", what, i)
		return 0
	}
	return i
}

func (r *reader) valueType() byte {
	t := r.byte()
	if !isValueType(t) {
		r.fail(unsupported("value type", uint32(t)))
	}
	return t
}

func (r *reader) valueTypes() string {
	n := r.count()
	r.atMost(maxValues, "values in one type", int(n))
	types := make([]byte, n)
	for i := range types {
		types[i] = r.valueType()
	}
	return string(types)
}

func isValueType(t byte) bool {
	return t >= typeV128 && t <= typeI32 || t == typeFuncref || t == typeExternref
}

func unsupported(what string, code uint32) error {
	return fmt.Errorf("%s 0x%02x is not part of WebAssembly 2.0; build without threads, exceptions, tail calls, GC, relaxed SIMD and 64-bit memory", what, code)
}
