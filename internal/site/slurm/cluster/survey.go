package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Partition is what a job can ask for.
type Partition struct {
	Name string
	// Nodes are the sizes that it has, fewest cores first.
	Nodes []Node
	// Longest is its time limit, or 0.
	Longest time.Duration
	// AskMemory means that a job should say how much memory it wants. Where Slurm neither shares out
	// nor limits memory, nodes often claim 1 MB, and asking for more is refused.
	AskMemory bool
	// CoreMemory is the bytes that go with one core by default.
	CoreMemory int64
}

// Node is the most that one job can have of a node. Memory is in bytes.
type Node struct {
	Cores  int
	Memory int64
	// GPUs counts only those of the type that the site's options name, if they name one.
	GPUs int
}

// MostGPUs is what the node with the most has.
func (p Partition) MostGPUs() (most int) {
	for _, node := range p.Nodes {
		most = max(most, node.GPUs)
	}
	return most
}

// Survey describes the site's partition. Of a list of them, it describes the first.
func (c *Cluster) Survey(ctx context.Context) (Partition, error) {
	nodes, err := c.run(ctx, "", "sinfo", "--noheader", "--all", "--exact", "--format=%P|%c|%m|%l|%G")
	if err != nil {
		return Partition{}, err
	}
	first, _, _ := strings.Cut(c.partition, ",")
	p, err := findPartition(nodes, first, splitGres(c.options).model)
	if err != nil {
		return p, err
	}
	general, err := c.run(ctx, "", "scontrol", "show", "config")
	if err != nil {
		return p, err
	}
	own, err := c.run(ctx, "", "scontrol", "--all", "--oneliner", "show", "partition", p.Name)
	if err != nil {
		return p, err
	}
	p.apply(append(strings.Fields(strings.Join(own, " ")), general...))
	p.AskMemory = p.AskMemory && !c.optionsSetMemory()
	return p, nil
}

// findPartition takes "" for the default one, which sinfo marks with a star.
func findPartition(lines []string, wanted, gpuModel string) (Partition, error) {
	var p Partition
	var all []string
	for _, f := range rows(lines, 5) {
		name, isDefault := strings.CutSuffix(f[0], "*")
		all = append(all, name)
		if cores := int(number(f[1])); cores > 0 && (name == wanted || wanted == "" && isDefault) {
			p.Name, p.Longest = name, parseTime(f[3])
			node := Node{Cores: cores, Memory: number(f[2]) * megabyte, GPUs: countGPUs(f[4], gpuModel)}
			p.Nodes = append(p.Nodes, node)
		}
	}
	slices.SortFunc(p.Nodes, func(a, b Node) int {
		return cmp.Or(cmp.Compare(a.Cores, b.Cores), cmp.Compare(a.Memory, b.Memory), cmp.Compare(a.GPUs, b.GPUs))
	})
	slices.Sort(all)
	switch known := strings.Join(slices.Compact(all), ", "); {
	case p.Name != "":
		return p, nil
	case wanted == "":
		return p, fmt.Errorf("the cluster has no default partition; set slurm.partition to one of: %s", known)
	default:
		return p, fmt.Errorf("the cluster has no partition %q with nodes; "+
			"set slurm.partition to one of: %s", wanted, known)
	}
}

// apply takes in settings of the form "Key=value". The first number given for a key counts.
func (p *Partition) apply(settings []string) {
	var perCore, perNode, mostPerCore, mostPerNode, mostCores int64
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		switch n := number(value); strings.TrimSpace(key) {
		case "SelectTypeParameters":
			p.AskMemory = p.AskMemory || strings.Contains(strings.ToUpper(value), "MEMORY")
		case "DefMemPerCPU":
			perCore = cmp.Or(perCore, n*megabyte)
		case "DefMemPerNode":
			perNode = cmp.Or(perNode, n*megabyte)
		case "MaxMemPerCPU":
			mostPerCore = cmp.Or(mostPerCore, n*megabyte)
		case "MaxMemPerNode":
			mostPerNode = cmp.Or(mostPerNode, n*megabyte)
		case "MaxCPUsPerNode":
			mostCores = cmp.Or(mostCores, n)
		}
	}
	p.AskMemory = p.AskMemory || perCore > 0 || perNode > 0
	for i, node := range p.Nodes {
		p.Nodes[i].Cores = int(within(int64(node.Cores), mostCores))
		p.Nodes[i].Memory = within(node.Memory, mostPerNode)
	}
	// Slurm gives whole megabytes.
	share := p.Nodes[0].Memory / int64(p.Nodes[0].Cores) / megabyte * megabyte
	p.CoreMemory = within(within(share, perCore), mostPerCore)
}

// within takes a limit of 0 for none.
func within(n, limit int64) int64 { return min(n, cmp.Or(limit, n)) }

// number is 0 for a word such as UNLIMITED.
func number(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(text), "+"), 10, 64)
	return n
}
