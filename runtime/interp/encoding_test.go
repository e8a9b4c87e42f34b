package interp_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/dosh-db/dosh/internal/testutil"
	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

func lookupEncoding(t testing.TB, name string) interp.ScriptEncoding {
	return testutil.Must(interp.LookupScriptEncoding(name))(t)
}

func TestDecodeSource(t *testing.T) {
	for _, c := range []struct{ encoding, data, expected string }{
		{"", "'a\r\nb\rc'\r", "'a\nb\nc'\n"},
		{"", "'\uFFFD'", "'\uFFFD'"},
		{"gbk", "'\xd6\xd0\x81\x5c'", "'中乗'"},
		{"gb18030", "'\x84\x31\xa4\x37'", "'\uFFFD'"},
		{"windows-1252", "'\xe9'", "'é'"},
		{"gbk", "\xef\xbb\xbf'中'", "'中'"},
		{"gbk", "\xfe\xff\x4e\x2d\xff\xfd", "中\uFFFD"},
		{"utf-16le", "\x2d\x4e", "中"},
	} {
		if src, err := lookupEncoding(t, c.encoding).DecodeSource("x", []byte(c.data)); err != nil || src.Text != c.expected {
			t.Errorf("%s %q: expected %q, actual %+v, %v", c.encoding, c.data, c.expected, src, err)
		}
	}
}

func TestDecodeSourceLocatesInvalidBytes(t *testing.T) {
	for _, c := range []struct{ encoding, data, expected string }{
		{"", "1\r\n2\r// \xb0\xa1", "x:3:4: the script is not valid UTF-8; save it as UTF-8, or pass its encoding"},
		{"", "'\uFFFD'\n'\xef\xbf'", "x:2:2: the script is not valid UTF-8"},
		{"gbk", "\xd6\xd0\n\xd6\n", "x:2:1: the script is not valid gbk"},
		{"shift_jis", "1\n2\x81", "x:2:2: the script is not valid shift_jis"},
		{"gbk", "\xef\xbb\xbf1\n\xb0\xa1", "x:2:1: the script is not valid UTF-8, which its byte order mark declares"},
		{"", "\xff\xfe1\x00\n\x00\x00\xd81\x00", "x:2:1: the script is not valid UTF-16LE"},
		{"", "\xff\xfe1\x002", "x:1:2: the script is not valid UTF-16LE"},
	} {
		if _, err := lookupEncoding(t, c.encoding).DecodeSource("x", []byte(c.data)); err == nil || !strings.HasPrefix(err.Error(), c.expected) {
			t.Errorf("%s %q: expected %q, actual %v", c.encoding, c.data, c.expected, err)
		}
	}
}

// FuzzDecodeSource checks that no byte of an accepted Unicode file was replaced.
func FuzzDecodeSource(f *testing.F) {
	for _, seed := range []string{"a\uFFFD", "\xef\xbb\xbf\xef", "\xff\xfe\x00\xd8", "\xfe\xff\xff\xfd"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var encoding interp.ScriptEncoding
		src, err := encoding.DecodeSource("x", data)
		if err != nil || bytes.Contains(data, []byte("\r")) {
			return
		}
		if encoded, err := encoding.EncodeLike(data, src.Text); err != nil || !bytes.Equal(encoded, data) {
			t.Errorf("expected %q, actual %q, %v", data, encoded, err)
		}
	})
}

func TestStoredFunctionKeepsItsLineEnds(t *testing.T) {
	th, fn := roundTrip(t, "def f(x) { // first\ry = x + 1\rreturn y + strlen(\"a\rb\") }\rf")
	if actual, err := th.Call(asFunction(t, fn), value.NewInt(4)); err != nil || actual.Long() != 8 {
		t.Errorf("expected 8, actual %v, %v", actual, err)
	}
}

// Earlier releases stored the bytes of a GBK file, and read a lone CR as a space.
func TestFunctionOfEarlierReleaseKeepsItsBehavior(t *testing.T) {
	const placeholder = "def f(x) { // __~x = 100\nreturn x~+ strlen(\"__\") }"
	th := newThread(t.Context())
	text := strings.Replace(placeholder, "x~+", "x +", 1)
	data := encodeValue(t, th, runScript(t, th, text+"\nf"))
	data = bytes.Replace(data, []byte(text), []byte(strings.NewReplacer("__", "\xd6\xd0", "~", "\r").Replace(placeholder)), 1)
	if !bytes.Contains(data, []byte("\xd6\xd0\r")) {
		t.Fatal("the function's text was not found in its encoding")
	}
	for range 2 {
		d := th.NewDecoder(data)
		fn := d.Value()
		testutil.RequireNoError(t, d.Err())
		if actual, err := th.Call(asFunction(t, fn), value.NewInt(4)); err != nil || actual.Long() != 6 {
			t.Errorf("expected 6, actual %v, %v", actual, err)
		}
		data = encodeValue(t, th, fn)
	}
}
