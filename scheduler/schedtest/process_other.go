//go:build !linux

package schedtest

import "syscall"

func endsWithParent() *syscall.SysProcAttr { return nil }
