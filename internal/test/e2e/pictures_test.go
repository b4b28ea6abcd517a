package e2e

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"fmt"
	"html"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/test/testenv"
)

// awkwardName has what a shell, ImageMagick, a link, a page or a table could each misread.
const awkwardName = `été 2024/Zoë's "best", <b>&amp; 100%d #1 [2].JPG`

// pictureExample copies an example and links a folder of pictures into it, as its README says to.
// The steps in pins are kept to a kind of site, so that pictures cross between the tiers.
func pictureExample(t *testing.T, name string, pins map[string]string, pictures map[string][]byte) string {
	t.Helper()
	// Other programs are also called convert.
	testenv.Program(t, "mogrify")
	dir := example(t, name)
	folder := t.TempDir()
	workflow := string(read(t, dir, "workflow.yaml"))
	for step, kind := range pins {
		workflow = strings.Replace(workflow, "\n  "+step+":\n", "\n  "+step+":\n    where: "+kind+"\n", 1)
	}
	write(t, dir, "workflow.yaml", workflow)
	for name, data := range pictures {
		if err := os.MkdirAll(filepath.Join(folder, filepath.Dir(name)), 0o700); err != nil {
			t.Fatal(err)
		}
		write(t, folder, name, string(data))
	}
	if err := os.Symlink(folder, filepath.Join(dir, "pictures")); err != nil {
		t.Fatal(err)
	}
	return dir
}

