package progress

import (
	"fmt"
	"strings"

	"github.com/tierwise/tierwise/internal/worker"
)

// describeAftermath says where a failed task's log and folder are, and how to run it again. A line that is to be
// pasted has nothing else on it.
func describeAftermath(task, site string, after worker.Aftermath) (said []string) {
	if after.Log != "" {
		said = append(said, "its log is "+escaped(shortPath(after.Log)))
	}
	if after.Folder != "" {
		said = append(said, describeFolder(site, after))
	} else if after.NotKept != "" {
		said = append(said, "its folder is not kept: "+escaped(after.NotKept))
	}
	if after.Rerun != "" {
		said = append(said, rerunHeading(site, after), "  "+escaped(after.Rerun))
	}
	isOutOfReach := after.SiteStops && after.Folder != "" || after.NotKept != ""
	if after.Elsewhere && isOutOfReach {
		step, _, _ := strings.Cut(task, "[")
		said = append(said, fmt.Sprintf("to try it on this machine, run again with --where %s=device", escaped(step)))
	}
	return said
}

func describeFolder(site string, after worker.Aftermath) string {
	text := "its folder is kept in " + escaped(shortPath(after.Folder))
	if after.Elsewhere {
		text = fmt.Sprintf("its folder is kept on %s, in %s", escaped(site), escaped(after.Folder))
	}
	if after.LacksInputs {
		text += ", without its large inputs"
	}
	return text
}

func rerunHeading(site string, after worker.Aftermath) string {
	text := "to run it again by hand"
	if len(after.Env) > 0 {
		text += fmt.Sprintf(", with %s exported", escaped(strings.Join(after.Env, ", ")))
	}
	if after.SiteStops {
		text += fmt.Sprintf(" (a run stops %s, so start it first, and stop it afterwards)", escaped(site))
	}
	return text + ":"
}

// endOfLog is nil unless a task has printed nothing, and has written to its log.
func endOfLog(after worker.Aftermath) []string {
	all := lines(after.LogEnd)
	return all[max(0, len(all)-shownOutputLines):]
}

// DescribeAftermath is what 'tierwise logs' adds to the output of a failed task.
func DescribeAftermath(task, site string, after worker.Aftermath) string {
	var text strings.Builder
	for _, line := range endOfLog(after) {
		text.WriteString(line + "\n")
	}
	for _, line := range describeAftermath(task, site, after) {
		if !strings.HasPrefix(line, " ") {
			text.WriteString("--> ")
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

// JSONAftermath has the keys that a failed task's entry gains in JSON.
type JSONAftermath struct {
	Log    string `json:"log,omitempty"`
	Folder string `json:"folder,omitempty"`
	Rerun  string `json:"rerun,omitempty"`
}

// AftermathAsJSON picks what scripts are promised.
func AftermathAsJSON(after worker.Aftermath) JSONAftermath {
	return JSONAftermath{Log: after.Log, Folder: after.Folder, Rerun: after.Rerun}
}
