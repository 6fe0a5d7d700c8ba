package functions

import (
	"crypto/rand"
	"encoding/binary"
	"slices"

	"github.com/tetratelabs/wazero/sys"
)

// Runner has its own WASI preview 1, with three streams, clocks and random bytes.
// It can reach no file or socket because it has no code that could, and its state is
// a few fields of the instance, which makes a fresh one cheap.
const wasiModule = "wasi_snapshot_preview1"

const (
	stdin = iota
	stdout
	stderr
)

type errno uint32

const (
	errnoSuccess      errno = 0
	errnoBadFile      errno = 8
	errnoInvalid      errno = 28
	errnoNotDirectory errno = 54
	errnoNotSocket    errno = 57
	errnoNotSupported errno = 58
	errnoNotSeekable  errno = 70
)

const (
	// maxVectors is the longest list of buffers in one read or write, as in POSIX.
	maxVectors = 1024
	// randomChunk is how many random bytes are made between looks for a stop.
	randomChunk = 256 << 10
)

var le = binary.LittleEndian

func wasiImports() map[string]hostFunc {
	imports := map[string]hostFunc{
		"proc_exit": {signature("i", ""), func(_ *instance, s []uint64) { panic(sys.NewExitError(uint32(s[0]))) }},
	}
	add := func(name, params string, call func(*instance, []uint64) errno) {
		imports[name] = hostFunc{signature(params, "i"), func(in *instance, s []uint64) { s[0] = uint64(call(in, s)) }}
	}
	// onFile adds a call whose first argument is a descriptor, which must be open.
	onFile := func(name, params string, call func(*instance, []uint64) errno) {
		add(name, params, func(in *instance, s []uint64) errno {
			if !in.isOpen(uint32(s[0])) {
				return errnoBadFile
			}
			return call(in, s)
		})
	}
	always := func(result errno) func(*instance, []uint64) errno {
		return func(*instance, []uint64) errno { return result }
	}

	add("args_sizes_get", "ii", func(in *instance, s []uint64) errno { return in.listSizes(in.fn.args, s) })
	add("args_get", "ii", func(in *instance, s []uint64) errno { return in.list(in.fn.args, s) })
	add("environ_sizes_get", "ii", func(in *instance, s []uint64) errno { return in.listSizes(in.fn.environ, s) })
	add("environ_get", "ii", func(in *instance, s []uint64) errno { return in.list(in.fn.environ, s) })
	add("clock_res_get", "ii", (*instance).clockResolution)
	add("clock_time_get", "iIi", (*instance).clockTime)
	add("poll_oneoff", "iiii", (*instance).poll)
	add("random_get", "ii", (*instance).random)
	add("sched_yield", "", always(errnoSuccess))
	add("proc_raise", "i", always(errnoNotSupported))
	// This answer is how a guest learns that it was given no directories.
	add("fd_prestat_get", "ii", always(errnoBadFile))
	add("fd_prestat_dir_name", "iii", always(errnoBadFile))
	add("path_symlink", "iiiii", always(errnoBadFile))

	onFile("fd_read", "iiii", (*instance).readFile)
	onFile("fd_write", "iiii", (*instance).writeFile)
	onFile("fd_close", "i", (*instance).closeFile)
	onFile("fd_fdstat_get", "ii", (*instance).describeFile)
	onFile("fd_filestat_get", "ii", (*instance).statFile)
	for result, calls := range inertCalls {
		for name, params := range calls {
			onFile(name, params, always(result))
		}
	}
	return imports
}

