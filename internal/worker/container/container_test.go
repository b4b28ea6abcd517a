package container

import (
	"slices"
	"testing"
)

func TestNamesForEachEngine(t *testing.T) {
	for _, c := range []struct {
		img            image
		qualified, uri string
	}{
		{"python:3.12", "docker.io/library/python:3.12", "docker://python:3.12"},
		{"docker://rocker/r-ver", "docker.io/rocker/r-ver", "docker://rocker/r-ver"},
		{"quay.io/a/b@sha256:00", "quay.io/a/b@sha256:00", "docker://quay.io/a/b@sha256:00"},
		{"localhost/a", "localhost/a", "docker://localhost/a"},
		{"host:5000/a", "host:5000/a", "docker://host:5000/a"},
	} {
		if !c.img.isOCI() || c.img.qualified() != c.qualified || c.img.uri() != c.uri {
			t.Errorf("%s: got %s and %s", c.img, c.img.qualified(), c.img.uri())
		}
	}
	if remote := image("oras://host/a.sif"); remote.isFile() || remote.isOCI() || remote.uri() != string(remote) {
		t.Errorf("%s is not left to Apptainer", remote)
	}
}

func TestClientGetsSettingsButNoSecrets(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", "/config")
	t.Setenv("XDG_RUNTIME_DIR", "/process")
	t.Setenv("APPTAINER_BIND", "/data")
	t.Setenv("TIERWISE_TOKEN", "hush")
	env := clientEnv([]string{"XDG_RUNTIME_DIR=/base"})
	for entry, want := range map[string]bool{
		"DOCKER_CONFIG=/config": true, "XDG_RUNTIME_DIR=/base": true,
		"XDG_RUNTIME_DIR=/process": false, "APPTAINER_BIND=/data": false, "TIERWISE_TOKEN=hush": false,
	} {
		if slices.Contains(env, entry) != want {
			t.Errorf("%s: want %v", entry, want)
		}
	}
}
