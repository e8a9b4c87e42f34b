package atomicfile

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/fileroot"
)

func TestAppendKeepsTheWritesOfOtherDescriptors(t *testing.T) {
	text := strings.Repeat("x", minCopyBytes)
	for _, closesEarly := range []bool{true, false} {
		path := createFile(t, "old\n")
		var other *os.File
		testutil.RequireNoError(t, Append(fileroot.Unconfined(path), func(out *Appender) (err error) {
			_, writeErr := out.Write([]byte(text))
			other, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
			if testutil.RequireNoError(t, errors.Join(writeErr, err)); closesEarly {
				_, err = other.WriteString("other\n")
				return errors.Join(err, other.Close())
			}
			return nil
		}))
		if closesEarly {
			assertContent(t, path, "old\nother\n"+text)
			continue
		}
		_, err := other.WriteString("other\n")
		testutil.RequireNoError(t, errors.Join(err, other.Close()))
		assertContent(t, path, "old\n"+text+"other\n")
	}
}
