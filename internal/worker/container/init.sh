# The first process of a container. Its arguments are the programs that the task needs.
has() (
	case $1 in */*) [ -f "$1" ] && [ -x "$1" ]; exit ;; esac
	IFS=:
	set -f
	for dir in $PATH; do has "${dir:-.}/$1" && exit; done
)
if has bash; then
	tierwise_shell='bash --norc ../control/bash'
else
	tierwise_shell='/bin/sh ../control/sh'
	[ -s ../control/sh ] || set -- "$@" bash
fi
(for program; do has "$program" || printf '%s\n' "$program"; done) >../control/lacking || exit
[ -s ../control/lacking ] && exit 1

# Docker and Podman send TERM to process 1 alone, and the container ends when this shell does.
stop() {
	trap '' TERM
	[ $$ = 1 ] && kill -TERM -1
	while kill -0 -1; do sleep 0.1 || sleep 1; done
	exit 143
}
trap 'stop 2>/dev/null' TERM

: >../control/began
$tierwise_shell </dev/null &
wait $! 2>/dev/null || exit

# Prints the name of a process that is at work, is a shell, or is writing in the task's folder.
# A job that the command started counts while it is idle too, unless it is a server or a sleep.
may_write() {
	pending=0
	for dir in /proc/[0-9]*; do
		case $dir in /proc/1 | /proc/$$) continue ;; esac
		read -r name <"$dir/comm" || continue
		case $name:$(tr '\0' '\n' <"$dir/cmdline" | head -n 1) in
		tierwise-job:*) pending=$((pending + 1)); continue ;;
		*[:/]sh | *[:/]bash | *[:/]dash | *[:/]ash | *[:/]ksh | *[:/]zsh) ;;
		*)
			if [ "$name" = sleep ] || listens "$dir"; then pending=$((pending - 1)); else last=$name; fi
			grep -q ') [RD] ' "$dir"/task/*/stat || writes "$dir" || continue
			;;
		esac
		echo "$name"
		return 0
	done
	[ $pending -gt 0 ] && echo "$last"
}
listens() {
	for inode in $(ls -l "$1/fd" | sed -n 's/.*socket:.\([0-9]*\).$/\1/p'); do
		grep -qE " (0A|00010000) .* $inode( |\$)" /proc/net/tcp /proc/net/tcp6 /proc/net/unix && return
	done
	return 1
}
writes() { ls -l "$1/fd" | grep -v -e '/stdout$' -e '/stderr$' | grep -q "^l.w.* $PWD/"; }
# Every other process here is one that the task has left running. Times are in tenths of a second.
[ $$ = 1 ] || [ "$PPID" = 1 ] || exit 0
waited=0 idle=0
while kill -0 -1 2>/dev/null && [ $idle -lt "$tierwise_idle" ]; do
	waited=$((waited + 1)) idle=$((idle + 1))
	if may_write >../control/active 2>/dev/null; then
		idle=0
		[ $waited -lt "$tierwise_limit" ] || exec cp ../control/active ../control/unfinished
	fi
	sleep 0.1 2>/dev/null || sleep 1
done
exit 0
