package linear

import (
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/wasmrunner/wasm-runner/functions/internal/meter"
)

const (
	readWrite = unix.PROT_READ | unix.PROT_WRITE

	// Copying a page back is far cheaper than faulting it in again, but the page
	// then stays private and is copied after every job. So private pages are given
	// up when they pass maxPrivate bytes, and every so often in any case.
	maxPrivate   = 4 << 20
	discardEvery = 512
)

var pageSize = os.Getpagesize()

func roundUp(size int) int { return (size + pageSize - 1) / pageSize * pageSize }

// fileImage is an image in an anonymous file.
type fileImage struct {
	fd    int
	bytes []byte
}

// NewImage returns the cheapest kind of image that the platform has.
func NewImage(data []meter.Segment) (Image, error) {
	size := roundUp(max(extent(data), 1))
	fd, err := unix.MemfdCreate("runner-image", unix.MFD_CLOEXEC)
	if err != nil {
		return NewHeapImage(data), nil //nolint:nilerr // A seccomp policy may forbid the call.
	}
	image := &fileImage{fd: fd}
	if err = unix.Ftruncate(fd, int64(size)); err == nil {
		image.bytes, err = unix.Mmap(fd, 0, size, readWrite, unix.MAP_SHARED)
	}
	if err != nil {
		image.Close()
		return nil, fmt.Errorf("making a memory image: %w", err)
	}
	apply(image.bytes, data)
	return image, nil
}

func (image *fileImage) Close() {
	_ = unix.Munmap(image.bytes)
	_ = unix.Close(image.fd)
}

// open reserves the whole limit, so that growing moves nothing, and lays the image
// over its start. Pages cost nothing until they are touched.
func (image *fileImage) open(limit int) (storage, error) {
	bytes, err := unix.Mmap(-1, 0, max(roundUp(limit), len(image.bytes)), readWrite, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("reserving memory for an instance: %w", err)
	}
	m := &mapping{image: image.bytes, bytes: bytes}
	_, err = unix.MmapPtr(image.fd, 0, unsafe.Pointer(&bytes[0]), uintptr(len(image.bytes)), readWrite, unix.MAP_PRIVATE|unix.MAP_FIXED|unix.MAP_NORESERVE)
	if err != nil {
		m.free()
		return nil, fmt.Errorf("mapping the memory image: %w", err)
	}
	// One write to a huge page would make 2 MiB private. Kernels without them refuse.
	_ = unix.Madvise(bytes, unix.MADV_NOHUGEPAGE)
	return m, nil
}

type mapping struct {
	image, bytes []byte
	pages        pageStates
	restores     int
}

func (m *mapping) resize(size int) []byte { return m.bytes[:size:size] }

func (m *mapping) free() { _ = unix.Munmap(m.bytes) }

func (m *mapping) restore(used int) {
	used = roundUp(used)
	m.restores++
	if m.restores%discardEvery != 0 && pagemapWorks() && m.pages.read(m.bytes[:used]) && m.pages.countPrivate()*pageSize <= maxPrivate {
		for i := range used / pageSize {
			if m.pages.private(i) {
				m.copyBack(i*pageSize, (i+1)*pageSize)
			}
		}
	} else if unix.Madvise(m.bytes, unix.MADV_DONTNEED) != nil { // refused if memory is locked
		m.copyBack(0, used)
	}
}

func (m *mapping) copyBack(from, to int) {
	if from < len(m.image) {
		from += copy(m.bytes[from:to], m.image[from:])
	}
	clear(m.bytes[from:to])
}
