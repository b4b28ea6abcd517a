package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var randomLists = flag.Uint64("lists", 10, "how many random lists of commands to compare with bash")

// A listFile lies in the list's folder, in its sub folder, or in a folder elsewhere.
type listFile struct{ folder, name string }

var (
	listInputs = []listFile{{"list", "in.txt"}, {"data", "in.txt"}}
	listFiles  = []listFile{
		{"list", "a.txt"}, {"list", "b.txt"}, {"list/sub", "c.txt"}, {"list/sub", "d.txt"},
		{"data", "e.txt"}, {"data", "f.txt"},
	}
)

// A listMaker makes up lines. ROOT stands for the folder that holds all their files.
type listMaker struct {
	*rand.Rand
	// plain keeps to names that can be sent to any site, as far as it can.
	plain bool
	// targets has the file that each line writes.
	targets map[string]listFile
}

func pick[T any](m listMaker, among ...T) T { return among[m.IntN(len(among))] }

func (m listMaker) spell(f listFile) string {
	absolute := "ROOT/" + f.folder + "/" + f.name
	relative, inside := strings.CutPrefix(f.folder+"/"+f.name, "list/")
	switch {
	case !inside:
		return pick(m, absolute, "$DATA/"+f.name, "~/"+f.name, `"${DATA}"/`+f.name, "../data/"+f.name)
	case m.plain:
		return relative
	}
	return pick(m, relative, relative, "./"+relative, absolute, `"$PWD/`+relative+`"`)
}

func (m listMaker) line(written []listFile) (line string, target listFile) {
	target = pick(m, listFiles...)
	sources := slices.DeleteFunc(slices.Concat(listInputs, written), func(f listFile) bool { return f == target })
	from := m.spell(pick(m, sources...))
	to := m.spell(target)
	word := fmt.Sprint("w", m.IntN(1000))
	line = pick(m,
		fmt.Sprintf("echo %s > %s", word, to),
		fmt.Sprintf("sed s/^/%s/ %s > %s", word, from, to),
		fmt.Sprintf("sleep 0.0%d; cat %s > %s", m.IntN(5), from, to),
		fmt.Sprintf("echo %s >> %s", word, to),
		fmt.Sprintf("cat < %s >> %s", from, to),
		fmt.Sprintf("cp %s %s", from, to),
		fmt.Sprintf("sort -r -o %s %s", to, from),
		fmt.Sprintf("cat %s | tee %s", from, to),
		fmt.Sprintf("echo %s | tee -a %s", word, to),
		fmt.Sprintf("dd if=%s of=%s", from, to),
		fmt.Sprintf("F=%s; echo %s > $F", to, word),
		fmt.Sprintf("cd %s && echo %s >> %s", filepath.Dir(strings.ReplaceAll(to, `"`, "")), word, target.name),
		fmt.Sprintf("echo %s >> %s; sed -i s/w/ww/ %[2]s", word, to),
		fmt.Sprintf("rm -f %s; echo %s >> %[1]s", to, word),
		fmt.Sprintf("all=$(cat %s/*.txt); echo \"$all\" > %s", pick(m, "sub", "$DATA"), to),
	)
	m.targets[line] = target
	return line, target
}

// lastLine reads every file, since one that no later line names may stay among its line's results.
const lastLine = "tail -n +1 *.txt sub/*.txt ROOT/data/*.txt | sed s,ROOT,, > all.out"

// A listCase is a list, and the user's files by their paths from the root.
type listCase struct {
	lines []string
	files map[string]string
}

func (m listMaker) newCase() listCase {
	c := listCase{files: map[string]string{"list/in.txt": "1\n2\n", "list/sub/in.txt": "3\n", "data/in.txt": "4\n"}}
	var written []listFile
	for range 3 + m.IntN(6) {
		line, target := m.line(written)
		c.lines = append(c.lines, line)
		written = append(written, target)
	}
	return c
}

