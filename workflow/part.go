package workflow

// Part describes a workflow that has been cut down to what some targets need.
type Part struct {
	// Targets are the steps, tasks and files that were asked for.
	Targets []string
	// Whole is the workflow that it was cut from.
	Whole *Graph
	// LeftOut are the other tasks of Whole, and LeftPending its other pending steps.
	LeftOut     []int32
	LeftPending []string
}

// Outline is what is known of a pending step.
type Outline struct {
	Step string
	// Outputs are the names of its outputs, with a placeholder in braces for each part that is not known.
	Outputs []string
	// Listings are the first that it waits for. It may turn out to need others too.
	Listings []string
}

// Whole is the graph that this one is a Part of, or else the graph itself.
func (g *Graph) Whole() *Graph {
	if part := g.Workflow.Part; part != nil {
		return part.Whole
	}
	return g
}

// Targets are those of the workflow's Part, or nil if it is whole.
func (w *Workflow) Targets() []string {
	if w.Part == nil {
		return nil
	}
	return w.Part.Targets
}