// inertCalls are the rest of WASI, by what they answer on a standard stream.
var inertCalls = map[errno]map[string]string{
	errnoSuccess:     {"fd_sync": "i", "fd_datasync": "i", "fd_fdstat_set_flags": "ii"},
	errnoNotSeekable: {"fd_seek": "iIii", "fd_tell": "ii", "fd_pread": "iiiIi", "fd_pwrite": "iiiIi", "fd_advise": "iIIi", "fd_allocate": "iII"},
	errnoNotSocket:   {"sock_accept": "iii", "sock_recv": "iiiiii", "sock_send": "iiiii", "sock_shutdown": "ii"},
	errnoNotSupported: {
		"fd_fdstat_set_rights": "iII", "fd_filestat_set_size": "iI", "fd_filestat_set_times": "iIIi", "fd_renumber": "ii",
	},
	errnoNotDirectory: {
		"fd_readdir": "iiiIi", "path_create_directory": "iii", "path_filestat_get": "iiiii", "path_filestat_set_times": "iiiiIIi",
		"path_link": "iiiiiii", "path_open": "iiiiiIIii", "path_readlink": "iiiiii", "path_remove_directory": "iii",
		"path_rename": "iiiiii", "path_unlink_file": "iii",
	},
}

func (in *instance) putU32(ptr uint64, v int)    { le.PutUint32(in.span(ptr, 4), uint32(v)) }
func (in *instance) putU64(ptr uint64, v uint64) { le.PutUint64(in.span(ptr, 8), v) }

func (in *instance) listSizes(items []string, s []uint64) errno {
	size := 0
	for _, item := range items {
		size += len(item) + 1
	}
	in.putU32(s[0], len(items))
	in.putU32(s[1], size)
	return errnoSuccess
}

// list writes pointers at s[0], to C strings that it writes from s[1].
func (in *instance) list(items []string, s []uint64) errno {
	next := s[1]
	for i, item := range items {
		in.putU32(s[0]+4*uint64(i), int(uint32(next)))
		text := in.span(next, uint64(len(item))+1)
		text[copy(text, item)] = 0
		next += uint64(len(text))
	}
	return errnoSuccess
}

func (in *instance) random(s []uint64) errno {
	for chunk := range slices.Chunk(in.span(s[0], s[1]), randomChunk) {
		in.checkStop()
		_, _ = rand.Read(chunk) // never fails
	}
	return errnoSuccess
}

func (in *instance) isOpen(file uint32) bool { return file <= stderr && !in.closedFiles[file] }

func (in *instance) closeFile(s []uint64) errno {
	in.closedFiles[uint32(s[0])] = true
	return errnoSuccess
}

// describeFile gives no file type, as for a pipe, so that no guest takes a stream
// for a terminal and colours its output.
func (in *instance) describeFile(s []uint64) errno {
	const size, rightsAt, read, write, poll = 24, 8, 1 << 1, 1 << 6, 1 << 27
	stat, rights := in.span(s[1], size), uint64(write|poll)
	if uint32(s[0]) == stdin {
		rights = read | poll
	}
	clear(stat)
	le.PutUint64(stat[rightsAt:], rights)
	return errnoSuccess
}

func (in *instance) statFile(s []uint64) errno {
	const size = 64
	clear(in.span(s[1], size))
	return errnoSuccess
}

// transfer passes each buffer of a read or write to move, and reports the total.
func (in *instance) transfer(s []uint64, move func(buffer []byte) int) errno {
	const vectorSize = 8
	if uint32(s[2]) > maxVectors {
		return errnoInvalid
	}
	total := 0
	for vector := range slices.Chunk(in.array(s[1], s[2], vectorSize), vectorSize) {
		total += move(in.span(uint64(le.Uint32(vector)), uint64(le.Uint32(vector[4:]))))
	}
	in.putU32(s[3], total)
	return errnoSuccess
}

func (in *instance) readFile(s []uint64) errno {
	if uint32(s[0]) != stdin {
		return errnoBadFile
	}
	return in.transfer(s, func(buffer []byte) int {
		if in.fn.module.info.Kind != KindCommand {
			return 0
		}
		n := copy(buffer, in.job.Payload[in.read:])
		in.read += n
		return n
	})
}

func (in *instance) writeFile(s []uint64) errno {
	file := uint32(s[0])
	if file == stdin {
		return errnoBadFile
	}
	return in.transfer(s, func(buffer []byte) int {
		if file == stdout && in.fn.module.info.Kind == KindCommand {
			in.appendOutput(buffer)
		} else {
			in.writeLog(file, buffer)
		}
		return len(buffer)
	})
}
