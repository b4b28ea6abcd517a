package wfformat

import (
	"cmp"

	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/joblist"
	"github.com/tierwise/tierwise/internal/format/limit"
)

// several marks a name that more than one task has.
const several = -1

// decodeOlder reads versions 1.0 to 1.4, in which a task holds its own files and measurements.
func (d *decoder) decodeOlder(body document.Node) {
	list := body.Get("jobs")
	if !list.Exists() {
		list = body.Need("tasks", remedy)
	}
	tasks := array(list)
	if tasks.Len() > limit.Tasks {
		list.Failf("%v", limit.ErrTasks)
		return
	}
	byName := map[string]int{}
	byID := map[string]int{}
	edges := 0
	enter := func(index map[string]int, key string) {
		if _, taken := index[key]; taken || key == "" {
			index[key] = several
		} else {
			index[key] = len(d.records)
		}
	}
	for node := range tasks.Items() {
		enter(byName, object(node).Need("name", remedy).Text("a task's name"))
		enter(byID, node.Get("id").Raw())
		d.records = append(d.records, node)
		edges += node.Get("parents").Len() + node.Get("children").Len()
	}
	// Edges go by name. Nextflow's traces have none, and repeat names.
	_, unnumbered := byID[""]
	key := "name"
	namesRepeat := len(byName) < len(d.records)
	idsAreUnique := len(byID) == len(d.records) && !unnumbered
	if idsAreUnique && (namesRepeat || edges == 0) {
		key = "id"
	}
	jobs := make([]joblist.Job, len(d.records))
	for i, node := range d.records {
		jobs[i] = d.decodeJob(node, node.Get(key).Raw())
		if key == "name" && byName[jobs[i].ID] == several {
			node.Failf("several tasks are named %q, and not all have an id of their own", jobs[i].ID)
		}
	}
	d.linkJobs(jobs, byName, byID)
	joblist.Build(d.w, jobs, d.log)
}

// linkJobs gives each job its declared parents. An edge names a task by its name, or else by its id.
func (d *decoder) linkJobs(jobs []joblist.Job, byName, byID map[string]int) {
	find := func(ref document.Node) (int, bool) {
		for _, index := range []map[string]int{byName, byID} {
			if i, known := index[ref.Raw()]; known && i != several {
				return i, true
			}
		}
		ref.Failf("%q is not the name or id of exactly one task", ref.Raw())
		return 0, false
	}
	for i, node := range d.records {
		for ref := range node.Get("parents").Items() {
			parent, found := find(ref)
			if found {
				jobs[i].After = append(jobs[i].After, jobs[parent].ID)
			}
		}
		for ref := range node.Get("children").Items() {
			child, found := find(ref)
			if found {
				jobs[child].After = append(jobs[child].After, jobs[i].ID)
			}
		}
	}
}

func (d *decoder) decodeJob(node document.Node, id string) (job joblist.Job) {
	job.ID = id
	job.Line = node.Line()
	job.Kind = cmp.Or(node.Get("category").Raw(), kindOf(node.Get("name").Raw()))
	memory := node.Get("memoryInBytes")
	unit := 1.0
	if !memory.Exists() {
		memory = node.Get("memory")
		unit = 1000
	}
	d.measure(&job.Task, cmp.Or(node.Get("runtimeInSeconds"), node.Get("runtime")), node.Get("cores"), memory, unit)
	for file := range array(node.Get("files")).Items() {
		name := object(file).Need("name", "a file needs one").Text("a file's name")
		use := joblist.Use{Name: file.Get("path").Raw() + name}
		// The schemas say that size is in kilobytes, but every published trace has bytes.
		use.Size = d.amount(cmp.Or(file.Get("sizeInBytes"), file.Get("size")), "size", use.Name)
		link := file.Need("link", "say whether it is an input or an output").Choice("input", "output")
		if link == "output" {
			job.Writes = append(job.Writes, use)
		} else {
			job.Reads = append(job.Reads, use)
		}
	}
	return job
}
