//go:build !wasip1

package guest

// current keeps nothing outside WebAssembly, where tests run jobs side by side.
func current(*jobContext) {}
