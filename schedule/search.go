package schedule

// Round is one stage of a population solver's search.
type Round struct {
	Round int `json:"round"`
	// Evaluations counts those made so far.
	Evaluations int `json:"evaluations"`
	// Best is the lowest objective so far, and Time that plan's length.
	Best float64 `json:"best"`
	Time float64 `json:"time"`
	// Diversity is the mean share of tasks that an individual places otherwise than the best.
	Diversity float64 `json:"diversity"`
	// State is what hhrl chose the round's action in; Action is the method that ran.
	State  string `json:"state"`
	Action string `json:"action"`
}

// RewardTableVersion is the version of the reward table's format that this package writes.
const RewardTableVersion = 2

// RewardTable is what hhrl has learned of its methods. The zero value knows nothing.
type RewardTable struct {
	Rewards []Reward `json:"rewards"`
}

// Reward is the worth of one action in one state.
type Reward struct {
	State  string `json:"state"`
	Action string `json:"action"`
	// Gain is the learned value of lowering the objective, and Diversity its last change in diversity.
	Gain      float64 `json:"gain"`
	Diversity float64 `json:"diversity"`
	Visits    int     `json:"visits"`
}

// Program says how the mixed-integer program behind a plan was solved.
type Program struct {
	// Solver names the program that was run.
	Solver string `json:"solver"`
	// Status is "optimal", "time limit", "infeasible" or "interrupted".
	Status string `json:"status"`
	// Gap is the solver's own, as a share of its objective, or nil if it has none. It speaks of the
	// program, whose slots only approximate the problem; the plan's LowerBound speaks of the problem.
	Gap *float64 `json:"gap,omitempty"`
	// Slot is in seconds.
	Slot        float64 `json:"slot"`
	Variables   int     `json:"variables"`
	Constraints int     `json:"constraints"`
	// IdealNetwork means that the platform's shared network was taken as ideal, and the answer re-timed.
	IdealNetwork bool `json:"ideal_network,omitempty"`
	// WarmStart means that the plan is the solver's starting one, which its answer did not beat.
	WarmStart bool `json:"warm_start,omitempty"`
}
