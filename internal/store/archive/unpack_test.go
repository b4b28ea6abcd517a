//go:build unix

package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
)

func file(name string) tar.Header { return tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644} }
func dir(name string) tar.Header {
	return tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: 0o755}
}
func link(name, target string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}
}

func pack(t testing.TB, headers ...tar.Header) *bytes.Buffer {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, header := range headers {
		if header.PAXRecords == nil {
			header.Format = tar.FormatGNU
		}
		check(t, w.WriteHeader(&header))
	}
	check(t, w.Close())
	return &packed
}

// sandbox is a folder to unpack in, beside a file that must stay as it is.
type sandbox struct{ outer, inner, victim string }

func newSandbox(t *testing.T) sandbox {
	outer := t.TempDir()
	s := sandbox{outer, filepath.Join(outer, "inner"), filepath.Join(outer, "victim")}
	check(t, errors.Join(os.Mkdir(s.inner, 0o755), os.WriteFile(s.victim, []byte("safe"), 0o600)))
	t.Cleanup(func() { check(t, Remove(s.inner)) })
	return s
}

// unpack fails the test on any harm, whatever Unpack returns.
func (s sandbox) unpack(t *testing.T, packed *bytes.Buffer) error {
	before, err := os.Stat(s.outer)
	check(t, err)
	room := int64(packed.Len())
	outcome := unpack(t, packed, s.inner)

	after, err := os.Stat(s.outer)
	check(t, err)
	beside, err := os.ReadDir(s.outer)
	check(t, err)
	victim, err := os.Lstat(s.victim)
	check(t, err)
	victimChanged := victim.Size() != 4 || victim.Mode() != 0o600 || victim.Sys().(*syscall.Stat_t).Nlink != 1
	if len(beside) != 2 || after.Mode() != before.Mode() || victimChanged {
		t.Errorf("something outside the folder changed: %v, %v", beside, victim)
	}
	_ = filepath.Walk(s.inner, func(path string, info fs.FileInfo, _ error) error {
		if info != nil && info.Mode()&^(fs.ModePerm|fs.ModeDir|fs.ModeSymlink) != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		if info != nil && info.Mode().IsRegular() {
			room -= info.Size()
		}
		return nil
	})
	if room < 0 {
		t.Errorf("%d more bytes were written than read", -room)
	}
	return outcome
}

func hostilePacks(victim string) map[string][]tar.Header {
	extended := map[string]string{"SCHILY.xattr.user.a": "b"}
	return map[string][]tar.Header{
		"parent":                  {file("../escaped")},
		"parent further in":       {dir("a"), file("a/../../escaped")},
		"the parent's mode":       {dir("..")},
		"the folder's own mode":   {dir(".")},
		"absolute":                {file(victim)},
		"no name":                 {file("")},
		"unclean":                 {dir("a"), file("a//b")},
		"through a link":          {link("link", ".."), file("link/escaped")},
		"through an inner link":   {dir("a"), link("link", "a"), file("link/b")},
		"file onto a link":        {link("link", "../victim"), file("link")},
		"file onto a loose link":  {link("link", "../escaped"), file("link")},
		"folder onto a link":      {link("link", ".."), dir("link")},
		"link onto a folder":      {dir("a"), link("a", ".."), file("a/escaped")},
		"link in another case":    {link("LINK", ".."), file("link/escaped")},
		"file twice":              {file("a"), file("a")},
		"folder twice":            {dir("a"), dir("a")},
		"back in a closed folder": {dir("a"), dir("b"), file("a/c")},
		"hard link":               {{Typeflag: tar.TypeLink, Name: "hard", Linkname: "../victim"}},
		"inner hard link":         {file("a"), {Typeflag: tar.TypeLink, Name: "hard", Linkname: "a"}},
		"pipe":                    {{Typeflag: tar.TypeFifo, Name: "pipe"}},
		"character device":        {{Typeflag: tar.TypeChar, Name: "null", Devmajor: 1, Devminor: 3}},
		"block device":            {{Typeflag: tar.TypeBlock, Name: "disk"}},
		"sparse file":             {{Typeflag: tar.TypeGNUSparse, Name: "vast"}},
		"extended header":         {{Typeflag: tar.TypeReg, Name: "a", PAXRecords: extended}},
		"endless name":            {file(strings.Repeat("a/", maxNameLength) + "b")},
	}
}

