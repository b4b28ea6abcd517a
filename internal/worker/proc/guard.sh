# Waits for the end of its input, and unless it was told "done", kills every task.
# $1 is the id in their marks, and descriptor 3 lists their sessions.
read -r word
[ "$word" = done ] && exit 0
id=$1
sessions=
while read -r session; do sessions="$sessions $session"; done <&3

# Prints the processes that are tied to a task, and their descendants.
search() {
	if [ -r /proc/self/stat ]; then
		marked=$(grep -l -s -F -e "TIERWISE_TASK_$id=" /proc/[0-9]*/environ | cut -d/ -f3)
		cat /proc/[0-9]*/stat | sed -n 's/^\([0-9]*\) (.*) [^Z] \([0-9]*\) [0-9]* \([0-9]*\) .*/\1 \2 \3/p' | descend
	else
		# In two halves, the mark is not found in this search's own arguments.
		marked=$(ps -AEww -o pid= -o command= | awk -v id="$id" 'index($0, " TIERWISE_TASK_" id "=") { print $1 }')
		ps -A -o pid= -o ppid= -o pgid= | descend
	fi
}

# Reads lines of a process, its parent and its session.
descend() {
	awk -v marked="$(echo $marked)" -v sessions="$sessions" '
		BEGIN {
			n = split(marked, list); for (i = 1; i <= n; i++) ours[list[i]]
			n = split(sessions, list); for (i = 1; i <= n; i++) session[list[i]]
		}
		{ parent[$1] = $2; if ($3 in session) ours[$1] }
		END {
			do {
				more = 0
				for (p in parent) if (!(p in ours) && (parent[p] in ours)) { ours[p]; more = 1 }
			} while (more)
			for (p in ours) print p
		}'
}

# Stopped, the groups do no more work, but still lead to their children and keep their ids.
for session in $sessions; do kill -s STOP -- "-$session"; done
found=$(search)
for session in $sessions; do kill -s KILL -- "-$session"; done
sessions=
for round in 1 2 3 4 5 6 7 8; do
	[ -n "$found" ] || break
	kill -s KILL $found
	found=$(search)
done
exit 0
