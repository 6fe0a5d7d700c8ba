// Command is a WASI command that puts its input in upper case, after its
// arguments and the variable SUFFIX if it has arguments.
package main

import (
	"io"
	"os"
	"strings"
)

func main() {
	input, _ := io.ReadAll(os.Stdin)
	if len(os.Args) > 1 {
		os.Stdout.WriteString(strings.Join(os.Args[1:], "|") + os.Getenv("SUFFIX"))
	}
	os.Stdout.WriteString(strings.ToUpper(string(input)))
}
