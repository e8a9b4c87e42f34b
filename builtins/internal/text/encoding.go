package text

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/dosh-db/dosh/runtime/interp"
	"github.com/dosh-db/dosh/runtime/value"
)

func encodingBuiltins() []interp.Builtin {
	const elementwise = interp.Elementwise
	return []interp.Builtin{
		{Name: "toUTF8", Params: "str, encode", Doc: "str converted from the encoding encode to UTF-8.",
			Fn:     func(c *interp.Call) (value.Value, error) { return transcode(c, readEncoding(c, 1), unicode.UTF8) },
			Traits: elementwise, Returns: mapTextRule(value.String)},
		{Name: "fromUTF8", Params: "str, encode", Doc: "str converted from UTF-8 to the encoding encode.",
			Fn:     func(c *interp.Call) (value.Value, error) { return transcode(c, unicode.UTF8, readEncoding(c, 1)) },
			Traits: elementwise, Returns: mapTextRule(value.String)},
		{Name: "convertEncode", Params: "str, srcEncode, destEncode", Doc: "str converted from the encoding srcEncode to destEncode.",
			Fn: func(c *interp.Call) (value.Value, error) {
				return transcode(c, readEncoding(c, 1), readEncoding(c, 2))
			},
			Traits: elementwise, Returns: mapTextRule(value.String)},
	}
}

// normalizeEncodingName keeps only the letters and digits, in lower case, so that UTF-8 equals utf8.
func normalizeEncodingName(name string) string {
	return strings.Join(strings.FieldsFunc(lowerASCII(name), func(r rune) bool { return !isAlphanumeric(r) }), "")
}

func readEncoding(c *interp.Call, i int) encoding.Encoding {
	name := normalizeEncodingName(c.Text(i))
	switch name {
	case "utf8":
		return unicode.UTF8
	case "utf16le":
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case "utf16be":
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case "gbk", "gb2312", "euccn", "cp936":
		return simplifiedchinese.GBK
	case "gb18030":
		return simplifiedchinese.GB18030
	case "big5":
		return traditionalchinese.Big5
	case "shiftjis", "sjis":
		return japanese.ShiftJIS
	case "eucjp":
		return japanese.EUCJP
	case "euckr":
		return korean.EUCKR
	case "latin1":
		return charmap.ISO8859_1
	}
	for _, candidate := range charmap.All {
		if normalizeEncodingName(fmt.Sprint(candidate)) == name {
			return candidate
		}
	}
	c.Abort(c.BadArg(i, "an encoding such as utf-8, gbk, gb18030, big5, shift-jis, euc-kr, iso-8859-1 or windows-1252"))
	return nil
}

func transcode(c *interp.Call, from, to encoding.Encoding) (value.Value, error) {
	x := c.Arg(0)
	c.Abort(c.ReserveCopies(x, 2))
	decoder, encoder := from.NewDecoder(), to.NewEncoder()
	return mapFallible(x, stringResult(), func(s string) (string, error) {
		text, err := decoder.String(s)
		if err == nil {
			text, err = encoder.String(text)
		}
		if err != nil {
			return "", fmt.Errorf("cannot convert %.40q from %v to %v: %w", s, from, to, err)
		}
		return text, nil
	})
}
