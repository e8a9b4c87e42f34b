package chart

import (
	"image"
	"image/color"
	"strings"

	"github.com/mattn/go-runewidth"
)

// canvas is a drawing surface, in pixels from its top left.
type canvas interface {
	fill(polygons [][]point, colour color.NRGBA)
	stroke(lines [][]point, width float64, colour color.NRGBA)
	// drawText draws a line of text that is vertically centred on position.y. anchor is the fraction of its width to
	// the left of position.x.
	drawText(text string, position point, anchor float64)
}

// The size of a character in an image, in pixels.
const (
	glyphWidth = 8
	lineHeight = 20
)

func colourFromRGB(hex uint32) color.NRGBA {
	return color.NRGBA{R: uint8(hex >> 16), G: uint8(hex >> 8), B: uint8(hex), A: 0xff}
}

const (
	backgroundColour = 0xffffff
	gridColour       = 0xe4e4e4
	textColour       = 0x333333
)

func (l layer) selectColour(i int) color.NRGBA {
	if l.shade > 0 {
		return color.NRGBA{R: uint8(240 - 235*l.shade), G: uint8(248 - 200*l.shade), B: uint8(255 - 140*l.shade), A: 0xff}
	}
	palette := []uint32{0x1f6fb2, 0xe08a1e, 0x2e9b62, 0xcf4446, 0x8a5fb8, 0x2aa7b8, 0x8c6a4f, 0xd877b0, 0x777777, 0xa6a826}
	return colourFromRGB(palette[i%len(palette)])
}

// viewport is the pixel rectangle of the plot area.
type viewport image.Rectangle

func (f viewport) toPixel(p point) point {
	return point{float64(f.Min.X) + p.x*float64(f.Max.X-f.Min.X), float64(f.Max.Y) - p.y*float64(f.Max.Y-f.Min.Y)}
}

func (f viewport) toPixels(shapes [][]point) [][]point {
	out := make([][]point, len(shapes))
	for i, shape := range shapes {
		for _, p := range shape {
			out[i] = append(out[i], f.toPixel(p))
		}
	}
	return out
}

// render draws the chart on a canvas of width by height pixels.
func (c *Chart) render(target canvas, width, height int) {
	target.fill([][]point{newRectangle(0, 0, float64(width), float64(height))}, colourFromRGB(backgroundColour))
	f := viewport(image.Rect(0, 3*lineHeight, width-3*glyphWidth, height-4*lineHeight))
	r := resolution{1, 1, width / glyphWidth, (f.Max.Y - f.Min.Y) / lineHeight}
	f.Min.X = min((measureTickWidth(c.buildScene(r).yTicks)+3)*glyphWidth, width/2)
	r.width, r.height, r.characters = f.Max.X-f.Min.X, f.Max.Y-f.Min.Y, (f.Max.X-f.Min.X)/glyphWidth
	if c.Kind == Scatter {
		r.width, r.height = r.width/2, r.height/2 // a dot covers more than 2 by 2 pixels
	}
	s := c.buildScene(r)
	drawAxes(target, f, s, float64(width))
	for _, i := range c.drawOrder(s) {
		l := s.layers[i]
		colour := l.selectColour(i)
		if target.stroke(f.toPixels(l.lines), 1.5, colour); c.Kind == Area && !c.Stacked {
			colour.A = 0x70
		}
		target.fill(f.toPixels(l.polygons), colour)
		var dotPaths [][]point
		for _, p := range l.dots {
			dotPaths = append(dotPaths, []point{f.toPixel(p)})
		}
		target.stroke(dotPaths, 4, colour)
	}
	availableWidth := width/glyphWidth - 2
	target.drawText(truncateText(c.Titles[0], availableWidth), point{float64(width) / 2, lineHeight}, 0.5)
	target.drawText(truncateText(c.Titles[1], availableWidth), point{f.toPixel(point{0.5, 0}).x, float64(f.Max.Y + 2*lineHeight)}, 0.5)
	target.drawText(truncateText(c.Titles[2], availableWidth), point{glyphWidth, 2 * lineHeight}, 0)
	drawLegend(target, s, point{2 * glyphWidth, float64(height - lineHeight)}, availableWidth)
}

func drawAxes(target canvas, f viewport, s scene, width float64) {
	var grid [][]point
	for _, t := range s.yTicks {
		position := f.toPixel(point{0, t.position})
		grid = append(grid, []point{{0, t.position}, {1, t.position}})
		target.drawText(truncateText(t.text, f.Min.X/glyphWidth-1), point{position.x - glyphWidth, position.y}, 1)
	}
	usedWidth := 0.0
	for _, t := range s.xTicks {
		position, halfWidth := f.toPixel(point{t.position, 0}), float64(runewidth.StringWidth(t.text)*glyphWidth)/2
		if position.x = min(max(position.x, halfWidth), width-halfWidth); position.x-halfWidth >= usedWidth {
			grid, usedWidth = append(grid, []point{{t.position, 0}, {t.position, 1}}), position.x+halfWidth+glyphWidth
			target.drawText(t.text, point{position.x, position.y + lineHeight*0.8}, 0.5)
		}
	}
	target.stroke(f.toPixels(grid), 1, colourFromRGB(gridColour))
}

// drawLegend draws the legend on one line of at most availableWidth characters.
func drawLegend(target canvas, s scene, position point, availableWidth int) {
	const keyWidth = 4
	for i, l := range s.layers {
		if name := truncateText(strings.TrimSpace(l.name), availableWidth-keyWidth); name != "" && availableWidth > keyWidth {
			target.fill([][]point{newRectangle(position.x, position.y-5, position.x+10, position.y+5)}, l.selectColour(i))
			target.drawText(name, point{position.x + 2*glyphWidth, position.y}, 0)
			width := runewidth.StringWidth(name) + keyWidth
			position.x, availableWidth = position.x+float64(width*glyphWidth), availableWidth-width
		}
	}
}
