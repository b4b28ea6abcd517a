package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/test/testenv"
)

// tutorialBlock is a fenced block of the tutorial, with the text block that follows it, if any.
type tutorialBlock struct{ language, body, promised string }

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func blocksIn(t *testing.T, markdown string) (blocks []tutorialBlock) {
	t.Helper()
	for _, block := range fence.FindAllStringSubmatch(markdown, -1) {
		last := len(blocks) - 1
		switch {
		case block[1] != "text":
			blocks = append(blocks, tutorialBlock{language: block[1], body: block[2]})
		case last < 0 || blocks[last].language != "sh" || blocks[last].promised != "":
			t.Fatalf("no commands come before this output:\n%s", block[2])
		default:
			blocks[last].promised = block[2]
		}
	}
	return blocks
}

// These differ from run to run: a fraction or a number with a unit, and how much work a site gets.
var (
	measured = regexp.MustCompile(`(?:\d+ min )?[\d.]+ ?(?:(?:ms|s|min|J|kJ|Wh)\b|%)|\d+\.\d+`)
	siteWork = regexp.MustCompile(`( (?:device|vm|function)) +[1-9].*`)
)

// pattern matches a line of output as the tutorial shows it, where "…" stands for any text.
func pattern(shown string) *regexp.Regexp {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(normalized(shown)), "…", ".*") + "$")
}

func normalized(line string) string {
	line = measured.ReplaceAllString(siteWork.ReplaceAllString(line, "$1 #"), "#")
	return strings.Join(strings.Fields(line), " ")
}

// firstMissing returns the first promised line that the output does not have in its turn, or "".
func firstMissing(promised, output string) string {
	lines := strings.Split(output, "\n")
	for shown := range strings.Lines(promised) {
		if text := strings.TrimSpace(shown); text == "" || text == "…" {
			continue
		}
		for want := pattern(shown); len(lines) > 0 && !want.MatchString(normalized(lines[0])); {
			lines = lines[1:]
		}
		if len(lines) == 0 {
			return shown
		}
		lines = lines[1:]
	}
	return ""
}

func TestTutorialPromisesAreCheckedInOrder(t *testing.T) {
	const output = "Plan for 9 tasks\nnoise\ntime   950 ms\n1007\n"
	for promised, want := range map[string]string{
		"Plan for 9 tasks\n\ntime 4.1 s\n1007": "",
		"Plan …\n…\n1007":                      "",
		"Plan for 8 tasks":                     "Plan for 8 tasks",
		"100":                                  "100",
		"1007\ntime 1 s":                       "time 1 s",
	} {
		if got := firstMissing(promised, output); got != want {
			t.Errorf("of %q, %q is unkept; want %q", promised, got, want)
		}
	}
}

// follow goes through a page of the manual, starting in home, and returns the folder that it ends in. It
// runs each sh block and holds it to the text block after it. Any other block is a file, named by a
// comment on its first line.
func follow(t *testing.T, page, home string) string {
	notes := t.TempDir()
	dir := home
	endedIn := filepath.Join(notes, "folder")
	for _, l := range blocksIn(t, string(read(t, testenv.Root(), "docs", page))) {
		if l.language != "sh" {
			first, _, _ := strings.Cut(l.body, "\n")
			name, named := strings.CutPrefix(first, "# ")
			if !named || strings.ContainsAny(name, " /") {
				t.Fatalf("this block does not begin with its file's name:\n%s", l.body)
			}
			write(t, dir, name, l.body)
			continue
		}
		cmd := command(t, dir, "sh", "-ec", l.body+`pwd > "$0"`, endedIn)
		cmd.Env = []string{"PATH=" + binDir + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + home}
		output, err := cmd.CombinedOutput()
		t.Logf("\n%s\n%s", l.body, output)
		if err != nil {
			t.Fatal(err)
		}
		if line := firstMissing(l.promised, string(output)); line != "" {
			t.Errorf("the output above lacks %q", line)
		}
		dir = strings.TrimSpace(string(read(t, endedIn)))
	}
	return dir
}

func TestPipelineTutorial(t *testing.T) {
	home := t.TempDir()
	source := filepath.Join(testenv.Root(), "examples", "pipeline")
	if err := os.CopyFS(filepath.Join(home, "examples", "pipeline"), os.DirFS(source)); err != nil {
		t.Fatal(err)
	}
	dir := follow(t, "pipeline.md", home)
	_, shown, _ := strings.Cut(string(read(t, dir, "workflow.yaml")), "\n")
	if shown != string(read(t, source, "workflow.yaml")) {
		t.Errorf("the page shows another workflow than the example has:\n%s", shown)
	}
}

func TestTutorial(t *testing.T) {
	dir := follow(t, "tutorial.md", t.TempDir())
	page := string(read(t, dir, "report.html"))
	for _, text := range []string{"What happened", "The plan", "laptop", "server", "burst"} {
		if !strings.Contains(page, text) {
			t.Errorf("the report lacks %q", text)
		}
	}
}
