// Package scaffold writes new projects, and the copy of the SDK that a Go
// project builds with.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmrunner/wasm-runner/examples"
)

// ErrLanguage is the error for a language that is not one of Languages.
var ErrLanguage = errors.New("unknown language")

// goSettings is what a Go project needs beside examples/hello.
//
//go:embed all:go
var goSettings embed.FS

// Languages returns the languages that Init takes.
func Languages() []string { return []string{"go", "rust", "c", "assemblyscript"} }

// Init writes a project with one function, hello, into dir, which it creates if
// need be. It returns the names of the files, relative to dir; the copy of the
// SDK is named once, as a folder.
//
// It never overwrites: if a file is already there, nothing is written and the
// error matches fs.ErrExist. Only .gitignore may exist, and is added to.
func Init(dir, lang string) (files []string, err error) {
	project, err := template(lang)
	if err != nil {
		return nil, err
	}
	files = slices.Sorted(maps.Keys(project))
	ignored := project[".gitignore"]
	delete(project, ".gitignore")
	if lang == "go" {
		files = append(files, sdkDir+"/")
		if err := project.addSDK(sdkDir); err != nil {
			return nil, err
		}
	}
	for _, name := range files {
		name = filepath.Join(dir, name)
		if _, err := os.Lstat(name); err == nil && filepath.Base(name) != ".gitignore" {
			return nil, fmt.Errorf("%s: %w; nothing was written, so choose another folder or move it away", name, fs.ErrExist)
		}
	}
	if err := project.write(dir); err != nil {
		return nil, err
	}
	return files, ignore(filepath.Join(dir, ".gitignore"), string(ignored))
}

func template(lang string) (tree, error) {
	if !slices.Contains(Languages(), lang) {
		return nil, fmt.Errorf("%w %q; choose one of %s", ErrLanguage, lang, strings.Join(Languages(), ", "))
	}
	project := tree{}
	if lang != "go" {
		return project, project.add(examples.Templates, lang, ".")
	}
	project["go.mod"] = []byte(projectGoMod)
	return project, errors.Join(project.add(examples.Templates, "hello", "."), project.add(goSettings, "go", "."))
}

// ignore appends to a .gitignore the patterns that it lacks.
func ignore(name, patterns string) error {
	content, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var missing string
	if len(content) > 0 && content[len(content)-1] != '\n' {
		missing = "\n"
	}
	for pattern := range strings.FieldsSeq(patterns) {
		if !slices.Contains(strings.Fields(string(content)), pattern) {
			missing += pattern + "\n"
		}
	}
	return writeFile(name, os.O_APPEND, []byte(missing))
}

// tree maps slash-separated names to the contents of files.
type tree map[string][]byte

// add takes the files of the folder from in source, and puts them under to.
func (t tree) add(source fs.FS, from, to string) error {
	return fs.WalkDir(source, from, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t[path.Join(to, strings.TrimPrefix(name, from+"/"))], err = fs.ReadFile(source, name)
		}
		return err
	})
}

// write creates every file or, if one cannot be created, leaves none.
func (t tree) write(dir string) error {
	var written []string
	for name, content := range t {
		name = filepath.Join(dir, name)
		if err := writeFile(name, os.O_EXCL, content); err != nil {
			for _, name := range written {
				err = errors.Join(err, os.Remove(name))
			}
			return err
		}
		written = append(written, name)
	}
	return nil
}

func writeFile(name string, flag int, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|flag, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
