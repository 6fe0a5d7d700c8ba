package functions

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/wasmrunner/wasm-runner/functions/internal/arena"
	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

const extismModule = "extism:host/env"

const (
	maxVariablesSize = 1 << 20
	// variableOverhead is what a variable counts for beyond its name and value.
	variableOverhead = 32
	pluginRedirects  = 10
)

// plugin is an Extism plug-in's state on the host. Only vars outlives a job.
type plugin struct {
	arena arena.Arena
	vars  variables
	pluginJob
}

type pluginJob struct {
	input                      uint64 // a copy of the payload, made if it is asked for
	outputOffset, outputLength uint64
	errorOffset                uint64
	message                    string // of the error
	response                   abi.HTTPResponse
}

type variables struct {
	values map[string][]byte
	size   int
}

func (p *plugin) endJob() {
	p.arena.Reset()
	p.pluginJob = pluginJob{}
}

func extismImports() map[string]hostFunc {
	getter := func(result string, get func(*instance) uint64) hostFunc {
		return hostFunc{signature("", result), func(in *instance, s []uint64) { s[0] = get(in) }}
	}
	length := hostFunc{signature("I", "I"), func(in *instance, s []uint64) { s[0] = uint64(len(in.plugin.arena.Block(s[0]))) }}
	imports := map[string]hostFunc{
		"alloc":         {signature("I", "I"), func(in *instance, s []uint64) { s[0] = in.allocBlock(s[0]) }},
		"free":          {signature("I", ""), (*instance).freeBlock},
		"reset":         {signature("", ""), func(in *instance, _ []uint64) { in.plugin.endJob() }},
		"length":        length,
		"length_unsafe": length,
		"memory_bytes":  getter("I", func(in *instance) uint64 { return in.plugin.arena.Size() }),

		// As in Extism, a load that is out of range gives 0, and a store does nothing.
		"load_u8":        {signature("I", "i"), func(in *instance, s []uint64) { s[0] = load(in.plugin.arena.Span(s[0], 1)) }},
		"load_u64":       {signature("I", "I"), func(in *instance, s []uint64) { s[0] = load(in.plugin.arena.Span(s[0], 8)) }},
		"store_u8":       {signature("Ii", ""), func(in *instance, s []uint64) { store(in.plugin.arena.Span(s[0], 1), s[1]) }},
		"store_u64":      {signature("II", ""), func(in *instance, s []uint64) { store(in.plugin.arena.Span(s[0], 8), s[1]) }},
		"input_load_u8":  {signature("I", "i"), func(in *instance, s []uint64) { s[0] = load(arena.Span(in.payload(), s[0], 1)) }},
		"input_load_u64": {signature("I", "I"), func(in *instance, s []uint64) { s[0] = load(arena.Span(in.payload(), s[0], 8)) }},

		"input_length":  getter("I", func(in *instance) uint64 { return uint64(len(in.payload())) }),
		"input_offset":  getter("I", (*instance).inputBlock),
		"output_set":    {signature("II", ""), (*instance).setPluginOutput},
		"output_offset": getter("I", func(in *instance) uint64 { return in.plugin.outputOffset }),
		"output_length": getter("I", func(in *instance) uint64 { return in.plugin.outputLength }),
		"error_set":     {signature("I", ""), (*instance).setPluginError},
		"error_get":     getter("I", func(in *instance) uint64 { return in.plugin.errorOffset }),

		"config_get": {signature("I", "I"), func(in *instance, s []uint64) {
			s[0] = in.newBlock([]byte(in.fn.config[string(in.plugin.arena.Take(s[0]))]))
		}},
		"var_get": {signature("I", "I"), func(in *instance, s []uint64) {
			s[0] = in.newBlock(in.plugin.vars.values[string(in.plugin.arena.Take(s[0]))])
		}},
		"var_set": {signature("II", ""), (*instance).setVariable},

		"http_request":     {signature("II", "I"), (*instance).pluginHTTP},
		"http_status_code": getter("i", func(in *instance) uint64 { return uint64(in.plugin.response.Status) }),
		"http_headers":     getter("I", (*instance).responseHeaders),
		"get_log_level":    getter("i", func(*instance) uint64 { return 0 }), // every level is kept
	}
	for _, level := range []string{"trace", "debug", "info", "warn", "error"} {
		prefix := []byte(strings.ToUpper(level) + " ")
		imports["log_"+level] = hostFunc{signature("I", ""), func(in *instance, s []uint64) {
			for _, part := range [][]byte{prefix, bytes.TrimSuffix(in.plugin.arena.Take(s[0]), []byte{'\n'}), {'\n'}} {
				in.writeLog(stdout, part)
			}
		}}
	}
	return imports
}

