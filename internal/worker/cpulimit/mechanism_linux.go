package cpulimit

import "github.com/tierwise/tierwise/internal/worker/proc"

func bestMechanism() mechanism {
	groups := claimCgroup("/")
	if groups != nil {
		return groups
	}
	if pins := newPinner(); pins != nil {
		return pins
	}
	return nil
}

// processesOf returns the ids of the tasks' processes, by session.
func processesOf(tasks []*task) map[int][]int {
	sessions := make([]int, len(tasks))
	for i, t := range tasks {
		sessions[i] = t.session
	}
	return proc.Members(sessions)
}
