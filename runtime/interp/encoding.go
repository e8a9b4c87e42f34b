package interp

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dosh-db/dosh/lang"
	"github.com/dosh-db/dosh/runtime/fileroot"
)

// ScriptEncoding is the character encoding of script files that have no byte order mark. The zero value is UTF-8.
type ScriptEncoding struct {
	name  string
	codec encoding.Encoding
}

// LookupScriptEncoding returns the encoding with a WHATWG label, as in loadText. An empty name means UTF-8.
func LookupScriptEncoding(name string) (ScriptEncoding, error) {
	if name == "" {
		return ScriptEncoding{}, nil
	}
	codec, err := htmlindex.Get(name)
	if err != nil {
		return ScriptEncoding{}, fmt.Errorf(`unknown encoding %q; expected a name such as "gbk" or "windows-1252"`, name)
	}
	return ScriptEncoding{name, codec}, nil
}

func (e ScriptEncoding) getCodec() encoding.Encoding {
	if e.codec == nil {
		return unicode.UTF8
	}
	return e.codec
}

// ReadSource reads and decodes a script file.
func (e ScriptEncoding) ReadSource(path string) (*lang.Source, error) {
	return e.readSource(fileroot.Unconfined(path))
}

func (e ScriptEncoding) readSource(path fileroot.Path) (*lang.Source, error) {
	data, err := path.ReadFile()
	if err != nil {
		return nil, err
	}
	return e.DecodeSource(path.String(), data)
}

// DecodeSource decodes the content of a script file. Every line ending becomes LF, so that the value of a multi-line
// string does not depend on the file's line endings.
func (e ScriptEncoding) DecodeSource(name string, data []byte) (*lang.Source, error) {
	text, err := e.decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	src := &lang.Source{Name: name, Text: lang.NormalizeLineEnds(text)}
	if offset := e.findInvalid(data, text); offset >= 0 {
		return nil, &lang.SyntaxError{Pos: lang.Pos{Source: src, Offset: len(lang.NormalizeLineEnds(text[:offset]))}, Message: e.describeInvalid(data)}
	}
	return src, nil
}

const replacementCharacter = "\uFFFD"

// decode substitutes the replacement character for invalid bytes.
func (e ScriptEncoding) decode(data []byte) (string, error) {
	// After a UTF-8 byte order mark BOMOverride copies bytes unchecked, hence the second decoder.
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(e.getCodec().NewDecoder()), unicode.UTF8.NewDecoder()), data)
	return string(text), err
}

// findInvalid returns the offset in text of the first replacement character that data does not itself encode, or -1.
func (e ScriptEncoding) findInvalid(data []byte, text string) int {
	if !strings.Contains(text, replacementCharacter) {
		return -1
	}
	encoded, _ := e.EncodeLike(data, text) // empty if the encoding has no replacement character
	if bytes.Equal(encoded, data) {
		return -1
	}
	matched := 0
	for matched < min(len(encoded), len(data)) && encoded[matched] == data[matched] {
		matched++
	}
	prefix, _ := e.decode(data[:matched]) // all of data was decoded without an error
	start := min(len(strings.TrimSuffix(prefix, replacementCharacter)), len(text))
	if i := strings.Index(text[start:], replacementCharacter); i >= 0 {
		return start + i
	}
	return strings.LastIndex(text, replacementCharacter)
}

func (e ScriptEncoding) describeInvalid(data []byte) string {
	if marked := e.resolveBOM(data); marked != e {
		return fmt.Sprintf("the script is not valid %s, which its byte order mark declares; save it again as UTF-8", marked.name)
	} else if e.codec != nil {
		return fmt.Sprintf("the script is not valid %s; pass its actual encoding to --encoding (Options.ScriptEncoding in Go)", e.name)
	}
	return "the script is not valid UTF-8; save it as UTF-8, or pass its encoding, such as --encoding gbk (Options.ScriptEncoding in Go)"
}

// resolveBOM returns the encoding that writes the byte order mark at the start of data, or e if there is none.
func (e ScriptEncoding) resolveBOM(data []byte) ScriptEncoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return ScriptEncoding{"UTF-8", unicode.UTF8BOM}
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return ScriptEncoding{"UTF-16LE", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return ScriptEncoding{"UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)}
	default:
		return e
	}
}

// EncodeLike returns text in the encoding of the file original, with its byte order mark.
func (e ScriptEncoding) EncodeLike(original []byte, text string) ([]byte, error) {
	return e.resolveBOM(original).getCodec().NewEncoder().Bytes([]byte(text))
}
