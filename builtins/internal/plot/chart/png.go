package chart

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
	"strings"

	"golang.org/x/image/font"
	"golang.org/x/image/font/inconsolata"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"
)

// PNG returns the chart as an image of width by height pixels. Its font has Latin letters only.
func (c *Chart) PNG(width, height int) ([]byte, error) {
	img := raster{image.NewRGBA(image.Rect(0, 0, width, height))}
	c.render(img, width, height)
	var out bytes.Buffer
	err := png.Encode(&out, img.RGBA)
	return out.Bytes(), err
}

type raster struct{ *image.RGBA }

// rasterize returns the fraction of each pixel of box that polygons cover.
func rasterize(box image.Rectangle, polygons [][]point) *image.Alpha {
	mask, outline := image.NewAlpha(box), vector.NewRasterizer(box.Dx(), box.Dy())
	for _, polygon := range polygons {
		outline.MoveTo(float32(polygon[0].x), float32(polygon[0].y))
		for _, p := range polygon[1:] {
			outline.LineTo(float32(p.x), float32(p.y))
		}
		outline.ClosePath()
	}
	outline.Draw(mask, box, image.Opaque, image.Point{})
	return mask
}

func (r raster) fill(polygons [][]point, colour color.NRGBA) {
	if len(polygons) > 0 {
		draw.DrawMask(r.RGBA, r.Rect, image.NewUniform(colour), image.Point{}, rasterize(r.Rect, polygons), image.Point{}, draw.Over)
	}
}

// stroke fills a rectangle around each segment. All have the same winding order, so overlaps do not cancel.
func (r raster) stroke(lines [][]point, width float64, colour color.NRGBA) {
	var boxes [][]point
	for _, line := range lines {
		for i := min(1, len(line)-1); i < len(line); i++ {
			from, to := line[max(i-1, 0)], line[i]
			sin, cos := math.Sincos(math.Atan2(to.y-from.y, to.x-from.x))
			dx, dy := cos*width/2, sin*width/2
			boxes = append(boxes, []point{
				{from.x - dx + dy, from.y - dy - dx}, {to.x + dx + dy, to.y + dy - dx},
				{to.x + dx - dy, to.y + dy + dx}, {from.x - dx - dy, from.y - dy + dx},
			})
		}
	}
	r.fill(boxes, colour)
}

func (r raster) drawText(text string, position point, anchor float64) {
	drawer := font.Drawer{Dst: r.RGBA, Src: image.NewUniform(colourFromRGB(textColour)), Face: inconsolata.Regular8x16}
	text = strings.Map(func(r rune) rune {
		if _, ok := drawer.Face.GlyphAdvance(r); !ok {
			return '?'
		}
		return r
	}, strings.ReplaceAll(text, "…", "~"))
	drawer.Dot = fixed.P(int(position.x-anchor*float64(drawer.MeasureString(text).Round())), int(position.y)+5)
	drawer.DrawString(text)
}