// edit changes the case, and does the same to the files under root.
func (m listMaker) edit(t *testing.T, c *listCase, root string) {
	at := m.IntN(len(c.lines))
	line, _ := m.line(nil)
	switch m.IntN(6) {
	case 0:
		input := pick(m, listInputs...)
		name := input.folder + "/" + input.name
		c.files[name] = fmt.Sprintln(m.IntN(9))
		write(t, root, name, c.files[name])
		t.Log("edited", name)
	case 1:
		file := pick(m, listFiles...)
		_ = os.Remove(filepath.Join(root, file.folder, file.name))
		t.Log("removed", file)
	case 2:
		c.lines = slices.Insert(c.lines, at, line)
	case 3:
		c.lines = append(c.lines, line)
	case 4:
		old := c.lines[at]
		target := m.targets[old]
		c.lines[at] = strings.Replace(old, " w", " w0", 1) + " # edited"
		m.targets[c.lines[at]] = target
		if strings.Contains(old, ">>") || strings.Contains(old, "tee -a") {
			// What the old line appended would stay, as it would after bash.
			_ = os.Remove(filepath.Join(root, target.folder, target.name))
		}
	case 5:
		// Some line must still write each file, or it would stay behind, as it would after bash.
		c.lines = append(slices.Delete(slices.Clone(c.lines), at, at+1), c.lines[at])
	}
}

func (c listCase) newRoot(t *testing.T) string {
	root := t.TempDir()
	for name, text := range c.files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700); err != nil {
			t.Fatal(err)
		}
		write(t, root, name, text)
	}
	write(t, root, "platform.yaml", "sites: {laptop: {kind: device, cores: 4}}")
	return root
}

func (c listCase) command(t *testing.T, root, program string, args ...string) *exec.Cmd {
	text := strings.Join(append(slices.Clone(c.lines), lastLine), "\n") + "\n"
	write(t, root, "list/jobs", strings.ReplaceAll(text, "ROOT", root))
	cmd := command(t, filepath.Join(root, "list"), program, args...)
	cmd.Env = append(cmd.Env, "DATA="+root+"/data", "HOME="+root+"/data", "LC_ALL=C")
	return cmd
}

// byBash returns what the lines give, one by one in a new folder, and reports whether they all succeed.
func (c listCase) byBash(t *testing.T) (string, bool) {
	root := c.newRoot(t)
	const oneByOne = `while read -r line; do bash -e -o pipefail -c "$line" < /dev/null || exit; done < jobs`
	if err := c.command(t, root, "bash", "-c", oneByOne).Run(); err != nil {
		return "", false
	}
	return string(read(t, root, "list/all.out")), true
}

// check runs the list under root, and returns how many tasks ran.
func (c listCase) check(t *testing.T, root, want string) int {
	t.Helper()
	t.Logf("running\n%s", strings.Join(c.lines, "\n"))
	var stderr strings.Builder
	cmd := c.command(t, root, program(), "run", "jobs", "--format", "commands", "-p", "../platform.yaml", "--json")
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	if got := string(read(t, root, "list/all.out")); got != want {
		t.Fatalf("the files hold\n%s\nand under bash\n%s\n%s", got, want, &stderr)
	}
	report, err := parseReport(string(stdout))
	if err != nil {
		t.Fatal(err)
	}
	return report.doneOn()["laptop"]
}

func TestListsGiveWhatBashGives(t *testing.T) {
	for seed := range *randomLists {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			m := listMaker{Rand: rand.New(rand.NewPCG(seed, 1)), plain: seed%2 == 0, targets: map[string]listFile{}}
			c := m.newCase()
			root := c.newRoot(t)
			for round := range 4 {
				want, valid := c.byBash(t)
				if !valid && round == 0 {
					t.Fatalf("bash fails on\n%s", strings.Join(c.lines, "\n"))
				}
				if !valid {
					return // a line has been moved below one that needs it
				}
				c.check(t, root, want)
				ran := c.check(t, root, want)
				if ran > 0 {
					t.Fatalf("%d lines ran again, although nothing had changed", ran)
				}
				m.edit(t, &c, root)
			}
		})
	}
}