func load(b []byte) uint64 {
	var word [8]byte
	copy(word[:], b)
	return le.Uint64(word[:])
}

func store(b []byte, v uint64) {
	var word [8]byte
	le.PutUint64(word[:], v)
	copy(b, word[:])
}

// allocBlock ends the attempt when the arena is full, as plug-ins do not check.
func (in *instance) allocBlock(length uint64) uint64 {
	offset, ok := in.plugin.arena.Alloc(length, uint64(in.fn.options.Memory))
	if !ok {
		in.abort(fmt.Errorf("out of memory: the plug-in's blocks passed the limit of %s; raise the function's memory setting if it needs more", byteSize(in.fn.options.Memory)))
	}
	return offset
}

func (in *instance) newBlock(data []byte) uint64 {
	offset := in.allocBlock(uint64(len(data)))
	copy(in.plugin.arena.Block(offset), data)
	return offset
}

// freeBlock spares the output, which plug-ins free before it has been read.
func (in *instance) freeBlock(s []uint64) {
	if s[0] != in.plugin.outputOffset {
		in.plugin.arena.Free(s[0])
	}
}

func (in *instance) inputBlock() uint64 {
	if in.plugin.input == 0 {
		in.plugin.input = in.newBlock(in.payload())
	}
	return in.plugin.input
}

func (in *instance) setPluginOutput(s []uint64) {
	switch offset, length := s[0], s[1]; {
	case length > abi.MaxPayloadSize:
		in.abort(errOutputTooLarge)
	case length > 0 && in.plugin.arena.Span(offset, length) == nil:
		panic(errOutOfRange)
	default:
		in.plugin.outputOffset, in.plugin.outputLength = offset, length
	}
}

// output returns a copy of what the plug-in set as its output.
func (p *plugin) output() []byte { return bytes.Clone(p.arena.Span(p.outputOffset, p.outputLength)) }

func (in *instance) setPluginError(s []uint64) {
	message := in.plugin.arena.Block(s[0])
	in.plugin.errorOffset, in.plugin.message = s[0], string(message[:min(len(message), MaxErrorSize+1)])
}

func (in *instance) setVariable(s []uint64) {
	vars := &in.plugin.vars
	name, value := string(in.plugin.arena.Take(s[0])), in.plugin.arena.Take(s[1])
	if old, ok := vars.values[name]; ok {
		vars.size -= variableOverhead + len(name) + len(old)
		delete(vars.values, name)
	}
	if len(value) == 0 {
		return
	}
	if vars.size += variableOverhead + len(name) + len(value); vars.size > maxVariablesSize {
		in.abort(fmt.Errorf("the plug-in's variables are over the limit of %s", byteSize(maxVariablesSize)))
	}
	if vars.values == nil {
		vars.values = map[string][]byte{}
	}
	vars.values[name] = bytes.Clone(value)
}

// pluginHTTP fails the attempt if the request fails, as Extism has no way to hand
// that error to a plug-in.
func (in *instance) pluginHTTP(s []uint64) {
	var described struct {
		URL, Method string
		Headers     map[string]string
	}
	if err := json.Unmarshal(in.plugin.arena.Take(s[0]), &described); err != nil {
		in.abort(fmt.Errorf("the plug-in's HTTP request is malformed: %w", err))
	}
	request := abi.HTTPRequest{
		Method: strings.ToUpper(described.Method), URL: described.URL,
		Body: bytes.Clone(in.plugin.arena.Take(s[1])), Redirects: pluginRedirects,
	}
	for name, value := range described.Headers {
		request.Headers = append(request.Headers, abi.Header{Name: name, Value: value})
	}
	response, err := in.fetch(request)
	if err != nil {
		in.abort(fmt.Errorf("the plug-in's HTTP request failed: %w", err))
	}
	s[0], response.Body = in.newBlock(response.Body), nil
	in.plugin.response = response
}

// responseHeaders gives the last response's headers as JSON, with names in lower case.
func (in *instance) responseHeaders() uint64 {
	headers := map[string]string{}
	for _, h := range in.plugin.response.Headers {
		name := strings.ToLower(h.Name)
		if earlier, ok := headers[name]; ok {
			h.Value = earlier + ", " + h.Value
		}
		headers[name] = h.Value
	}
	encoded, _ := json.Marshal(headers) // strings always encode
	return in.newBlock(encoded)
}
