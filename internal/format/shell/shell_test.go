package shell

import (
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tierwise/tierwise/internal/test/testenv"
)

func TestMain(m *testing.M) {
	// A fixed seed unless the command line gives another.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// fill puts one value in every {v} of a script.
func fill(script string, value Value) (string, error) {
	texts := strings.Split(script, "{v}")
	template, err := Compile(texts, slices.Repeat([]string{"{v}"}, len(texts)-1))
	if err != nil {
		return "", err
	}
	return template.Fill(slices.Repeat([]Value{value}, len(texts)-1))
}

func word(text string) Value { return Value{Words: []string{text}} }

// shells are sh and, where it is installed, bash as itself and as sh.
func shells(t *testing.T) [][]string {
	found := [][]string{{testenv.Program(t, "sh")}}
	if bash, err := exec.LookPath("bash"); err == nil {
		found = append(found, []string{bash, "--posix"}, []string{bash})
	}
	return found
}

func run(shell []string, dir, script string) string {
	cmd := exec.Command(shell[0], slices.Concat(shell[1:], []string{"-c", script})...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "x=X", "N=2 *"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return string(out) + err.Error()
	}
	return string(out)
}

// Each script prints its want, with V replaced by the value.
var contexts = []struct{ script, want string }{
	{`printf '[%s]' {v} a{v}b`, "[V][aVb]"},
	{`printf '[%s]' '{v}' 'a\{v}b'`, `[V][a\Vb]`},
	{`printf '[%s]' "{v}" "a'{v}'b"`, "[V][a'V'b]"},
	{`printf '[%s]' $x{v} "$x{v}y" \\{v}`, `[XV][XVy][\V]`},
	{`printf '[%s]' "$(printf '%s.' {v} "{v}" '{v}')"`, "[V.V.V.]"},
	{"y=`printf '%s.' {v} \"{v}\" '{v}'`; printf '[%s]' \"$y\"", "[V.V.V.]"},
	{"printf '[%s]' \"`printf '%s.' {v} '{v}'`\"", "[V.V.]"},
	{`printf '[%s]' "${none:-{v}}" ${none:-{v}}. "${none:-"{v}"}"`, "[V][V.][V]"},
	{`y={v}end; printf '[%s]' "${y#{v}}"`, "[end]"},
	{`export y={v}; printf '[%s]' "$y"`, "[V]"},
	{`case {v} in {v}) printf same;; *) printf other;; esac`, "same"},
	{`for y in {v} {v}; do printf '[%s]' "$y"; done`, "[V][V]"},
	{`printf '[%s]' {v}>&1`, "[V]"},
	{`f() { printf '[%s]' {v}; }; f`, "[V]"},
	{"cat <<EOF\n{v}\n'{v}' \"{v}\" $x{v} $(printf '%s.' {v} '{v}')\nEOF", "V\n'V' \"V\" XV V.V.\n"},
	{"cat <<-EOF\n\t{v}\n\tEOF", "V\n"},
	{"printf a # {v}\nprintf b", "ab"},
}

func checkEveryContext(t interface{ Fatalf(string, ...any) }, shells [][]string, dir, value string) {
	var script, want strings.Builder
	for _, c := range contexts {
		filled, err := fill(c.script, word(value))
		if err != nil {
			t.Fatalf("%q with %q: %v", c.script, value, err)
		}
		script.WriteString(filled + "\necho\n")
		want.WriteString(strings.ReplaceAll(c.want, "V", value) + "\n")
	}
	for _, shell := range shells {
		if got := run(shell, dir, script.String()); got != want.String() {
			t.Fatalf("%s with %q:\n%s\nprinted\n%s\nwant\n%s", shell[0], value, &script, got, &want)
		}
	}
}

func TestAwkwardValuesAreText(t *testing.T) {
	for _, value := range []string{
		"a b", "a;b", "3'x", "-n", "$x", "é", "a\nb", "", "2", "EOF", "a\nEOF\nb", `"`, `\`, `a\`, "`echo no`",
		"$(echo no)", "*", "~", "#", "}", ")", "a,b", "a=b", "\tx", "esac", "plain.txt",
	} {
		checkEveryContext(t, shells(t), t.TempDir(), value)
	}
}

func TestAnyValueIsText(t *testing.T) {
	found, dir := shells(t), t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		runes := rapid.RuneFrom([]rune("xEOF2 \t\n\r'\"`\\$(){}[]*?~#!;&|=,%-é日"))
		value := rapid.StringOfN(runes, 0, 12, -1).Draw(t, "value")
		checkEveryContext(t, found, dir, value)
	})
}

