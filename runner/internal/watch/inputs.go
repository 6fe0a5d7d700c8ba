package watch

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Inputs are the files that something is made from. All paths are absolute.
type Inputs struct {
	// Files count whether or not they exist yet.
	Files []string
	// Packages are folders whose Go and assembly files count, tests aside.
	Packages []string
	// Trees are files, or folders that count to any depth, in which the build
	// itself may write. Hidden files, editors' backups, node_modules and target
	// are left out, as are the files in Except.
	Trees, Except []string
}

// stamp tells one state of a file from another.
type stamp struct {
	size, modified int64
	inTree         bool
}

// scan returns the inputs that exist, and adds to folders those in which a
// change to them would show.
func (in Inputs) scan(folders map[string]bool) map[string]stamp {
	stamps := map[string]stamp{}
	add := func(path string, inTree bool) {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			stamps[path] = stamp{size: info.Size(), modified: info.ModTime().UnixNano(), inTree: inTree}
		}
	}
	for _, root := range in.Trees {
		folders[filepath.Dir(root)] = true
		add(root, true)
		// DirFS follows a root that is a link. An unreadable folder holds no inputs.
		_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			path := filepath.Join(root, name)
			switch {
			case err != nil || slices.Contains(in.Except, path):
			case entry.IsDir() && name != "." && isClutter(entry.Name()):
				return fs.SkipDir
			case entry.IsDir():
				folders[path] = true
			case !isClutter(entry.Name()):
				add(path, true)
			}
			return nil
		})
	}
	for _, folder := range in.Packages {
		folders[folder] = true
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if isPackageFile(entry.Name()) {
				add(filepath.Join(folder, entry.Name()), false)
			}
		}
	}
	for _, path := range in.Files {
		folders[filepath.Dir(path)] = true
		add(path, false)
	}
	return stamps
}

func isClutter(name string) bool {
	return name[0] == '.' || name[0] == '#' || strings.HasSuffix(name, "~") || name == "node_modules" || name == "target"
}

func isPackageFile(name string) bool {
	ext := filepath.Ext(name)
	return (ext == ".go" || ext == ".s") && !isClutter(name) && !strings.HasSuffix(name, "_test.go")
}
