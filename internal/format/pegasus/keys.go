package pegasus

import (
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/format/document"
)

// These are the keys that each part of a workflow or a catalog may have.
var (
	workflowKeys = []string{
		"pegasus", "name", "version", "siteCatalog", "replicaCatalog", "transformationCatalog", "jobs",
		"jobDependencies", "profiles", "hooks", "metadata", "replicas", "transformations", "containers",
	}
	jobKeys = []string{
		"type", "id", "name", "namespace", "version", "nodeLabel", "metadata", "arguments",
		"stdin", "stdout", "stderr", "uses", "profiles", "hooks",
	}
	useKeys = []string{
		"lfn", "type", "size", "metadata", "stageOut", "registerReplica", "optional", "bypass", "forPlanning",
		"namespace", "version", "executable",
	}
	containerKeys = []string{
		"name", "type", "image", "image.site", "bypass", "mounts", "arguments", "checksum", "metadata", "profiles",
	}
	transformationKeys = []string{
		"namespace", "name", "version", "requires", "sites", "checksum", "hooks", "metadata", "profiles",
	}
	transformationSiteKeys = []string{
		"name", "pfn", "type", "bypass", "arch", "os.type", "os.release", "os.version", "container",
		"metadata", "profiles",
	}
)

// checkKeys allows the x- keys that Pegasus leaves to other programs.
func checkKeys(node document.Node, known ...string) {
	for key := range node.Entries("a map") {
		if !strings.HasPrefix(key.Raw(), "x-") && !slices.Contains(known, key.Raw()) {
			key.Unknown(known)
		}
	}
}
