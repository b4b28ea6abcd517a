//go:build unix

package script

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/tierwise/tierwise/internal/test/testenv"
)

// shell is an installed shell, and what scripts are rewritten for it as.
type shell struct {
	args []string
	kind Shell
}

func eachShell(t *testing.T, test func(*testing.T, shell)) {
	for name, kind := range map[string]Shell{"bash": Bash, "sh": Sh, "busybox sh": Sh} {
		t.Run(name, func(t *testing.T) {
			args := strings.Fields(name)
			args[0] = testenv.Program(t, args[0])
			test(t, shell{args, kind})
		})
	}
}

type fataler interface{ Fatalf(string, ...any) }

// run returns what a script prints to standard output, and its failure or "".
func (sh shell) run(t fataler, dir, text string) (printed, failure string) {
	parsed, err := Read(text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	strict, err := parsed.Strict(sh.kind, "notes")
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	if added := strings.Count(strict, "\n") - strings.Count(text, "\n"); added != 1 {
		t.Fatalf("%q gained %d lines", text, added)
	}
	cmd := exec.Command(sh.args[0], append(sh.args[1:], "-c", strict)...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setsid: true}
	out, err := cmd.Output()
	notes, _ := os.ReadFile(filepath.Join(dir, "notes"))
	_ = os.Remove(filepath.Join(dir, "notes"))
	if note, found := Failure(string(notes), cmd.ProcessState.ExitCode()); found {
		return string(out), note.String()
	}
	if err != nil {
		return string(out), err.Error()
	}
	return string(out), ""
}

func (sh shell) skips(t *testing.T, text string) bool {
	parsed, err := Read(text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return sh.kind == Sh && parsed.BashOnly() != ""
}

// complaining is a writer that outlives its reader as Python does: it says so, and exits with 1.
const complaining = `sh -c 'trap "" PIPE; while echo y 2>/dev/null; do :; done; echo BrokenPipeError >&2; exit 1'`

func TestAnyPartThatFailsFailsTheScript(t *testing.T) {
	eachShell(t, func(t *testing.T, sh shell) {
		dir := t.TempDir()
		for _, text := range []string{
			"bad", "bad | cat", "bad | true", "echo a | bad | cat", "{ bad; echo a; } | cat", "echo a | { bad; cat; }",
			"(echo a; bad) | head -n 1", "bad | cat && echo a", "bad | cat || exit", "bad && echo a",
			"true && bad && echo a", "[ a ] && bad && echo a", "{ bad; true; } && echo a", "false || bad && echo a",
			"echo $(bad)", "echo `bad`", `echo "$(bad; echo a)"`, "x=$(bad)", "x=$(bad; echo a)", "x=$(bad)$(true)",
			"export x=$(bad)", "f() { local x=$(bad); }; f", "for x in $(bad); do :; done", "echo $(echo $(bad))",
			"echo $(bad | cat)", "x=$(bad | cat)", "echo $(bad) | cat", "echo $(bad) || echo a", "x=$(bad) true",
			"cat <<E\n$(bad)\nE", "case $(bad) in *) ;; esac", "echo ${none:-$(bad)}", "echo $((1$(bad)))",
			"echo `echo \\`bad\\``", "echo `printf '\\n' | bad | cat`", "(cd /; echo $(bad))",
			"bad & wait", "bad | cat & wait", "bad && true & wait", "bad & a=$!; true & b=$!; wait $a $b",
			"if true; then bad | cat; fi", "set +e; set -e; echo $(bad)", "(set +e); echo $(bad)",
			"set -euo pipefail; bad | cat", "exec 9>/dev/null 8>/dev/null; bad | cat",
			"{ bad; true; } || exit 3", "(bad; true) 2>&1 || { echo a; exit 3; }", "{ x=1; bad; true; } || exit",
			"f() { bad; true; }; die() { exit 3; }; f || die", "for x in a; do bad; true; done || exit 3",
			"bad | grep -q a && echo a", "echo $([ a ] && bad)", "echo $([ a ] && bad && echo a)",
			"trap 'kill $(jobs -p) || :' EXIT; bad & wait", "bad & wait || exit 1",
			"bad & while kill -0 $! 2>/dev/null; do sleep 0.1; done", "sleep 9 & p=$!; bad & kill $p; wait",
			"f() { bad | cat; true; }; export -f f bad; bash -c f",
			"cat <(bad)", "while read -r x; do :; done < <(bad)", "bad |& cat", "x=($(bad))", "time bad | cat",
		} {
			if sh.skips(t, text) {
				continue
			}
			printed, failure := sh.run(t, dir, "bad() { return 3; }\n"+text+"\necho went on")
			if !strings.Contains(failure, "exit status 3") || strings.Contains(printed, "went on") {
				t.Errorf("%q printed %q, and its failure is %q", text, printed, failure)
			}
		}
	})
}

func TestOnlyAWriterWhoseReaderHasGoneIsExcused(t *testing.T) {
	eachShell(t, func(t *testing.T, sh shell) {
		for _, text := range []string{
			"sh -c 'echo half; kill -s PIPE $$' | cat",
			"sh -c 'echo Broken pipe >&2; exit 1' | sed s/a/b/",
			"yes | tee whole | head -n 1",
			"yes | false",
		} {
			if _, failure := sh.run(t, t.TempDir(), text); failure == "" {
				t.Errorf("%q succeeded", text)
			}
		}
	})
}

func TestScriptsThatDoNotFailKeepTheirMeaning(t *testing.T) {
	eachShell(t, func(t *testing.T, sh shell) {
		dir := t.TempDir()
		for text, want := range map[string]string{
			"yes | head -n 1":                                                       "y",
			"yes | sed s/y/n/ | head -n 1":                                          "n",
			"while :; do echo y; done | head -n 1":                                  "y",
			"echo $(yes | head -n 1)":                                               "y",
			"yes | { read -r x; echo $x; }":                                         "y",
			complaining + " | head -n 1":                                            "y",
			"set -euo pipefail; yes | head -n 1":                                    "y",
			"head -n 1 <(yes)":                                                      "y",
			"head -n 1 <(while :; do echo y; done)":                                 "y",
			"false | cat || echo $?":                                                "1",
			"false || true; { false || true; } | cat; echo a":                       "a",
			"echo a$(false) || true":                                                "a",
			"echo a$(false || true)":                                                "a",
			"x=$(false) || x=b; echo $x":                                            "b",
			"if false | cat; then echo a; else echo b; fi":                          "b",
			"if { false; true; } | cat; then echo a; fi":                            "a",
			"if x=$(false; echo a); then echo $x; fi":                               "a",
			"! false | cat; echo a":                                                 "a",
			`[ -z "$(false)" ]; echo a`:                                             "a",
			"[ -e none ] && echo a; echo b":                                         "b",
			"echo a | grep -q b && echo a; echo b":                                  "b",
			"for i in 1 2; do false && break; echo $i; done":                        "1 2",
			"f() { false && echo a; echo b; }; f || true":                           "b",
			"set +e; false; echo $(false) a; false && true; echo b":                 "a b",
			"set +o pipefail; false | cat; echo a":                                  "a",
			"sleep 100 & kill $!; echo a":                                           "a",
			"false & wait $! || echo a":                                             "a",
			"true && echo a & wait $! || :; echo b":                                 "a b",
			"echo a & wait; echo b":                                                 "a b",
			"(exit 4) || echo $? $(echo $?) | cat":                                  "4 4",
			"set -- a 'b c'; printf '[%s]' \"$@\" | cat":                            "[a][b c]",
			"set -u; IFS=,; echo a b | cat | cat":                                   "a b",
			"cat <<E | tr a b\na $(echo a)\nE\necho c":                              "b b c",
			"echo a | cat - /dev/fd/3 3<<E\nb\nE":                                   "a b",
			"echo a | # why\n cat # not\necho $(echo b # c\n)":                      "a b",
			"exec 9>&1; { echo a >&9; } | cat":                                      "a",
			"2>/dev/null echo a |\n\\\n>f cat; cat f":                               "a",
			"echo a >f; echo $(<f)":                                                 "a",
			"echo \"`echo a | tr a '\\142'`\" `echo \\`echo c\\``":                  "b c",
			"echo a | while read -r x; do echo $x | cat; done":                      "a",
			"echo é | cat && echo $(echo é)":                                        "é é",
			`echo 'a\tb'; echo -n c; echo -e '\0144'; echo - -x`:                    `a\tb cd - -x`,
			"echo {a,b}{1..2}; [[ a == a ]] && cat <<<c":                            "a1 a2 b1 b2 c",
			"f() { seq $1 | wc -l && echo $(echo a); }; export -f f; bash -c 'f 3'": "3 a",
			`f() { echo a | cat; }; bash -c "$(declare -f f); f"`:                   "a",
			"{ x=a; } || exit 1; { echo $x; } || exit 1":                            "a",
			"({ false; echo a; } || { echo b; exit 1; }) | cat || true":             "a",
			"{ cat <<E; } || exit 1\na\nE":                                          "a",
			`echo "a$([ -e none ] && echo b)"`:                                      "a",
			"for i in 1 2 3; do [ $i = 2 ] && echo $i; done | cat":                  "2",
			"yes | grep -q y && echo a; echo b | grep c | grep -q c && echo c; :":   "a",
			"i=0; ((i++)); let j=0; read -r -d '' x <<E\nb\nE\necho $i $x":          "1 b",
			"echo y | xargs yes | head -n 1":                                        "y",
			complaining + " | (head -n 1; echo a)":                                  "y a",
			"sleep 9 & sleep 9 & kill $(jobs -p); wait; echo a":                     "a",
			"# nothing": "",
		} {
			if sh.skips(t, text) {
				continue
			}
			printed, failure := sh.run(t, dir, text)
			if got := strings.Join(strings.Fields(printed), " "); got != want || failure != "" {
				t.Errorf("%q printed %q, want %q; its failure is %q", text, got, want, failure)
			}
		}
	})
}

func TestAHandlerRunsAtTheFirstFailureOfItsGroup(t *testing.T) {
	eachShell(t, func(t *testing.T, sh shell) {
		printed, failure := sh.run(t, t.TempDir(), "{ false; echo went on; } || { echo handled $?; exit 4; }")
		if printed != "handled 1\n" || failure != "exit status 4" {
			t.Errorf("it printed %q, and its failure is %q", printed, failure)
		}
	})
}

func TestFailureNamesItsLine(t *testing.T) {
	sh := shell{[]string{testenv.Program(t, "bash")}, Bash}
	for text, want := range map[string]string{
		"true\nfalse | cat\ntrue":       "exit status 1 on line 2",
		"true\n\necho $(exit 5)":        "exit status 5 from a substitution on line 3",
		"(exit 6) &\nwait":              "exit status 6 from a background job on line 1",
		"set +e\nfalse\nexit 2":         "exit status 2",
		"echo a > >(cat; exit 7)\ntrue": "exit status 7 from a substitution on line 1",
	} {
		if _, got := sh.run(t, t.TempDir(), text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// nest puts a command in a random place, in which it runs once and its status is not tested.
func nest(t *rapid.T, command string) string {
	places := []string{
		"%s | cat", "echo a | %s", "true && %s && true", "( %s )", "{ %s; true; }", `: "$( %s)"`, "x=$( %s)",
		"for i in 1; do %s; true; done", "if true; then %s; fi", "case a in a) %s;; esac", "{ %s & wait; }",
		"{ %s\n}", "{ false || %s; }",
	}
	for _, place := range rapid.SliceOfN(rapid.SampledFrom(places), 1, 5).Draw(t, "places") {
		command = fmt.Sprintf(place, command)
	}
	return command
}

func TestAScriptFailsJustIfItsInnermostCommandDoes(t *testing.T) {
	testenv.SeedProperties(t)
	eachShell(t, func(t *testing.T, sh shell) {
		dir := t.TempDir()
		rapid.Check(t, func(t *rapid.T) {
			status := rapid.IntRange(0, 1).Draw(t, "status")
			text := fmt.Sprintf("work() { echo once >>ran; return %d; }; : >ran\n%s\ncat ran", status, nest(t, "work"))
			printed, failure := sh.run(t, dir, text)
			if status == 0 && (failure != "" || !strings.HasSuffix(printed, "once\n")) || status != 0 && failure == "" {
				t.Fatalf("%s\nprinted %q, and its failure is %q", text, printed, failure)
			}
		})
	})
}

func TestBashOnly(t *testing.T) {
	for text, want := range map[string]bool{
		"[[ a ]]": true, "a &> b": true, "echo {a,b}": true, "echo {1..3}": true, "echo $'a'": true, "a <<< b": true,
		"source a": true, "[ a == b ]": true, "echo $RANDOM": true, "x=(a)": true, "x+=a": true, "echo ${x/a/b}": true,
		"echo ${x^^}": true, "echo $((2**3))": true, "read -a x": true, "a >& b": true, "ls [^a]": true,
		"function f { :; }": true, "declare x": true, "local -r x": true, "printf '%q' a": true, "a |& b": true,
		"set -euo pipefail": false, "find . -exec a {} +": false, "awk '{a,b}' 2>&1 >&-": false,
		"export x=${y%.*}": false, "read -r x": false, "echo $((1+2))": false, "[ a = b ]": false,
	} {
		parsed, err := Read(text)
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if got := parsed.BashOnly(); (got != "") != want {
			t.Errorf("%q: BashOnly is %q", text, got)
		}
	}
}

func FuzzRewritingNeverPanics(f *testing.F) {
	f.Add("a | b <<E && c &\n$(d `e`)\nE")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := Read(text)
		if err != nil {
			return
		}
		parsed.BashOnly()
		for _, kind := range []Shell{Bash, Sh} {
			_, _ = parsed.Strict(kind, "notes")
		}
	})
}