func TestListsVariablesAndNumbers(t *testing.T) {
	list := Value{Words: []string{"a b", "c"}}
	for _, c := range []struct {
		script string
		value  Value
		want   string
	}{
		{`printf '[%s]' {v} "{v}" '{v}'`, list, "[a b][c][a b c][a b c]"},
		{`y={v}; export z={v}; printf '[%s]' "$y" "$z"`, list, "[a b c][a b c]"},
		{`for y in {v}; do printf '[%s]' "$y"; done`, list, "[a b][c]"},
		{`set -- {v}; printf $#`, Value{}, "0"},
		{`printf '[%s]' {v} "{v}" '{v}'`, Value{Variable: "N"}, "[2 *][2 *][2 *]"},
		{`printf %s $(( {v} + 1 ))`, word("009"), "10"},
		{`printf %s "$((1-{v}))"`, word("-3"), "4"},
		{"cat <<'EOF'\n$x {v}\nEOF", word("$x `y` \\"), "$x $x `y` \\\n"},
		{"cat <<\\EOF\n{v}\nEOF", word("'$x'"), "'$x'\n"},
		{`{v} 2>/dev/null || printf 'no such program'`, word("if"), "no such program"},
	} {
		script, err := fill(c.script, c.value)
		if err != nil {
			t.Errorf("%q: %v", c.script, err)
			continue
		}
		for _, shell := range shells(t) {
			if got := run(shell, t.TempDir(), script); got != c.want {
				t.Errorf("%s: %q printed %q, want %q", shell[0], script, got, c.want)
			}
		}
	}
}

func TestValuesAreTextInBashsOwnSyntax(t *testing.T) {
	bash := []string{testenv.Program(t, "bash")}
	for script, want := range map[string]string{
		`cat <<<{v}`:                                      "V\n",
		`cat <(printf %s {v})`:                            "V",
		`a=({v} b); printf '[%s]' "${a[@]}"`:              "[V][b]",
		`declare y={v}; printf %s "$y"`:                   "V",
		`[[ {v} == {v} && ! other == {v} ]] && printf ok`: "ok",
		`y=-{v}-; printf %s "${y/-{v}/={v}}"`:             "=V-",
		`printf '[%s]' {{v},b}`:                           "[V][b]",
	} {
		for _, value := range []string{"a b", "*", "a/b", "-f", "$(echo no)", "a,b", "&", `'"`} {
			filled, err := fill(script, word(value))
			if got := run(bash, t.TempDir(), filled); err != nil || got != strings.ReplaceAll(want, "V", value) {
				t.Errorf("%q with %q: %q printed %q, %v", script, value, filled, got, err)
			}
		}
	}
	filled, err := fill(`echo {1..{v}} {{v}..{v}} $(for ((i = {v}; i < 3; i++)); do echo $i; done)`, word("2"))
	if got := run(bash, t.TempDir(), filled); err != nil || got != "1 2 2 2\n" {
		t.Errorf("%q printed %q, %v", filled, got, err)
	}
}

func TestScriptsStayReadable(t *testing.T) {
	for value, want := range map[string]string{
		"raw/a-1.fits": `sort raw/a-1.fits "raw/a-1.fits" > raw/a-1.fits.out # {v}`,
		"a b":          `sort 'a b' "a b" > 'a b'.out # {v}`,
	} {
		if got, err := fill(`sort {v} "{v}" > {v}.out # {v}`, word(value)); got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		script string
		value  Value
		cause  string
	}{
		{`echo $(({v}))`, word("x"), "whole numbers"},
		{`echo \{v}`, word("a"), "backslash"},
		{`echo $'{v}'`, word("a"), "takes no value"},
		{"cat <<{v}\n{v}\n", word("a"), "here-document `{v}`"},
		{"cat <<'EOF'\n{v}\nEOF", word("a\nb"), "line break"},
		{"cat <<'EOF'\nE{v}\nEOF", word("OF"), "end its here-document"},
		{"cat <<'EOF'\n{v}\nEOF", Value{Variable: "N"}, "expands nothing"},
		{"echo \"`echo \\\"{v}\\\"`\"", word("a b"), "different ways"},
		{`echo > {v}`, Value{Words: []string{"a", "b"}}, "takes one"},
		{`echo "{v}`, word("a"), "bash cannot read"},
		{`(( {v} ))`, word("a[$(b)]"), "whole numbers"},
		{`[[ "{v}" -eq 1 ]]`, word("a[$(b)]"), "whole numbers"},
		{`echo ${x:{v}}`, word("a[$(b)]"), "whole numbers"},
		{`let x={v}`, word("a[$(b)]"), "whole numbers"},
		{`echo ${x[{v}]}`, word("$(b)"), "different ways"},
		{`declare -i x={v}`, word("a[$(b)]"), "different ways"},
		{`echo {1..{v}}`, word("a"), "whole numbers"},
		{`echo {1..{v}}`, Value{Variable: "N"}, "use seq"},
		{"echo {v} " + strings.Repeat("$(", 100_000), word("a"), "too deeply"},
		{`echo {v}`, word("a\x00"), "NUL"},
	} {
		if script, err := fill(c.script, c.value); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%q gave %q, %v; want an error with %q", c.script, script, err, c.cause)
		}
	}
}
