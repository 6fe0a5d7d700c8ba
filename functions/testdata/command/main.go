// The WASI command of the sandbox's tests. Its input is a verb, a space and an argument.
package main

import (
	"bytes"
	"io"
	"math/rand"
	"os"
	"strconv"
)

var (
	runs int
	id   = rand.Int63()
)

func main() {
	runs++
	input, _ := io.ReadAll(os.Stdin)
	verb, arg, _ := bytes.Cut(input, []byte(" "))
	switch string(verb) {
	case "echo":
		os.Stdout.Write(arg)
	case "runs":
		os.Stdout.WriteString(strconv.Itoa(runs))
		os.Stdout.Close()
	case "id":
		os.Stdout.WriteString(strconv.FormatInt(id, 10))
	case "fail":
		os.Stdout.WriteString("half an output")
		os.Stderr.Write(arg)
		os.Exit(3)
	case "panic":
		panic(string(arg))
	case "flood":
		for block := make([]byte, 1<<16); ; {
			os.Stdout.Write(block)
		}
	}
}
