// Package diskcache looks after wazero's on-disk compilation cache, which by itself
// grows for ever, checks only part of each file, and never removes a bad one.
//
// Each module gets a directory. Any number of processes may share the cache: the
// worst that a race can do is make one of them compile again.
package diskcache

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

const sumSuffix = ".sum"

// hashName matches the cache's directories, and the files that wazero keeps code in.
// Nothing else under the root is ever removed.
var hashName = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Cache is a directory of compiled modules.
type Cache struct {
	Root     string
	MaxBytes int64
}

// Entry is the directory of one module.
type Entry string

// Open returns the module's entry, rid of any code that does not match its
// checksum. The error says that some of that could not be removed.
func (c Cache) Open(wasm []byte) (Entry, error) {
	hash := sha256.Sum256(wasm)
	dir := filepath.Join(c.Root, hex.EncodeToString(hash[:]))
	for _, file := range Entry(dir).files() {
		if want, err := os.ReadFile(file + sumSuffix); err == nil && len(want) > 0 && bytes.Equal(want, checksum(file)) {
			continue
		}
		_ = os.Remove(file + sumSuffix)
		if err := os.RemoveAll(file); err != nil {
			return "", err
		}
	}
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // marks it as recently used
	return Entry(dir), nil
}

// Seal writes the checksums of new code, and reports whether there was any.
func (e Entry) Seal() (added bool) {
	for _, file := range e.files() {
		if _, err := os.Stat(file + sumSuffix); err != nil {
			_ = os.WriteFile(file+sumSuffix, checksum(file), 0o600) // if not, Open removes the code
			added = true
		}
	}
	return added
}

// Empty reports whether the entry holds no code.
func (e Entry) Empty() bool { return len(e.files()) == 0 }

// Remove deletes the entry, as far as it can.
func (e Entry) Remove() { _ = os.RemoveAll(string(e)) }

func (e Entry) files() (files []string) {
	e.walk(func(path string, _ fs.FileInfo) {
		if hashName.MatchString(filepath.Base(path)) {
			files = append(files, path)
		}
	})
	return files
}

// walk visits the files that can be read.
func (e Entry) walk(visit func(path string, info fs.FileInfo)) {
	_ = filepath.Walk(string(e), func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			visit(path, info)
		}
		return nil
	})
}

// checksum returns nil if the file cannot be read.
func checksum(path string) []byte {
	sum := crc32.NewIEEE()
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		_, err = io.Copy(sum, file)
	}
	if err != nil {
		return nil
	}
	return sum.Sum(nil)
}

// Trim removes the least recently used entries until the rest fit in MaxBytes.
func (c Cache) Trim() {
	listing, _ := os.ReadDir(c.Root)
	var dirs []fs.FileInfo
	for _, d := range listing {
		if info, err := d.Info(); err == nil && d.IsDir() && hashName.MatchString(d.Name()) {
			dirs = append(dirs, info)
		}
	}
	slices.SortFunc(dirs, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, dir := range dirs {
		entry := Entry(filepath.Join(c.Root, dir.Name()))
		entry.walk(func(_ string, info fs.FileInfo) { total += info.Size() })
		if total > c.MaxBytes {
			entry.Remove()
		}
	}
}
