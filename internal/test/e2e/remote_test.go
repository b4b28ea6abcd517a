//go:build linux

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/internal/test/minio"
	"github.com/tierwise/tierwise/internal/test/slurm"
	"github.com/tierwise/tierwise/internal/test/sshd"
)

const megabyte = 1 << 20

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}

// bytesIn is the size of the files in a folder, which need not exist.
func bytesIn(dir ...string) (total int64) {
	_ = filepath.Walk(filepath.Join(dir...), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
		return nil
	})
	return total
}

// stock is what 'tierwise files' says of a file.
func (tr trial) stock(env, name string) ledger.Stock {
	tr.Helper()
	var listed struct{ Files []ledger.Stock }
	tr.check(json.Unmarshal([]byte(tr.start(env, "files", "--json").ends(0)), &listed))
	i := slices.IndexFunc(listed.Files, func(s ledger.Stock) bool { return s.Name == name })
	if i < 0 {
		tr.Fatalf("%s is not among %+v", name, listed.Files)
	}
	return listed.Files[i]
}

// reversing reads the files under a name, writes large outputs beside them, and brings home their sizes.
func reversing(folder string) string {
	return fmt.Sprintf(`tasks:
  turn:
    each: {f: {glob: "%[1]s/in/*.bin"}}
    inputs: "{f}"
    outputs: "%[1]s/out/{f.name}"
    env: MARKS
    run: %[2]s{f.stem}; cat {inputs} {inputs} > {outputs}
  count:
    inputs: {from: turn}
    outputs: total.txt
    run: cat {inputs} | wc -c > {outputs}
`, folder, mark)
}

func TestWorkGoesToFilesOnAVM(t *testing.T) {
	data := t.TempDir()
	direct := sshd.Start(t)
	proxy, reach := sshd.NewProxy(t, direct)
	sites := "sites:\n  laptop: {kind: device, cores: 2}\n  hpc: {kind: vm, cores: 2, " + sshKey(reach) + "}\n"
	tr := newTrial(t, sites, reversing("hpc:"+data))

	tr.do("run", ".").ends(2, "hpc:"+data+"/in/*.bin")
	tr.check(os.Mkdir(filepath.Join(data, "in"), 0o777))
	first := noise(4 * megabyte)
	write(t, data, "in/a.bin", first)
	write(t, data, "in/b.bin", noise(4*megabyte))
	before := proxy.Carried()
	tr.do("run", ".").ends(0, "hpc:"+data+"/out/a.bin")
	if carried := proxy.Carried() - before; carried > megabyte/10 {
		t.Errorf("%d bytes passed between the device and the VM", carried)
	}
	if string(read(t, data, "out/a.bin")) != first+first || string(read(t, tr.dir, "total.txt")) != "16777216\n" {
		t.Error("the outputs are wrong")
	}
	if kept := bytesIn(reach.Dir, "projects"); kept > megabyte {
		t.Errorf("the VM keeps %d bytes beside the inputs and outputs", kept)
	}
	if s := tr.stock("", "hpc:"+data+"/out/b.bin"); !s.Current || s.Bytes != 8*megabyte || s.Sites[0] != "hpc" {
		t.Errorf("the output is described as %+v", s)
	}

	// A change is found where it lies, and an edit to an output is not destroyed.
	write(t, data, "in/b.bin", "new")
	write(t, data, "out/b.bin", "mine")
	if s := tr.stock("", "total.txt"); s.Current {
		t.Errorf("after a change to an input, the result is described as %+v", s)
	}
	tr.do("why", "hpc:"+data+"/out/b.bin").ends(0, "is out of date", "something else has changed it",
		"turn[hpc:"+data+"/in/b.bin]: its input hpc:"+data+"/in/b.bin changed", "4.19 MB, sha256 ")
	tr.do("run", ".").ends(0, "moved aside to hpc:"+data)
	tr.requireStarts(map[string]int{"a": 1, "b": 2})
	aside, _ := filepath.Glob(data + "/out/.set-aside/*/b.bin")
	if len(aside) != 1 || string(read(t, aside[0])) != "mine" || string(read(t, data, "out/b.bin")) != "newnew" {
		t.Errorf("the user's version is in %q", aside)
	}

	tr.do("clean").ends(0)
	tr.do("run", ".").ends(0, "up to date")
	tr.requireStarts(map[string]int{"a": 1, "b": 2})
}

