package progress

import (
	"errors"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"
)

// FileVariable names the file that the lines are appended to.
const FileVariable = "FLEETPOOL_PROGRESS_FILE"

// pipeLimit keeps a pipe whose reader has stalled from stalling the apply.
const pipeLimit = 100 * time.Millisecond

// file belongs to the process, as the variable does.
var file sink

type sink struct {
	mu      sync.Mutex
	failure error
	warned  bool
}

func (s *sink) append(line string) {
	path := strings.TrimSpace(os.Getenv(FileVariable))
	if path == "" {
		return
	}
	if err := appendTo(path, line+"\n"); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.failure = err
	}
}

// appendTo makes one write, so that the lines of several providers do not mix.
func appendTo(path, text string) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o600) //nolint:gosec // The user names the file.
	if err != nil {
		return err
	}
	_ = f.SetWriteDeadline(time.Now().Add(pipeLimit)) // A regular file has no deadline.
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}

// Warning says that the file could not be written. It is due only once in a process.
func Warning() (summary, detail string, due bool) {
	file.mu.Lock()
	defer file.mu.Unlock()
	if file.failure == nil || file.warned {
		return "", "", false
	}
	file.warned = true
	return "the progress file cannot be written",
		file.failure.Error() + "\n\nThe apply is not affected. Set " + FileVariable + " to a file in a folder that exists. With TF_LOG=INFO, the log has the same lines.", true
}
