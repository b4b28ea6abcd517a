package format

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/workflow"
)

func TestWhatALineReadsAndWrites(t *testing.T) {
	for _, c := range []struct{ lines, reads, writes, warning string }{
		{"sort a.txt > s && wc -l s", "a.txt", "s", ""},
		{"grep a a.txt > s || true", "a.txt", "s", ""},
		{"while read l; do echo $l; done < a.txt > s", "a.txt", "s", ""},
		{"sort a.txt > s; gzip s", "a.txt", "", "may not leave"},
		{"test -e a.txt && date > s || true", "a.txt", "", "may not leave"},
		{"cd bin && date > s", "bin", "", "may not leave"},
		{"date > new.out\ncat *.out > all.out", "new.out old.out", "all.out", ""},
		{"wc *.txt > c.txt\nwc -l *.txt", "a.txt b.txt c.txt", "", ""},
		{`cat "$PWD/a.txt"`, "a.txt", "", ""},
		{"S=a; cat $S.txt", "a.txt", "", ""},
		{"for f in a b; do cat $f.txt; done", "a.txt b.txt", "", ""},
		{`for f in a*.csv; do cat "${f%.csv}.txt"; done`, "a.txt", "", ""},
		{"cat $(cat a.txt).txt", "", "", "worked out as it runs"},
		{"date\nPATH=bin:$PATH tool", "bin", "", ""},
		{"ulimit -s 8192; sort a.txt", "a.txt", "", ""},
		{"cut -d, -f1 a.txt\necho sample,id,length,gc > h.csv", "", "h.csv", ""},
	} {
		path := folder(t, "jobs", c.lines, "a.txt", "", "b.txt", "", "old.out", "", "bin/tool", "")
		w, warnings, err := ReadWorkflow(path, Options{})
		if err == nil {
			_, err = w.Graph()
		}
		if err != nil {
			t.Errorf("%q: %v", c.lines, err)
			continue
		}
		last := w.Tasks[len(w.Tasks)-1]
		equal(t, c.lines+" reads", strings.Join(last.Inputs, " "), c.reads)
		equal(t, c.lines+" writes", strings.Join(last.Outputs[1:], " "), c.writes)
		if said := strings.Join(warnings, "\n"); !strings.Contains(said, c.warning) || c.warning == "" && said != "" {
			t.Errorf("%q draws the warnings %q, want %q", c.lines, said, c.warning)
		}
		if needs := strings.Join(last.Command.Needs, " "); needs == "ulimit" || needs == "tool" {
			t.Errorf("%q needs %s on the site's PATH", c.lines, needs)
		}
	}
}

