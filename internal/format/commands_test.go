package format

import (
	"strings"
	"testing"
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
		{"cat $(echo a).txt", "", "", "worked out as the line runs"},
		{"date\nPATH=bin:$PATH tool", "bin", "", ""},
		{"ulimit -s 8192; sort a.txt", "a.txt", "", ""},
		{"cut -d, -f1 a.txt\necho sample,id,length,gc > h.csv", "", "h.csv", ""},
	} {
		w, warnings, err := ReadWorkflow(folder(t, "jobs", c.lines, "a.txt", "", "b.txt", "", "old.out", "", "bin/tool", ""), Options{})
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
