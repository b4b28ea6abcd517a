# Makes sure that $bin/tierwise is there with $size bytes. The other side of this exchange is upload.go.

answer() { printf '\n%s %s\n' "$prefix" "$1"; }

has_size() { [ $(wc -c <"$1") -eq "$size" ]; }

installed() { [ -x "$bin/tierwise" ] && has_size "$bin/tierwise"; }

# Whoever makes the folder $bin/upload sends the worker, and the others wait. That connection may be
# dead, so they stop waiting when nothing has arrived for five seconds.
await_turn() {
	idle=0 before=
	until installed || mkdir "$bin/upload" 2>/dev/null || [ "$idle" -ge 50 ] || [ ! -w "$bin" ]; do
		if sleep 0.1 2>/dev/null; then idle=$((idle + 1)); else sleep 1; idle=$((idle + 10)); fi
		now=$(ls -ln "$bin/upload" 2>/dev/null)
		[ "$now" = "$before" ] || idle=0
		before=$now
	done
}

choose_format() {
	for format in zstd gzip; do
		command -v "$format" >/dev/null 2>&1 && return
	done
	format=plain
}

unpack() {
	if [ "$format" = plain ]; then cat; else "$format" -dc; fi
}

# A compressed stream carries a checksum, which unpack checks.
receive() {
	choose_format
	answer "absent $format"
	read -r length || return
	answer ready
	head -c "$length" | unpack >"$part" || return
	installed || { has_size "$part" && chmod 700 "$part" && mv -f "$part" "$bin/tierwise"; }
}

end_turn() {
	rm -f "$part"
	rmdir "$bin/upload" 2>/dev/null
}

# This keeps a worker of another build from removing ours before it has started.
touch -c "$bin" 2>/dev/null
if installed; then
	answer present
else
	(umask 077 && mkdir -p "$bin") || exit
	part=$bin/upload/part.$$
	await_turn
	if installed; then
		end_turn
		answer present
	elif mkdir -p "$bin/upload" && receive; then
		end_turn
	else
		end_turn
		echo "could not save the worker in $bin" >&2
		exit 1
	fi
fi