func TestWorkReadsAndWritesABucket(t *testing.T) {
	bucket := minio.Start(t)
	for _, worker := range []string{"{kind: vm, cores: 2, local: true}", "{kind: function, local: true}"} {
		folder := rand.Text()
		sites := fmt.Sprintf(`sites:
  laptop: {kind: device, cores: 2}
  worker: %s
  bucket: {kind: store, s3: {bucket: %s, prefix: %s, endpoint: %q}}
`, worker, bucket.Bucket, bucket.Prefix, bucket.Endpoint)
		tr := newTrial(t, sites, reversing("s3://bucket/"+folder))
		env := strings.Join(minio.Env(), " ")
		first := noise(4 * megabyte)
		minio.Write(t, bucket, folder+"/in/a.bin", []byte(first))
		minio.Write(t, bucket, folder+"/in/b.bin", []byte(noise(4*megabyte)))

		tr.start(env, "run", ".").ends(0)
		if string(minio.Read(t, bucket, folder+"/out/a.bin")) != first+first {
			t.Error("the output is wrong")
		}
		if s := tr.stock(env, "s3://bucket/"+folder+"/in/a.bin"); slices.Contains(s.Sites, "laptop") {
			t.Errorf("an input came to the device: %+v", s)
		}
		if kept := bytesIn(tr.dir, ".tierwise", "device"); kept > megabyte {
			t.Errorf("%d bytes came to the device", kept)
		}

		minio.Write(t, bucket, folder+"/in/b.bin", []byte("new"))
		tr.start(env, "run", ".").ends(0)
		tr.start(env, "why", "s3://bucket/"+folder+"/out/b.bin").ends(0, "is up to date",
			"b.bin: 3 B, ETag-based version")
		tr.start(env, "clean").ends(0)
		tr.start(env, "run", ".").ends(0, "up to date")
		tr.requireStarts(map[string]int{"a": 1, "b": 2})
		if got := string(read(t, tr.dir, "total.txt")); got != "8388614\n" {
			t.Errorf("the total is %q", got)
		}
		tr.start(env+" AWS_SECRET_ACCESS_KEY=wrong", "run", ".").ends(1, "key")
	}
}

func TestRemoteOutputsSpareInputs(t *testing.T) {
	data := t.TempDir()
	write(t, data, "a", "mine")
	if err := os.Symlink(data, filepath.Join(data, "again")); err != nil {
		t.Fatal(err)
	}
	const sites = "sites:\n  laptop: {kind: device}\n  v: {kind: vm, local: true}\n"
	for _, c := range []struct{ input, output, said string }{
		{"/a", "/again/a", "is the same file as"},
		{"", "/new", "lies inside"},
		{"/absent", "/b", "v has nothing at that path"},
	} {
		const task = "tasks:\n  t: {inputs: 'v:%s', outputs: 'v:%s', run: 'echo x > {outputs}'}\n"
		newTrial(t, sites, fmt.Sprintf(task, data+c.input, data+c.output)).do("run", ".").ends(2, c.said)
	}
	if string(read(t, data, "a")) != "mine" {
		t.Error("the input was changed")
	}
}

func TestAPlanStartsNoVMUnasked(t *testing.T) {
	data := t.TempDir()
	write(t, data, "a", "12345")
	proxy, reach := sshd.NewProxy(t, sshd.Start(t))
	sites := fmt.Sprintf(`sites:
  laptop: {kind: device}
  paid: {kind: vm, %s, boot: 10, price: {per_hour: 36}, start: '%sstart', stop: '%sstop'}
`, sshKey(reach), mark, mark)
	tr := newTrial(t, sites, "tasks:\n  t: {inputs: 'paid:"+data+"/a', outputs: n, run: 'wc -c < {inputs} > n'}\n")

	tr.do("run", ".", "--budget", "0.1").ends(3, "budget")
	tr.do("plan", ".").ends(0) // it happens to be on
	tr.requireStarts(map[string]int{"start": 0, "stop": 0})
	tr.do("plan", ".", "--start-vms").ends(0)
	tr.requireStarts(map[string]int{"start": 1, "stop": 1})
	tr.do("run", ".").ends(0)
	tr.requireStarts(map[string]int{"start": 2, "stop": 2})

	proxy.Refuse()
	tr.do("plan", ".").ends(0, "as they were last seen", "--start-vms", "up to date")
	tr.do("why", "n").ends(0, "as they were last seen", "n is up to date", "paid:"+data+"/a: 5 B")
	tr.requireStarts(map[string]int{"start": 2, "stop": 2})
}

const passingOn = `tasks:
  first: {where: %s, inputs: big, outputs: mid, run: "cat big big > mid"}
  second: {where: %s, inputs: mid, outputs: out, run: "cat mid > out; echo >> out"}
  third: {where: laptop, inputs: out, outputs: n, run: "wc -c < out > n"}
results: [out, n]
`

func requireNothingCopied(tr trial, env string, siteFolder ...string) {
	tr.Helper()
	write(tr.T, tr.dir, "big", noise(2*megabyte))
	tr.start(env, "run", ".").ends(0)
	if got := string(read(tr.T, tr.dir, "n")); got != "4194305\n" {
		tr.Errorf("the result is %q", got)
	}
	// Only mid may be kept, and only once.
	if kept := bytesIn(siteFolder...) + bytesIn(tr.dir, ".tierwise", "device"); kept > 5*megabyte {
		tr.Errorf("the sites keep %d bytes", kept)
	}
	record := lastRecord(tr.T, tr.dir)
	if hops := slices.Concat(record.Planned.Hops, record.Actual.Hops); len(hops) > 0 {
		tr.Errorf("files were moved: %+v", hops)
	}
}

