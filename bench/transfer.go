package main

import (
	"fmt"
	"os"
	"strings"
)

// transfer sends one large file to a VM: a local one, or the ssh host that -ssh names.
func (b *commandTables) transfer() error {
	const size = 5e9
	p, err := buildProgram()
	if err != nil {
		return err
	}
	defer p.remove()
	reach := "local: true"
	if b.ssh != "" {
		reach = "ssh: " + b.ssh
	}
	err = writeFiles(p.dir, "large", "",
		"platform.yaml", "sites:\n  laptop: {kind: device}\n  server: {kind: vm, "+reach+"}\n",
		"workflow.yaml", "tasks:\n  size: {inputs: large, outputs: size, run: wc -c < large > size, where: vm}\n")
	if err != nil {
		return err
	}
	if err := os.Truncate(p.path("large"), size); err != nil {
		return err
	}
	used, err := p.run("run", p.dir)
	if err != nil {
		return err
	}
	arrived, err := os.ReadFile(p.path("size"))
	if err != nil {
		return err
	}
	fmt.Printf("%s bytes reached the VM in %.0f s, with a peak of %.0f MiB in any process on this side.\n",
		strings.TrimSpace(string(arrived)), used.seconds, used.mebibytes)
	_, err = p.run("clean", p.dir)
	return err
}
