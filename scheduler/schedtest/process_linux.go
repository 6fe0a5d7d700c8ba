package schedtest

import "syscall"

// endsWithParent kills a server whose test binary panics, times out or is killed, and so runs no cleanup.
func endsWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