func TestHostilePacksAreRefused(t *testing.T) {
	for name := range hostilePacks("") {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t)
			if err := s.unpack(t, pack(t, hostilePacks(s.victim)[name]...)); err == nil {
				t.Error("it was accepted")
			}
		})
	}
}

// Whether this is refused depends on the file system.
func TestNamesThatDifferByCaseAreNeverMerged(t *testing.T) {
	s := newSandbox(t)
	err := s.unpack(t, pack(t, link("A", ".."), link("B", "../victim"), dir("a"), file("a/escaped"), file("b")))
	if entries, _ := os.ReadDir(s.inner); !errors.Is(err, fs.ErrExist) && (err != nil || len(entries) != 4) {
		t.Errorf("got %v, %v", entries, err)
	}
}

func TestSpecialModeBitsAreDropped(t *testing.T) {
	folder, program := dir("a"), file("a/b")
	folder.Mode, program.Mode = 0o3755, 0o6755|int64(fs.ModeSetuid)
	check(t, newSandbox(t).unpack(t, pack(t, folder, program)))
}

func TestManyEntriesHoldFewFoldersOpen(t *testing.T) {
	var limit syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 64, Max: limit.Max}))
	defer func() { check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()
	var headers []tar.Header
	for i := range 200 {
		headers = append(headers, dir(fmt.Sprint(i)), file(fmt.Sprint(i, "/a")))
	}
	check(t, newSandbox(t).unpack(t, pack(t, headers...)))
}

func TestSizeThatThePackDoesNotHoldIsRefused(t *testing.T) {
	var packed bytes.Buffer
	check(t, tar.NewWriter(&packed).WriteHeader(&tar.Header{Name: "vast", Size: 1 << 50, Format: tar.FormatGNU}))
	if err := newSandbox(t).unpack(t, &packed); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func TestDamageIsReportedAheadOfItsEffects(t *testing.T) {
	damage := errors.New("wrong hash")
	garbage := strings.NewReader(strings.Repeat("x", 2000))
	for _, packed := range []io.Reader{pack(t, file("a")), pack(t, file("../a")), garbage} {
		root, err := os.OpenRoot(t.TempDir())
		check(t, err)
		if err := Unpack(io.MultiReader(packed, iotest.ErrReader(damage)), root); !errors.Is(err, damage) {
			t.Errorf("got %v", err)
		}
		root.Close()
	}
}

func validPack(t testing.TB) *bytes.Buffer {
	locked := dir("a")
	secret := file("a/b/secret")
	out := link("a.link", "../victim")
	locked.Mode, secret.Mode, out.Mode = 0o500, 0o400, 0o777
	return pack(t, locked, dir("a/b"), secret, dir("a/empty"), out, file("z"))
}

func TestEmptyFoldersLinksAndModesSurvive(t *testing.T) {
	s := newSandbox(t)
	check(t, s.unpack(t, validPack(t)))
	var again bytes.Buffer
	check(t, Pack(&again, s.inner, KeepLinks))
	if !bytes.Equal(again.Bytes(), validPack(t).Bytes()) {
		t.Error("the folder packs differently")
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(validPack(f).Bytes())
	for _, headers := range hostilePacks("../victim") {
		f.Add(pack(f, headers...).Bytes())
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		// With wrong checksums, nearly every change would be refused before it reached our code.
		packed = bytes.Clone(packed)
		for rest := packed; len(rest) >= 512; rest = rest[512:] {
			if bytes.HasPrefix(rest[257:], []byte("ustar")) {
				copy(rest[148:], "        ")
				var sum int
				for _, b := range rest[:512] {
					sum += int(b)
				}
				copy(rest[148:], fmt.Sprintf("%06o\x00", sum))
			}
		}
		_ = newSandbox(t).unpack(t, bytes.NewBuffer(packed))
	})
}
