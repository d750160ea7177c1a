package convert

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/gofrs/flock"

	"github.com/onnxcut/onnxcut/internal/host/stage"
	"github.com/onnxcut/onnxcut/internal/text"
)

// lock keeps a second conversion out of dir, and completes a change to it that was cut short. The system releases the
// lock however the process ends.
func lock(dir string) (unlock func(), err error) {
	if stat, err := os.Stat(dir); err != nil || !stat.IsDir() {
		return func() {}, nil //nolint:nilerr // reading the plan will say what is wrong
	}
	held := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if runtime.GOOS == "windows" { // it locks only files
		held = flock.New(filepath.Join(dir, ".convert.lock"))
	}
	// An error means a file system without locks, which is no reason to refuse the work.
	if locked, err := held.TryLock(); err == nil && !locked {
		return nil, fmt.Errorf("another `onnxcut convert` is at work in %s; wait for it, and use --jobs to run segments side by side",
			text.Safe(dir))
	}
	unlock = func() { _ = held.Close() }
	if err := stage.Recover(dir); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}
