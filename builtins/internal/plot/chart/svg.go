package chart

import (
	"bytes"
	"fmt"
	"html"
	"image/color"
)

// SVG returns the chart as an image of width by height pixels.
func (c *Chart) SVG(width, height int) []byte {
	var out svg
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="sans-serif" font-size="13" fill="%s" stroke-linecap="round" stroke-linejoin="round">`+"\n", width, height, formatColour(colourFromRGB(textColour)))
	c.render(&out, width, height)
	out.WriteString("</svg>\n")
	return out.Bytes()
}

type svg struct{ bytes.Buffer }

func formatColour(colour color.NRGBA) string {
	return fmt.Sprintf("#%02x%02x%02x", colour.R, colour.G, colour.B)
}

func (s *svg) writePath(shapes [][]point, ending, style string) {
	if len(shapes) == 0 {
		return
	}
	s.WriteString(`<path d="`)
	for _, shape := range shapes {
		command := 'M'
		for _, p := range shape {
			fmt.Fprintf(s, "%c%.1f %.1f", command, p.x, p.y)
			command = 'L'
		}
		s.WriteString(ending)
	}
	s.WriteString(`" ` + style + "/>\n")
}

func (s *svg) fill(polygons [][]point, colour color.NRGBA) {
	s.writePath(polygons, "z", fmt.Sprintf(`fill="%s" fill-opacity="%.2f"`, formatColour(colour), float64(colour.A)/0xff))
}

func (s *svg) stroke(lines [][]point, width float64, colour color.NRGBA) {
	// The zero-length segment renders a single point as a dot.
	s.writePath(lines, "h0", fmt.Sprintf(`fill="none" stroke="%s" stroke-width="%g"`, formatColour(colour), width))
}

func (s *svg) drawText(text string, position point, anchor float64) {
	if text != "" {
		fmt.Fprintf(s, `<text x="%.1f" y="%.1f" text-anchor="%s">%s</text>`+"\n",
			position.x, position.y+4, []string{"start", "middle", "end"}[int(anchor*2)], html.EscapeString(text))
	}
}
