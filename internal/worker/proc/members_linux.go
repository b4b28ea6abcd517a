package proc

// Members returns, for each of these sessions, the ids of its processes and their descendants.
// One search of the system serves them all.
func Members(sessions []int) map[int][]int {
	members := make(map[int][]int, len(sessions))
	for _, session := range sessions {
		members[session] = nil
	}
	children := map[int][]int{}
	for _, p := range processes() {
		if p.zombie {
			continue
		}
		if _, wanted := members[p.session]; wanted {
			members[p.session] = append(members[p.session], p.pid)
		} else {
			children[p.parent] = append(children[p.parent], p.pid)
		}
	}
	for session, pids := range members {
		for i := 0; i < len(pids); i++ {
			parent := pids[i]
			pids = append(pids, children[parent]...)
			delete(children, parent)
		}
		members[session] = pids
	}
	return members
}
