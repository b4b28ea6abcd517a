package dax

import "strings"

// countJobs counts the job elements of a text. It is many times faster than the XML decoder, and
// leaves faults for that to report.
func countJobs(text string) (jobs int) {
	for {
		var found bool
		_, text, found = strings.Cut(text, "<")
		switch {
		case !found:
			return jobs
		case strings.HasPrefix(text, "!--"):
			_, text, _ = strings.Cut(text, "-->")
		case strings.HasPrefix(text, "![CDATA["):
			_, text, _ = strings.Cut(text, "]]>")
		case startsJob(text):
			jobs++
		}
	}
}

func startsJob(tag string) bool {
	name := tag[:max(0, strings.IndexAny(tag[:min(len(tag), 100)], " \t\r\n/>"))]
	return name == "job" || strings.HasSuffix(name, ":job")
}
