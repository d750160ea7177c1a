//go:build !unix

package supervise

import (
	"os"
	"os/exec"
)

func detach(*exec.Cmd) {}

func sessionOf(int32) int32 { return -1 }

func wasKilled(*os.ProcessState) bool { return false }
