package gpu

import (
	"context"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// listLimit ends an nvidia-smi that hangs, as it does when a device has failed.
const listLimit = 20 * time.Second

// listed is a line of nvidia-smi -L. That of a MIG device is indented, below that of its GPU.
var listed = regexp.MustCompile(`(?m)^(?:GPU \d+:|\s+MIG ).*\(UUID: ([^)]+)\)`)

// inventory is the UUIDs of a machine's devices. Those of whole GPUs are by index.
type inventory struct{ whole, parts []string }

// list finds no device where nvidia-smi is missing or fails.
func list(ctx context.Context) (found inventory) {
	ctx, cancel := context.WithTimeout(ctx, listLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "nvidia-smi", "-L")
	cmd.WaitDelay = time.Second
	said, err := cmd.Output()
	if err != nil {
		return found
	}
	for _, match := range listed.FindAllStringSubmatch(string(said), -1) {
		if strings.HasPrefix(match[0], "GPU") {
			found.whole = append(found.whole, match[1])
		} else {
			found.parts = append(found.parts, match[1])
		}
	}
	return found
}

// uuidOf takes an index or the beginning of a UUID, and returns "" if there is no such device.
func (v inventory) uuidOf(device string) string {
	if index, err := strconv.Atoi(device); err == nil && index < len(v.whole) {
		return v.whole[index]
	}
	for _, uuid := range slices.Concat(v.whole, v.parts) {
		if strings.HasPrefix(uuid, device) {
			return uuid
		}
	}
	return ""
}

// Count is how many devices the machine has that the worker may use.
func (p *Pool) Count(ctx context.Context) int {
	found := list(ctx)
	visible, restricted := p.lookup(VisibleVariable)
	if !restricted {
		return len(found.whole)
	}
	given := parseVisible(visible)
	if absent := slices.IndexFunc(given, func(device string) bool { return found.uuidOf(device) == "" }); absent >= 0 {
		return absent
	}
	return len(given)
}

// EngineNames returns the names by which a container engine knows the lease's devices. The engine counts the whole
// machine's, while Slurm may show a job only its own, numbered from 0.
func (l *Lease) EngineNames(ctx context.Context) []string {
	names := slices.Clone(l.Devices)
	if len(names) == 0 || l.pool.slurmJob() == "" {
		return names
	}
	found := list(ctx)
	for i, device := range names {
		if uuid := found.uuidOf(device); uuid != "" {
			names[i] = uuid
		}
	}
	return names
}
