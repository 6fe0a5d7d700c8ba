//go:build !wasip1

package sdk

import (
	"embed"
	"io/fs"
)

//go:embed *.go abi internal kv sdkhttp sdktest
var source embed.FS

// Source returns the files of this package and of the others that handlers use,
// for "runner init" to copy into a project. It is not part of that copy, or of
// any handler's module.
func Source() fs.FS { return source }
