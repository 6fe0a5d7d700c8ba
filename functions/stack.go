package functions

import (
	"fmt"
	"reflect"

	"github.com/tetratelabs/wazero/api"
)

// wazero lets a call's stack double until it passes 50 MB, and never shrinks it. Few
// guests run at once, but many can wait and more can be idle, so those are bounded.
const (
	// maxIdleStack is the most that an instance keeps from one job to the next.
	maxIdleStack = 256 << 10
	// maxFreeStack is the most that a guest can wait with, apart from its memory setting.
	maxFreeStack = 8 << 20
)

// export is a function of the guest, with the stack that wazero runs it on.
type export struct {
	api.Function
	name  string
	stack reflect.Value // wazero has no call that gives its size
}

func (in *instance) export(name string) export {
	function := in.module.ExportedFunction(name)
	return export{function, name, reflect.ValueOf(function).Elem().FieldByName("stack")}
}

// enter calls e, and gives it a new stack afterwards if its own has grown large.
func (in *instance) enter(e *export, values []uint64) error {
	in.running = e
	err := e.CallWithStack(in, values)
	if e.stack.Len() > maxIdleStack {
		*e = in.export(e.name)
	}
	return err
}

// checkStack ends an attempt that would hold more than its memory setting while it waits.
func (in *instance) checkStack() {
	size := int64(in.running.stack.Len())
	if limit := in.fn.options.Memory; size > maxFreeStack && size+int64(len(in.memory.Bytes)) > limit {
		in.abort(fmt.Errorf("out of memory: a call stack of %s takes the handler past the limit of %s; raise the function's memory setting, or nest calls less deeply", byteSize(size), byteSize(limit)))
	}
}
