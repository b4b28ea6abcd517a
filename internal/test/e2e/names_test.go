package e2e

import (
	"testing"
)

// Each awkward name is a whole path, both as an input and within the names of outputs.
const namesWorkflow = `tasks:
  here:
    each: &names {name: ["a b", "a;b", "3'x", "-n", "$x", "é"]}
    inputs: "{name}"
    outputs: "{name}.1"
    run: (cat {inputs}; echo device) > {outputs}
    where: device
  there:
    each: *names
    inputs: ["{name}", "{name}.1"]
    outputs: "{name}.2"
    run: (cat {inputs}; echo vm) > "{outputs}"
    where: vm
  yonder:
    each: *names
    inputs: ["{name}", "{name}.2"]
    outputs: "out/{name}"
    run: (cat {inputs}; echo function) > '{outputs}'
    where: function
`

func TestAwkwardNamesPassThroughEveryTier(t *testing.T) {
	names := []string{"a b", "a;b", "3'x", "-n", "$x", "é"}
	for vm, platform := range map[string]func(*testing.T) string{
		"local": func(*testing.T) string { return threeTiers("local: true") },
		"ssh":   sshPlatform,
	} {
		t.Run(vm, func(t *testing.T) {
			dir := t.TempDir()
			write(t, dir, "platform.yaml", platform(t))
			write(t, dir, "workflow.yaml", namesWorkflow)
			for _, name := range names {
				write(t, dir, name, name+"\n")
			}
			report, _ := run(t, dir)
			requireAllTiers(t, report)
			for _, name := range names {
				want := name + "\n" + name + "\n" + name + "\ndevice\nvm\nfunction\n"
				if got := string(read(t, dir, "out", name)); got != want {
					t.Errorf("out/%s holds %q, want %q", name, got, want)
				}
			}
		})
	}
}