func asPNG(t *testing.T, picture image.Image) []byte {
	t.Helper()
	var data bytes.Buffer
	if err := png.Encode(&data, picture); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func asJPEG(t *testing.T, picture image.Image) []byte {
	t.Helper()
	var data bytes.Buffer
	if err := jpeg.Encode(&data, picture, &jpeg.Options{Quality: 90}); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

// asSidewaysJPEG saves a picture as a camera held upright does: on its side, with an EXIF tag that says so.
func asSidewaysJPEG(t *testing.T, picture image.Image) []byte {
	t.Helper()
	size := picture.Bounds().Size()
	turned := image.NewRGBA(image.Rect(0, 0, size.Y, size.X))
	for y := range size.Y {
		for x := range size.X {
			turned.Set(y, size.X-1-x, picture.At(x, y))
		}
	}
	const exif = "Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01" + // one entry follows
		"\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00" + // orientation 6: turn it clockwise
		"\x00\x00\x00\x00"
	start := binary.BigEndian.AppendUint16([]byte("\xff\xd8\xff\xe1"), uint16(len(exif)+2))
	return append(append(start, exif...), asJPEG(t, turned)[2:]...)
}

func readJPEG(t *testing.T, path ...string) image.Image {
	t.Helper()
	picture, err := jpeg.Decode(bytes.NewReader(read(t, path...)))
	if err != nil {
		t.Fatalf("%s: %v", filepath.Join(path...), err)
	}
	return picture
}

// twoBands is a picture whose upper and lower halves are each of one colour.
func twoBands(width, height int, upper, lower color.Color) image.Image {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(picture, picture.Rect, image.NewUniform(lower), image.Point{}, draw.Src)
	draw.Draw(picture, image.Rect(0, 0, width, height/2), image.NewUniform(upper), image.Point{}, draw.Src)
	return picture
}

// looksLike allows for what JPEG does to a colour.
func looksLike(got color.Color, want color.RGBA) bool {
	c := color.RGBAModel.Convert(got).(color.RGBA)
	near := func(a, b uint8) bool { return max(a, b)-min(a, b) < 70 }
	return near(c.R, want.R) && near(c.G, want.G) && near(c.B, want.B)
}

var (
	pureRed   = color.RGBA{R: 255, A: 255}
	pureGreen = color.RGBA{G: 255, A: 255}
	pureBlue  = color.RGBA{B: 255, A: 255}
	pureWhite = color.RGBA{R: 255, G: 255, B: 255, A: 255}
)

func TestImagesExample(t *testing.T) {
	pins := map[string]string{"enhance": "vm", "thumbnail": "function"}
	dir := pictureExample(t, "images", pins, map[string][]byte{
		awkwardName: asSidewaysJPEG(t, twoBands(300, 400, pureRed, pureBlue)),
		"a.jpeg":    asJPEG(t, twoBands(2000, 500, pureGreen, pureRed)),
		"a.png":     asPNG(t, twoBands(120, 90, color.Transparent, pureBlue)),
		"._a.jpeg":  []byte("what macOS leaves on a memory card"),
		"notes.txt": []byte("not a picture"),
	})
	want := map[string]struct {
		size         image.Point
		upper, lower color.RGBA
	}{
		awkwardName: {image.Pt(300, 400), pureRed, pureBlue},
		"a.jpeg":    {image.Pt(1600, 400), pureGreen, pureRed},
		"a.png":     {image.Pt(120, 90), pureWhite, pureBlue},
	}
	report, _ := run(t, dir)
	requireAllTiers(t, report)

	page := string(read(t, dir, "album", "index.html"))
	figurePattern := regexp.MustCompile(`href="([^"]*)"><img src="([^"]*)".*<figcaption>([^<]*)<`)
	figures := figurePattern.FindAllStringSubmatch(page, -1)
	if len(figures) != len(want) {
		t.Fatalf("the page shows %d pictures, want %d:\n%s", len(figures), len(want), page)
	}
	for _, figure := range figures {
		name := html.UnescapeString(figure[3])
		original, known := want[name]
		if !known {
			t.Fatalf("the page shows %q twice, or it is no picture", name)
		}
		delete(want, name)
		for link, size := range map[string]image.Point{figure[1]: original.size, figure[2]: image.Pt(200, 200)} {
			target, err := url.Parse(html.UnescapeString(link))
			if err != nil {
				t.Fatal(err)
			}
			picture := readJPEG(t, dir, "album", target.Path)
			if got := picture.Bounds().Size(); got != size {
				t.Errorf("%s measures %v, want %v", target.Path, got, size)
			}
			upper := picture.At(size.X/2, size.Y/4)
			lower := picture.At(size.X/2, size.Y*3/4)
			if !looksLike(upper, original.upper) || !looksLike(lower, original.lower) {
				t.Errorf("%s is %v above %v, want %v above %v",
					target.Path, upper, lower, original.upper, original.lower)
			}
			if bytes.Contains(read(t, dir, "album", target.Path), []byte("Exif\x00")) {
				t.Errorf("%s still has its EXIF data", target.Path)
			}
		}
	}
}

// portrait is the US Navy's photograph of Grace Hopper that Matplotlib ships, and where her face is.
func portrait(t *testing.T) (picture image.Image, nose image.Point) {
	t.Helper()
	const path = "/usr/share/matplotlib/mpl-data/sample_data/grace_hopper.jpg"
	if _, err := os.Stat(path); err != nil {
		testenv.Missing(t, "the portrait in Debian's python-matplotlib-data")
	}
	return readJPEG(t, path), image.Pt(265, 220)
}

func TestFacesExample(t *testing.T) {
	const cascade = "/usr/share/opencv4/haarcascades/haarcascade_frontalface_alt2.xml"
	const probe = "import cv2; assert not cv2.CascadeClassifier('" + cascade + "').empty()"
	if err := command(t, ".", "/usr/bin/python3", "-c", probe).Run(); err != nil {
		testenv.Missing(t, "Debian's python3-opencv and opencv-data")
	}
	one, nose := portrait(t)
	size := one.Bounds().Size()
	beside := image.Pt(size.X, 0)
	// In grey, which must not take the colour out of the frames.
	two := image.NewGray(image.Rect(0, 0, 2*size.X, size.Y))
	draw.Draw(two, one.Bounds(), one, image.Point{}, draw.Src)
	draw.Draw(two, one.Bounds().Add(beside), one, image.Point{}, draw.Src)
	// Her uniform has a photograph's detail, and no face.
	uniform := two.SubImage(image.Rect(0, 360, size.X, size.Y))

	dir := pictureExample(t, "faces", map[string]string{"detect": "function", "mark": "vm"}, map[string][]byte{
		awkwardName: asSidewaysJPEG(t, one),
		"a.png":     asPNG(t, two),
		"a.jpeg":    asJPEG(t, uniform),
	})
	script := read(t, testenv.Root(), "examples", "faces", "detect.py")
	write(t, dir, "detect.py", string(script))
	want := map[string][]image.Point{awkwardName: {nose}, "a.png": {nose, nose.Add(beside)}, "a.jpeg": nil}
	report, _ := run(t, dir)
	requireAllTiers(t, report)

	rows, err := csv.NewReader(bytes.NewReader(read(t, dir, "faces.csv"))).ReadAll()
	if err != nil || len(rows) != 1+len(want) {
		t.Fatalf("the report is %q (%v), want a header and %d rows", rows, err, len(want))
	}
	for _, row := range rows[1:] {
		name := row[0]
		boxes := strings.Fields(row[2])
		noses, known := want[name]
		if !known || row[1] != strconv.Itoa(len(noses)) || len(boxes) != len(noses) {
			t.Fatalf("the report has %q, want faces at %v", row, want)
		}
		delete(want, name)
		marked := readJPEG(t, dir, "marked", "pictures", name+".jpg")
		for i, text := range boxes {
			var corner, extent image.Point
			if _, err := fmt.Sscanf(text, "%dx%d+%d+%d", &extent.X, &extent.Y, &corner.X, &corner.Y); err != nil {
				t.Fatalf("%q: %v", text, err)
			}
			offset := corner.Add(extent.Div(2)).Sub(noses[i])
			centred := offset.In(image.Rect(-30, -30, 30, 30))
			if !centred || extent.X < 150 || extent.X > 300 {
				t.Errorf("%s has the box %s, want one that fits the face around %v", name, text, noses[i])
			}
			if edge := marked.At(corner.X+extent.X/2, corner.Y); !looksLike(edge, pureGreen) {
				t.Errorf("%s has no frame at %s: its edge is %v", name, text, edge)
			}
			if looksLike(marked.At(noses[i].X, noses[i].Y), pureGreen) {
				t.Errorf("the frame in %s covers the face", name)
			}
		}
	}
}

func TestPictureExamplesSayWhenThereAreNoPictures(t *testing.T) {
	for _, name := range []string{"images", "faces"} {
		missing := example(t, name)
		empty := example(t, name)
		if err := os.Mkdir(filepath.Join(empty, "pictures"), 0o700); err != nil {
			t.Fatal(err)
		}
		for _, dir := range []string{missing, empty} {
			said, err := command(t, dir, program(), "run", ".").CombinedOutput()
			if err == nil || !regexp.MustCompile(`matches nothing in \S*pictures`).Match(said) {
				t.Errorf("%s with no pictures: %v\n%s", name, err, said)
			}
		}
	}
}
