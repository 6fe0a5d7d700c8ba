package linear

import (
	"encoding/binary"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// pagemap stays open for the life of the process. It is -1 if it cannot be read.
var pagemap = sync.OnceValue(func() int {
	fd, err := unix.Open("/proc/self/pagemap", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1
	}
	return fd
})

// pagemapWorks tries the page map on a known write before anything relies on it.
// Some emulated kernels have the file and report nothing in it.
var pagemapWorks = sync.OnceValue(func() bool {
	probe, err := unix.Mmap(-1, 0, 2*pageSize, readWrite, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return false
	}
	defer unix.Munmap(probe) //nolint:errcheck // It cannot fail on a whole mapping.
	probe[pageSize] = 1
	var pages pageStates
	return pages.read(probe) && pages.private(1)
})

// pageStates holds the kernel's entry for each page of a range.
type pageStates []byte

const entrySize = 8

func (p *pageStates) read(memory []byte) bool {
	size := len(memory) / pageSize * entrySize
	*p = slices.Grow((*p)[:0], size)[:size]
	address := uintptr(unsafe.Pointer(unsafe.SliceData(memory)))
	n, err := unix.Pread(pagemap(), *p, int64(address/uintptr(pageSize))*entrySize)
	return err == nil && n == size
}

// private reports whether a page may have been written: it is in swap, or it is in
// memory and no longer the file's.
func (p pageStates) private(page int) bool {
	const present, swapped, file = 1 << 63, 1 << 62, 1 << 61
	entry := binary.NativeEndian.Uint64(p[page*entrySize:])
	return entry&swapped != 0 || entry&(present|file) == present
}

func (p pageStates) countPrivate() (n int) {
	for page := range len(p) / entrySize {
		if p.private(page) {
			n++
		}
	}
	return n
}
