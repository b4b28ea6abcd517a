package platformfile

import (
	"strings"
	"testing"
)

func edit(text string, settings []Setting) (*Editor, error) {
	e, err := NewEditor(text)
	if err != nil {
		return e, err
	}
	for _, s := range settings {
		if err := e.Set(s); err != nil {
			return e, err
		}
	}
	return e, nil
}

func TestEditingChangesOnlyTheValues(t *testing.T) {
	settings := []Setting{
		{Site: "é", Key: "speed", Value: "1.5"},
		{Site: "é", Key: "up", Value: "20Mbit/s"},
		{Site: "é", Key: "lacks", List: []string{"awk", "a b"}},
	}
	for _, c := range []struct{ before, want string }{
		{"# top\nsites:\n\n  é:   # mine\n    kind: vm\n    speed:  3  # a guess\n    price:\n      per_hour: 1\n",
			"# top\nsites:\n\n  é:   # mine\n    kind: vm\n    speed:  1.5  # a guess\n    up: 20Mbit/s\n" +
				"    lacks: [awk, \"a b\"]\n    price:\n      per_hour: 1\n"},
		{"sites:\r\n  é:\r\n    kind: vm",
			"sites:\r\n  é:\r\n    kind: vm\r\n    speed: 1.5\r\n    up: 20Mbit/s\r\n    lacks: [awk, \"a b\"]"},
		{"sites: {é: {kind: vm, up: '1 GB/s', ssh: {host: \"a}\"}}} # all\n",
			"sites: {é: {kind: vm, up: 20Mbit/s, ssh: {host: \"a}\"}, speed: 1.5, lacks: [awk, \"a b\"]}} # all\n"},
		{"{\"sites\": {\"é\": {\n  \"kind\": \"vm\",\n  \"lacks\": []\n}}}",
			"{\"sites\": {\"é\": {\n  \"kind\": \"vm\",\n  \"lacks\": [\"awk\", \"a b\"],\n  \"speed\": 1.5,\n" +
				"  \"up\": \"20Mbit/s\"\n}}}"},
		{"sites:\n  a: &a {kind: vm}\n  é: *a # twin\n",
			"sites:\n  a: &a {kind: vm}\n  é: {<<: *a, speed: 1.5, up: 20Mbit/s, lacks: [awk, \"a b\"]} # twin\n"},
		{"sites:\n  é:\n    lacks:\n    - x\n    - y # why\n    speed: &s 2\n",
			"sites:\n  é:\n    up: 20Mbit/s\n    lacks: [awk, \"a b\"] # why\n    speed: &s 1.5\n"},
		{"sites:\n  é:\n    start: |\n      wake\n    kind: vm\n    up: 1MB/s\n",
			"sites:\n  é:\n    speed: 1.5\n    lacks: [awk, \"a b\"]\n    start: |\n      wake\n    kind: vm\n" +
				"    up: 20Mbit/s\n"},
	} {
		before, want := c.before, c.want
		e, err := edit(before, settings)
		if err != nil || e.Text() != want {
			t.Errorf("from\n%s\ngot %v and\n%s\nwant\n%s", before, err, e.Text(), strings.TrimSpace(want))
		}
	}
}

func TestAKeyIsStatedThroughAnAlias(t *testing.T) {
	e, err := NewEditor("sites:\n  a: &a {cores: 2}\n  b: {<<: [*a]}\n  c: *a\n")
	if err != nil || !e.States("b", "cores") || !e.States("c", "cores") || e.States("b", "memory") {
		t.Errorf("wrong about what is stated (%v)", err)
	}
}

func TestEditingReachesIntoAMap(t *testing.T) {
	const top = "sites:\n  d:\n    kind: device\n"
	settings := []Setting{{Site: "d", Key: "power.idle", Value: "3W"}, {Site: "d", Key: "power.busy", Value: "9W"}}
	for _, c := range []struct{ before, want string }{
		{top, top + "    power: {idle: 3W, busy: 9W}\n"},
		{top + "    power: {} # none\n", top + "    power: {idle: 3W, busy: 9W} # none\n"},
		{top + "    power: # none\n    cores: 2\n",
			top + "    power: {idle: 3W, busy: 9W} # none\n    cores: 2\n"},
		{top + "    power: {busy: 1, transfer: 4} # guess\n",
			top + "    power: {busy: 9W, transfer: 4, idle: 3W} # guess\n"},
		{top + "    power:\n      idle: 1 # lid shut\n",
			top + "    power:\n      idle: 3W # lid shut\n      busy: 9W\n"},
		{`{"sites": {"d": {"kind": "device"}}}`,
			`{"sites": {"d": {"kind": "device", "power": {"idle": "3W", "busy": "9W"}}}}`},
	} {
		before, want := c.before, c.want
		e, err := edit(before, settings)
		if err != nil || e.Text() != want {
			t.Errorf("from\n%s\ngot %v and\n%s\nwant\n%s", before, err, e.Text(), want)
		}
		if !e.States("d", "power.idle") || e.States("d", "power.transfer") != strings.Contains(before, "transfer") {
			t.Errorf("wrong about what is stated in\n%s", e.Text())
		}
	}
}
