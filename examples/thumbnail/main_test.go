package main

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"testing"

	"github.com/wasmrunner/wasm-runner/sdk/sdktest"
)

// stripes is a PNG of black and white columns.
func stripes(t *testing.T, size image.Point) []byte {
	picture := image.NewGray(image.Rectangle{Max: size})
	for i := range picture.Pix {
		picture.Pix[i] = uint8(i % size.X % 2 * 255)
	}
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestFitsTheSquareAndAverages(t *testing.T) {
	t.Setenv("SIZE", "10")
	for _, c := range []struct {
		from, to image.Point
		corner   uint8
	}{
		{image.Pt(40, 20), image.Pt(10, 5), 127},
		{image.Pt(14, 71), image.Pt(1, 10), 127},
		{image.Pt(1000, 1), image.Pt(10, 1), 127},
		{image.Pt(4, 3), image.Pt(4, 3), 255},
	} {
		output, err := new(sdktest.Job).Run(stripes(t, c.from))
		if err != nil {
			t.Fatal(err)
		}
		small, err := png.Decode(bytes.NewReader(output))
		if err != nil {
			t.Fatal(err)
		}
		corner := color.GrayModel.Convert(small.At(c.to.X-1, c.to.Y-1))
		if small.Bounds().Size() != c.to || corner != (color.Gray{Y: c.corner}) {
			t.Errorf("%v became %v with the corner %v", c.from, small.Bounds().Size(), corner)
		}
	}
}

func TestBadPicturesAreNotRetried(t *testing.T) {
	for name, payload := range map[string][]byte{
		"text":      []byte("hello"),
		"truncated": stripes(t, image.Pt(40, 40))[:50],
		"huge":      []byte("GIF89a\xff\xff\xff\xff\x00\x00\x00"),
	} {
		if _, err := new(sdktest.Job).Run(payload); !sdktest.IsPermanent(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
