// Package examples holds working handlers, one in each folder. Four of them are
// also the projects that "runner init" writes.
package examples

import "embed"

// Templates holds those four. Files are listed one by one so that what a build
// leaves in a folder is never embedded.
//
//go:embed hello/main.go hello/main_test.go
//go:embed c/.gitignore c/runner.toml c/build.sh c/src
//go:embed rust/.gitignore rust/runner.toml rust/build.sh rust/Cargo.toml rust/src/*.rs
//go:embed assemblyscript/.gitignore assemblyscript/runner.toml assemblyscript/build.sh
//go:embed assemblyscript/package.json assemblyscript/asconfig.json assemblyscript/assembly
var Templates embed.FS