// Each want has an entry for each line: where it runs, and then the lines that it waits for in place.
func TestWhereALineRunsAndWhatItWaitsFor(t *testing.T) {
	data := filepath.Dir(folder(t, "ref.fa", "x", "db/index", "x", "idx/genome.1.bt2", "x"))
	t.Setenv("DATA", data)
	t.Setenv("HOME", data)
	for _, c := range []struct{ lines, want string }{
		{"date > DATA/x\ncat $DATA/x\nwc ~/x\ncd DATA && cat x", "device, device 1, device 1, device 1"},
		{"date > DATA/x.a\ndate > DATA/y.b\ncat DATA/*.a", "device, device, device 1"},
		{"cat DATA/x\ndate > DATA/x", "device, device 1"},
		{"date > DATA/x\nsh -c 'cat DATA/x'\nperl -e 'open(F, \"DATA/x\")'", "device, device 1, device 1 2"},
		{"date > DATA/$(basename a/x.fq .fq)\ndd if=~/x", "device, device 1"},
		{"for i in $(seq 3); do date > DATA/f$i; done\ncat DATA/f2", "device, device 1"},
		{"mkdir DATA/o\ndate > DATA/o/a\ndate > DATA/o/b", "device, device 1, device 1"},
		{"mkdir -p DATA/o; date > DATA/o/a\nmkdir -p DATA/o; date > DATA/o/b", "device, device"},
		{"cp a.txt DATA\ncp b.txt DATA/\ncat DATA/b.txt", "device, device, device 2"},
		{"make DATA/ref.fa\ncat DATA/ref.fa", "device, device 1"},
		{"perl DATA/ref.fa DATA/db 1\nperl DATA/ref.fa DATA/db 2", "device, device"},
		{"gzip DATA/ref.fa\nzcat DATA/ref.fa.gz", "device, device 1"},
		{"bowtie2 -x DATA/idx/genome a.txt\nbowtie2 -x DATA/idx/genome b.txt", "device, device"},
		{"date > DATA/idx/genome.2\nbowtie2 -x DATA/idx/genome a.txt", "device, device 1"},
		{"mkdir DATA/t\nmake --tmp-dir DATA/t 1\nmake --tmp-dir=DATA/t 2", "device, device 1, device 1"},
		{"make --tmp-dir DATA/t 1\nmake --tmp-dir DATA/t 2\ncat DATA/t/x", "device, device 1, device 2"},
		{"make DATA/new.db 1\nmake DATA/new.db 2", "device, device 1"},
		{"tar xf a.txt -C DATA/db\ntar xf b.txt -C DATA/db", "device, device 1"},
		{"awk 1 a.txt > /dev/null\nsort -T /tmp a.txt", "anywhere, device"},

		{"date >> log\ndate >> log\nsort a.txt > s", "folder, folder 1, anywhere"},
		{"date > x\ndate > x", "folder, folder 1"},
		{"cat a.txt\ndate > a.txt", "folder, folder 1"},
		{"cp a.txt c\ncat c > d\ncat d", "folder, folder 1, folder 2"},
		{"sort a.txt > s\ncat s >> log", "folder, folder 1"},
		{"perl a.txt x.bam\nmake x.bam", "folder, folder 1"},
		{"cd bin && date > s\ncat bin/s", "folder, folder 1"},
		{"date >> bin/log\ncd bin && cat tool", "folder, folder"},
		{"cat ../x", "folder"},
		{"ls", "folder"},
		{"date > x\ncat $(cat a.txt)\ndate", "folder, folder 1, folder 2"},
		{"tar xf a.txt >> log\ncat b.txt", "folder, folder 1"},
		{"fastqc -o bin a.txt > bin/a.log\nfastqc -o bin b.txt > bin/b.log", "folder, folder 1"},
		{"fastqc -o qc a.txt > qc/a.log\nmultiqc qc/*", "folder, folder 1"},

		{"tar xf a.txt\ncat b.txt", "anywhere, anywhere"},
		{"fastqc -o qc a.txt > qc/a.log\nfastqc -o qc b.txt > qc/b.log", "anywhere, anywhere"},
		{"bwa mem -R \"$(head -1 a.txt)\" a.txt > a.sam\nsort b.txt", "anywhere, anywhere"},
		{"make -j 8 all s1\nperl s1 8", "anywhere, anywhere"},
		{"perl -m pkg.mod a.txt\nperl -m pkg.mod b.txt", "anywhere, anywhere"},
		{"make -o t && cat t\nmake -o t && wc t", "anywhere, anywhere"},
		{"mkdir o\nsort a.txt > o/s\ncat o/s", "anywhere, anywhere, anywhere"},
		{"make -j $(nproc) a.txt\nwhile read l; do echo $l; done < a.txt", "anywhere, anywhere"},
	} {
		text := strings.NewReplacer("$DATA", "$DATA", "DATA", data).Replace(c.lines)
		path := folder(t, "jobs", text, "a.txt", "", "b.txt", "", "bin/tool", "")
		w, _, err := ReadWorkflow(path, Options{Format: "commands"})
		if err != nil {
			t.Errorf("%q: %v", c.lines, err)
			continue
		}
		numbers := map[string]int{}
		var got []string
		for _, task := range w.Tasks {
			numbers[task.ID] = task.Line
			entry := "anywhere"
			if task.Command.InFolder() {
				entry = "folder"
			} else if task.Where != nil {
				entry = "device"
			}
			for _, id := range task.After {
				entry += fmt.Sprint(" ", numbers[id])
			}
			got = append(got, entry)
		}
		equal(t, c.lines, strings.Join(got, ", "), c.want)
	}
}

func TestTheWarningNamesTheFileThatChainsLines(t *testing.T) {
	_, warnings, err := ReadWorkflow(folder(t, "jobs", "date >> shared.log\nid >> shared.log"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	said := strings.Join(warnings, "\n")
	if !strings.Contains(said, `run them side by side (1 case, "shared.log")`) {
		t.Errorf("the warnings are %q", said)
	}
}

func TestLinesStopWaitingForAnAbsentPathThatTheirProgramLeftAlone(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	w, _, err := ReadWorkflow(folder(t, "jobs", "perl "+absent+" 1\nperl "+absent+" 2"), Options{Format: "commands"})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "waits at first", len(w.Tasks[1].After), 1)
	history := workflow.InPlaceHistory{Tasks: map[string][]string{w.Tasks[0].ID: nil}}
	w, err = w.Expand(workflow.Expansion{InPlace: history})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "waits after a run", len(w.Tasks[1].After), 0)
}

// Stored results are known by this text, so it must stay as it was released.
func TestALineKeepsItsIdentity(t *testing.T) {
	w, _, err := ReadWorkflow(folder(t, "jobs", "cp a bin/b", "a", "", "bin/tool", ""), Options{Format: "commands"})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "identity", w.Tasks[0].Command.Identity, strings.ReplaceAll(`mkdir -p ./KEEP ./bin || exit
"$(command -v bash || echo sh)" -c ' cp a bin/b' >./KEEP/stdout 2>./KEEP/stderr
status=$?; keep=4000; [ $status = 0 ] || keep=+1
tail -c $keep ./KEEP/stdout; tail -c $keep ./KEEP/stderr; exit $status`, "KEEP", w.Tasks[0].Command.Keep))
}
