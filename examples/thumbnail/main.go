// Thumbnail turns a PNG, JPEG or GIF payload into a PNG that fits in a square of
// SIZE pixels. It does not apply EXIF orientation.
package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	_ "image/gif"
	_ "image/jpeg"
	"image/png"
	"os"
	"strconv"

	"github.com/wasmrunner/wasm-runner/sdk"
)

// maxPixels keeps a small file that claims a huge size within the memory limit.
const maxPixels = 25_000_000

func init() { sdk.HandleBytes(thumbnail) }

func main() {}

func thumbnail(_ context.Context, payload []byte) ([]byte, error) {
	size, err := strconv.Atoi(cmp.Or(os.Getenv("SIZE"), "128"))
	if err != nil || size < 1 {
		return nil, sdk.Permanent(fmt.Errorf("SIZE is %q, not a positive number of pixels", os.Getenv("SIZE")))
	}
	picture, err := decode(payload)
	if err != nil {
		return nil, sdk.Permanent(fmt.Errorf("the payload is not a usable PNG, JPEG or GIF: %w", err))
	}
	var out bytes.Buffer
	err = png.Encode(&out, shrink(picture, size))
	return out.Bytes(), err
}

func decode(file []byte) (image.Image, error) {
	config, _, err := image.DecodeConfig(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	if pixels := config.Width * config.Height; pixels < 1 || pixels > maxPixels {
		return nil, fmt.Errorf("it is %d by %d, and must have 1 to %d pixels", config.Width, config.Height, maxPixels)
	}
	picture, _, err := image.Decode(bytes.NewReader(file))
	return picture, err
}

// shrink makes each pixel the average of those it covers. It never enlarges.
func shrink(source image.Image, size int) *image.RGBA {
	from := source.Bounds()
	longest := max(from.Dx(), from.Dy(), size)
	width, height := max(from.Dx()*size/longest, 1), max(from.Dy()*size/longest, 1)
	small := image.NewRGBA(image.Rect(0, 0, width, height))
	// One band of the source at a time is converted to RGBA.
	band := image.NewRGBA(image.Rect(0, 0, from.Dx(), from.Dy()/height+1))
	for y := range height {
		top, bottom := y*from.Dy()/height, (y+1)*from.Dy()/height
		draw.Draw(band, band.Rect, source, from.Min.Add(image.Pt(0, top)), draw.Src)
		for x := range width {
			small.SetRGBA(x, y, average(band, image.Rect(x*from.Dx()/width, 0, (x+1)*from.Dx()/width, bottom-top)))
		}
	}
	return small
}

func average(picture *image.RGBA, area image.Rectangle) color.RGBA {
	var sum [4]int
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for i, channel := range picture.Pix[picture.PixOffset(area.Min.X, y):picture.PixOffset(area.Max.X, y)] {
			sum[i%4] += int(channel)
		}
	}
	n := area.Dx() * area.Dy()
	return color.RGBA{R: uint8(sum[0] / n), G: uint8(sum[1] / n), B: uint8(sum[2] / n), A: uint8(sum[3] / n)}
}
