package format

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
)

// benchmarkRead reads the workflow in dir, which should come to so many tasks.
func benchmarkRead(b *testing.B, dir string, tasks int) {
	b.ReportAllocs()
	for b.Loop() {
		if w, _, err := ReadWorkflow(dir, Options{}); err != nil || len(w.Tasks) != tasks {
			b.Fatal(err)
		}
	}
}

// stream writes a large file without holding it in memory.
func stream(b *testing.B, path string, write func(io.Writer)) {
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	out := bufio.NewWriter(file)
	write(out)
	if out.Flush() != nil {
		b.Fatal("cannot write", path)
	}
}

func BenchmarkMillionTasksOfJSON(b *testing.B) {
	const tasks = 1_000_000
	dir := b.TempDir()
	stream(b, filepath.Join(dir, defaultNames[0]), func(out io.Writer) {
		fmt.Fprint(out, `{"files": {"part-0000000.dat": 1`)
		for i := 1; i <= tasks; i++ {
			fmt.Fprintf(out, ",\n\"part-%07d.dat\": %d", i, 1000000+i)
		}
		separator := `}, "tasks": {`
		for i := 1; i <= tasks; i++ {
			fmt.Fprintf(out, `%s"task-%07d": {"kind": "stage%d", "runtime": %d.25, "memory": 2000000, `+
				`"inputs": ["part-%07d.dat", "part-%07d.dat"], "outputs": ["part-%07d.dat"]}`,
				separator, i, i%9, i%100, i-1, i/2, i)
			separator = ",\n"
		}
		fmt.Fprint(out, "}}")
	})
	benchmarkRead(b, dir, tasks)
}

func BenchmarkThirtyThousandTasksOfYAML(b *testing.B) {
	const tasks = 30_000
	dir := b.TempDir()
	stream(b, filepath.Join(dir, defaultNames[0]), func(out io.Writer) {
		fmt.Fprintln(out, "tasks:")
		for i := range tasks {
			fmt.Fprintf(out, "  t%d:\n    runtime: 2s\n    inputs: [f%d]\n    outputs: [f%d]\n"+
				"    run: sort {inputs} > {outputs}\n", i, i, i+1)
		}
	})
	benchmarkRead(b, dir, tasks)
}

func BenchmarkHundredThousandRowsWithGather(b *testing.B) {
	const rows = 100_000
	dir := filepath.Dir(folder(b, defaultNames[0], `tasks:
  align:
    each: {row: {csv: rows.csv}}
    inputs: {reads: "{row.file}", index: index.bin}
    outputs: "aligned/{row.id}.out"
    output_size: 2MB
    runtime: "{row.seconds}"
    run: align -j {cores} {inputs.index} {inputs.reads} > {outputs}
  merge: {inputs: {from: align}, outputs: all.out, run: "merge {inputs.listfile} > {outputs}"}
`))
	stream(b, filepath.Join(dir, "rows.csv"), func(out io.Writer) {
		fmt.Fprintln(out, "id,file,seconds")
		for i := range rows {
			fmt.Fprintf(out, "s%d,reads/s%d.fq,%d\n", i, i, i%60)
		}
	})
	benchmarkRead(b, dir, rows+1)
}
