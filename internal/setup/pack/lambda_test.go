package pack_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tierwise/tierwise/internal/test/lambdarie"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/platform"
)

func TestTheZipRunsATaskOnLambdasEmulator(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "greet"), []byte("#!/bin/sh\necho \"hello, $1\"\n"), 0o600)
	made := mustPackage(t, dir, "lambda", "--add", "greet", "--json").decode(t)
	want := []string{"tierwise-lambda/function.zip", "tierwise-lambda/template.yaml"}
	if !slices.Equal(made.Files, want) {
		t.Fatalf("it wrote %v, want %v", made.Files, want)
	}
	archive, err := zip.OpenReader(filepath.Join(dir, made.Files[0]))
	check(t, err)
	defer archive.Close()
	task := t.TempDir()
	check(t, os.CopyFS(task, archive))

	// The emulator passes its PATH on, as Lambda does the template's.
	search := readTemplate(t, filepath.Join(dir, made.Files[1])).Resources.Function.Properties.searchPath(t)
	t.Setenv("PATH", strings.ReplaceAll(search, "/var/task", task)+":"+os.Getenv("PATH"))
	site := platform.NewSite("fn", platform.Function)
	reach := lambdarie.Start(t, filepath.Join(task, "bootstrap"))
	site.Reach.Lambda = &reach
	if got := outputOf(t, site, "greet Lambda >out"); got != "hello, Lambda\n" {
		t.Errorf("the task wrote %q", got)
	}
}

func TestTheZipDependsOnlyOnContent(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "tools", "b"), []byte("b"), 0o700)
	write(t, filepath.Join(dir, "tools", "share", "table"), []byte("data"), 0o600)
	write(t, filepath.Join(dir, "a"), []byte("a"), 0o600)
	mustPackage(t, dir, "lambda", "--add", "tools", "--add", "a", "-o", ".")
	first := read(t, dir, "function.zip")
	check(t, os.Chtimes(filepath.Join(dir, "a"), time.Time{}, time.Unix(1e9, 0)))
	mustPackage(t, dir, "lambda", "--add", "a", "--add", "tools", "-o", ".")
	if !bytes.Equal(first, read(t, dir, "function.zip")) {
		t.Error("the second zip differs")
	}
	archive, err := zip.NewReader(bytes.NewReader(first), int64(len(first)))
	check(t, err)
	var got []string
	for _, file := range archive.File {
		got = append(got, fmt.Sprintf("%s %o", file.Name, file.Mode()))
	}
	if want := []string{"bin/a 755", "bin/b 755", "bin/share/table 644", "bootstrap 755"}; !slices.Equal(got, want) {
		t.Errorf("the zip holds %q, want %q", got, want)
	}
	bootstrap, err := fs.ReadFile(archive, "bootstrap")
	if err != nil || !bytes.Equal(bootstrap, read(t, program())) {
		t.Errorf("bootstrap is not the program (%v)", err)
	}
}

func TestTheLambdaGuideCanBePasted(t *testing.T) {
	dir := t.TempDir()
	dynamic := testenv.Program(t, "env")
	got := mustPackage(t, dir, "lambda", "--output="+awkwardFolder, "--name", "null", "--add", dynamic)
	expectAll(t, got.stderr, "warning: ", "dynamically linked")
	calls, sites := follow(t, dir, got.stdout)
	key := fmt.Sprintf("code/%.8x.zip", sha256.Sum256(read(t, dir, awkwardFolder, "function.zip")))
	expectAll(t, calls, "deploy --stack-name null", "/"+key+"\n", "CodeKey="+key+"\n")

	template := readTemplate(t, filepath.Join(dir, awkwardFolder, "template.yaml"))
	site := sites.Only(platform.Function)
	defaults := template.Parameters
	sameSize := site.Memory == defaults.Memory.Default*(1<<20) && site.Disk == defaults.Disk.Default*(1<<20)
	if site.Reach.Lambda.Name != "null" || !sameSize || site.Timeout != defaults.Timeout.Default {
		t.Errorf("the site is %+v, and the template's defaults %+v", site, defaults)
	}
	prefix := sites.Only(platform.Store).Reach.S3.Prefix
	expectAll(t, string(read(t, dir, awkwardFolder, "template.yaml")), "${Bucket.Arn}/"+prefix+"/*")
}

func TestLambdaRefusals(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "mine", "template.yaml"), []byte("mine"), 0o644)
	write(t, filepath.Join(dir, "other", "mine"), nil, 0o644)
	write(t, filepath.Join(dir, "nested", "mine", "file"), nil, 0o644)
	write(t, filepath.Join(dir, "template.yaml"), nil, 0o644)
	write(t, filepath.Join(dir, "huge"), nil, 0o644)
	check(t, os.Truncate(filepath.Join(dir, "huge"), 250<<20))
	foreign := read(t, program())
	const machineField, riscV = 18, 243
	foreign[machineField] = riscV
	write(t, filepath.Join(dir, "foreign"), foreign, 0o755)
	for cause, flags := range map[string][]string{
		"Lambda allows 250":                   {"--add", "huge"},
		"absent: no such file":                {"--add", "absent"},
		"would both be bin/template.yaml":     {"--add", "mine", "--add", "template.yaml"},
		"bin/mine would be both":              {"--add", "nested", "--add", "other/mine"},
		"foreign is built for linux/EM_RISCV": {"--add", "foreign"},
		"amd64 or arm64":                      {"--arch", "x86"},
		"cannot name a function":              {"--name", "a b"},
		"template.yaml was not written by":    {"-o", "mine"},
		"-o takes a folder":                   {"-o", "huge"},
	} {
		tryPackage(t, dir, "lambda", flags...).expectRefusal(t, 2, cause)
	}
	zips, _ := filepath.Glob(filepath.Join(dir, "*", "*.zip"))
	if len(zips) > 0 || string(read(t, dir, "mine", "template.yaml")) != "mine" {
		t.Errorf("a refusal wrote %v, or replaced the user's template", zips)
	}
}
