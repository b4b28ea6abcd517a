package document

import "testing"

func TestEntriesAreCountedForEachListOrMap(t *testing.T) {
	for text, want := range map[string]int{
		"a:\n x: 1\n y: 1\n\n # z\n z: 1\nb:\n x: [1, 2, 3]\n y: [1, [2, 3], 4]\n": 0,
		"a:\n- 1\n- 2\n- 3\nb:\n- 1\n":                                             0,
		"a:\n run: echo [\nb:\n run: echo 1,2,3,4\n":                               0,
		"a:\n w:\n  k: 1\n x: 1\n y:\n  k: 1\n z: 1\n":                             7,
		"a:\n- k: 1\n  l: 1\n- 2\n- 3\n- 4\n":                                      6,
		"a: [1, {k: 1},\n  3,\n  4]\n":                                             2,
	} {
		if got := overfullLine(text, 3); got != want {
			t.Errorf("%q passes 3 entries on line %d, want %d", text, got, want)
		}
	}
}
