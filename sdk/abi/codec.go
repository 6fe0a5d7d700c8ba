package abi

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"time"
)

// Message is a pointer to one of this package's wire types.
type Message interface {
	// fields passes each field to c in wire order, so that one description
	// serves for measuring, encoding and decoding.
	fields(c *codec)
}

// Encode returns m in its wire format.
func Encode(m Message) []byte {
	c := codec{mode: measuring}
	m.fields(&c)
	c = codec{mode: encoding, data: make([]byte, 0, c.size)}
	m.fields(&c)
	return c.data
}

// Decode fills the zero message m from data, which may be hostile: it allocates
// only in proportion to len(data). Strings in m are copies, but byte slices
// point into data, so a host must copy a request out of guest memory first if
// it keeps them.
func Decode(data []byte, m Message) error {
	c := codec{mode: decoding, data: data}
	m.fields(&c)
	if len(c.data) > 0 {
		c.reject("it has bytes after its last field")
	}
	return c.err
}

type mode int

const (
	measuring mode = iota
	encoding
	decoding
)

type codec struct {
	mode mode
	size int    // measured so far
	data []byte // encoded so far, or left to decode
	err  error
}

// reject keeps the first reason, and leaves nothing for later fields to decode.
func (c *codec) reject(reason string) {
	if c.err == nil {
		c.err = errors.New("malformed message: " + reason)
	}
	c.data = nil
}

func (c *codec) take(n uint32) []byte {
	if uint64(n) > uint64(len(c.data)) {
		c.reject("it ends in the middle of a field")
		return nil
	}
	field := c.data[:n:n]
	c.data = c.data[n:]
	return field
}

func u32[T ~uint32 | ~int](c *codec, v *T) {
	switch c.mode {
	case measuring:
		c.size += 4
	case encoding:
		c.data = binary.LittleEndian.AppendUint32(c.data, uint32(*v))
	case decoding:
		if b := c.take(4); b != nil {
			*v = T(binary.LittleEndian.Uint32(b))
		}
	}
}

func i64[T ~int64 | ~int](c *codec, v *T) {
	switch c.mode {
	case measuring:
		c.size += 8
	case encoding:
		c.data = binary.LittleEndian.AppendUint64(c.data, uint64(*v))
	case decoding:
		if b := c.take(8); b != nil {
			*v = T(binary.LittleEndian.Uint64(b))
		}
	}
}

func blob[T string | []byte](c *codec, v *T) {
	n := uint32(len(*v))
	u32(c, &n)
	switch {
	case c.mode == measuring:
		c.size += len(*v)
	case c.mode == encoding:
		c.data = append(c.data, *v...)
	case n > 0:
		*v = T(c.take(n))
	}
}

func f64(c *codec, v *float64) {
	bits := int64(math.Float64bits(*v))
	i64(c, &bits)
	if c.mode == decoding {
		*v = math.Float64frombits(uint64(bits))
	}
}

// instant is Unix milliseconds, with 0 for the zero time.
func instant(c *codec, v *time.Time) {
	var ms int64
	if !v.IsZero() {
		ms = v.UnixMilli()
	}
	i64(c, &ms)
	if c.mode == decoding && ms != 0 {
		*v = time.UnixMilli(ms).UTC()
	}
}

// list checks a decoded count against limit, and against how many items of
// minSize bytes could follow, before it allocates.
func list[T any](c *codec, v *[]T, minSize, limit int, item func(*codec, *T)) {
	n := uint32(len(*v))
	u32(c, &n)
	if c.mode == decoding && n > 0 {
		switch {
		case n > uint32(limit):
			c.reject("a list has " + strconv.FormatUint(uint64(n), 10) + " items, and the limit is " + strconv.Itoa(limit))
		case int(n) > len(c.data)/minSize:
			c.reject("a list has fewer items than its count")
		default:
			*v = make([]T, n)
		}
	}
	for i := 0; i < len(*v) && c.err == nil; i++ {
		item(c, &(*v)[i])
	}
}
