package cluster

import (
	"strings"
	"testing"
)

func TestTheSitesOwnGresIsMerged(t *testing.T) {
	for _, c := range []struct{ options, withTwo, withNone string }{
		{"--qos=long", "--gres=gpu:2 --qos=long", "--qos=long"},
		{"--gres=gpu:1", "--gres=gpu:2", ""},
		{"--gres=scratch:10G,gpu:a100:4", "--gres=scratch:10G,gpu:a100:2", "--gres=scratch:10G"},
		{"--gres gpu:1g.5gb --exclusive", "--gres=gpu:1g.5gb:2 --exclusive", "--exclusive"},
		{"-Gv100:1 --mem-per-gpu=8G", "--mem-per-gpu=8G --gres=gpu:v100:2", ""},
		{"--gpus-per-node=4 --gres-flags=x", "--gres=gpu:2 --gres-flags=x", "--gres-flags=x"},
	} {
		g := splitGres(strings.Fields(c.options))
		two, none := strings.Join(g.asking(2), " "), strings.Join(g.asking(0), " ")
		if two != c.withTwo || none != c.withNone {
			t.Errorf("%s gives %q and %q", c.options, two, none)
		}
	}
}

func TestGPUsOfANode(t *testing.T) {
	const gres = "gpu:a100:4(S:0,2),gpu:v100:2(S:1),mps:100"
	for model, want := range map[string]int{"": 6, "v100": 2, "h100": 0} {
		if got := countGPUs(gres, model); got != want {
			t.Errorf("%d of the type %q, want %d", got, model, want)
		}
	}
}
