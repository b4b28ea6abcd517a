package history

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const benchmark = "s\th:m:s\tmax_rss\tmax_vms\tmax_uss\tmax_pss\tio_in\tio_out\tmean_load\tcpu_time\n" +
	"61.5000\t0:01:01\t2.00\t9.00\t1.00\t1.00\t0.00\t3.00\t97.00\t60.25\n" +
	"0.0100\t0:00:00\tNA\tNA\tNA\tNA\tNA\tNA\tNA\t0\n"

var kinds = []string{"bwa", "bwa_index", "sort"}

func TestABenchmarkIsMatchedByItsPath(t *testing.T) {
	for path, want := range map[string]string{
		"benchmarks/sort/S1.tsv":       "sort",
		"sort/benchmarks/S1.BWA.txt":   "bwa",
		"benchmarks/bwa-index.log.tsv": "bwa_index",
	} {
		records, _, err := parse(path, benchmark, kinds...)
		if err != nil || len(records) != 2 {
			t.Fatalf("%s: %v, %v", path, records, err)
		}
		first, second := records[0], records[1]
		if first.Kind != want || first.Seconds != 61.5 || *first.Memory != 2<<20 || *first.CPU != 60.25 {
			t.Errorf("%s is read as %+v", path, first)
		}
		if second.Memory != nil || second.CPU != nil {
			t.Errorf("%s: what was not measured is read as %+v", path, second)
		}
	}
	for path, want := range map[string]string{"resorted.tsv": "named after the step", "bwa.sort.tsv": "names both"} {
		if _, _, err := parse(path, benchmark, kinds...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestAFolderOfBenchmarks(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "bwa-project", "benchmarks")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if _, _, err := Read(dir, kinds...); err == nil {
		t.Error("an empty folder is taken for a history")
	}
	for name, text := range map[string]string{"a.sort.tsv": benchmark, "other.tsv": benchmark, "data.bam": "\x00\x01"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	records, warnings, err := Read(dir, kinds...)
	if err != nil || len(records) != 2 || len(warnings) != 1 || !strings.Contains(warnings[0], "other.tsv") {
		t.Errorf("%v, %q, %v", records, warnings, err)
	}
}

func TestOurOwnReport(t *testing.T) {
	const report = "id,kind,site,cores,start,finish,critical,state\n" +
		"a,'-odd,vm,2,1.5,4,true,ok\nb,sort,vm,1,0,9,false,failed\nc,sort,vm,1,0,9,false,stopped\n"
	records, warnings, err := parse("tasks.csv", report)
	want := Record{Kind: "-odd", Site: "vm", Cores: 2, Seconds: 2.5}
	if err != nil || len(records) != 1 || records[0] != want || len(warnings) != 1 {
		t.Errorf("%+v, %q, %v", records, warnings, err)
	}
}