func TestSitesOnOneFilesystemMoveNothing(t *testing.T) {
	sites := fmt.Sprintf(`sites:
  laptop: {kind: device, filesystem: lab}
  a: {kind: vm, local: true, filesystem: lab, start: '%[1]sstart', stop: '%[1]sstop'}
  b: {kind: vm, local: true, filesystem: lab}
`, mark)
	tr := newTrial(t, sites, fmt.Sprintf(passingOn, "a", "b"))
	requireNothingCopied(tr, "", tr.dir, ".tierwise", "sites")
	tr.requireStarts(map[string]int{"start": 1, "stop": 1})
}

func TestAClusterUsesItsLoginNodesFolderInPlace(t *testing.T) {
	cluster := slurm.Start(t)
	sites := fmt.Sprintf(`sites:
  laptop: {kind: device}
  cluster: {kind: vm, cores: 2, slurm: {partition: %s, dir: %q}}
`, cluster.Reach.Partition, cluster.Reach.Dir)
	tr := newTrial(t, sites, fmt.Sprintf(passingOn, "cluster", "cluster"))
	requireNothingCopied(tr, "SLURM_CONF="+cluster.Conf, cluster.Reach.Dir, "projects")
}

func TestARemoteOutputThatIsDeletedIsMissing(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	tr := newTrial(t, deviceAndVM, "tasks:\n  t: {where: v, outputs: 'v:"+out+"', run: 'echo x > {outputs}'}\n")
	for _, flag := range []string{"--keep-plan", "--force-all"} {
		tr.check(os.RemoveAll(out))
		tr.do("run", ".").ends(0)
		tr.do("run", ".", flag).ends(0)
		tr.check(os.Remove(out))
		if s := tr.stock("", "v:"+out); s.State != ledger.Missing {
			t.Errorf("after a run with %s, it is described as %+v", flag, s)
		}
	}
}

func TestCleanNeedsNoRemoteInput(t *testing.T) {
	data := t.TempDir()
	write(t, data, "in", "12345")
	const sites = "sites:\n  d: {kind: device}\n  v: {kind: vm, local: true, start: '%[1]sstart', stop: '%[1]sstop'}\n"
	tr := newTrial(t, fmt.Sprintf(sites, mark), fmt.Sprintf(`tasks:
  t: {where: d, inputs: 'v:%[1]s/in', outputs: 'v:%[1]s/out', run: 'wc -c < {inputs} > {outputs}'}
`, data))
	tr.do("run", ".").ends(0)
	tr.check(os.Remove(data + "/in"))
	tr.do("clean").ends(0)
	started := tr.starts("start")
	tr.do("clean", "--state").ends(0, "Removed .tierwise")
	tr.requireStarts(map[string]int{"start": started})
}

func TestASiteThatFailsToListIsNoBadInput(t *testing.T) {
	const sites = "sites:\n  d: {kind: device}\n  v: {kind: vm, local: true, start: 'false', stop: 'true'}\n"
	tr := newTrial(t, sites, reversing("v:"+t.TempDir()))
	tr.do("run", ".").ends(1, `starting site "v"`)
	tr.do("run", ".", "--force", "trun").ends(2, `such as "turn"`)
}

func TestAnOutputForAMistypedSiteIsRefused(t *testing.T) {
	tr := newTrial(t, deviceAndVM, "tasks:\n  t: {outputs: 'vv:/out', run: 'echo x > {outputs}'}\n")
	tr.do("run", ".").ends(2, `no site "vv"`, "is on no site")
	tr.check(os.Mkdir(tr.dir+"/vv:", 0o777))
	tr.do("run", ".").ends(0)
}

func TestASavedPlanWithPendingStepsKnowsRemoteSizes(t *testing.T) {
	data := t.TempDir()
	write(t, data, "in", noise(megabyte))
	const sites = "sites:\n  d: {kind: device}\n  v: {kind: vm, local: true, price: {per_gb_out: 1}}\n"
	tr := newTrial(t, sites, `tasks:
  split: {where: d, inputs: "v:`+data+`/in", outputs: parts, run: "mkdir -p parts; cksum {inputs} > parts/x"}
  use: {where: d, each: {p: {glob: "parts/*"}}, inputs: "{p}", outputs: "{p.name}", run: "cp {p} {outputs}"}
`)
	tr.do("plan", ".", "-o", "plan.json").ends(0)
	tr.do("check", ".", "--plan", "plan.json").ends(0)
	tr.do("run", ".", "--plan", "plan.json").ends(0)
	tr.do("run", ".", "--plan", "plan.json", "--force", "use").ends(0, "planning again")
}

func TestCleanTellsOfAFolderInABucket(t *testing.T) {
	bucket := minio.Start(t)
	const text = "sites:\n  d: {kind: device}\n  b: {kind: store, s3: {bucket: %s, prefix: %s, endpoint: %q}}\n"
	sites := fmt.Sprintf(text, bucket.Bucket, bucket.Prefix, bucket.Endpoint)
	tr := newTrial(t, sites, `tasks:
  t: {outputs: "s3://bucket/made/", run: "mkdir -p {outputs}; echo x > {outputs}/x"}
`)
	env := strings.Join(minio.Env(), " ")
	tr.start(env, "run", ".").ends(0)
	tr.start(env, "clean").ends(0, `make "s3://bucket/made/" again`)
}
