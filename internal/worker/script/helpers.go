package script

import "strings"

// The shell functions that a rewritten script calls. They go on its first line, so that its own
// lines keep their numbers, and that is why every command here ends in a semicolon. SPARE and
// STATUSES stand for two descriptors that the script does not use.
//
// For example, "zcat $(pick) | head" becomes, under bash:
//
//	{ tierwise_part() { zcat $(tierwise_check 1 substitution && :; pick) ; };
//	  tierwise_writer -e listen "$@"; } | head
const (
	// returnFunction repeats the given status, or else the last.
	returnFunction = `tierwise_return() { return "${1-$?}"; };`

	// readerGoneFunction succeeds if the reader of standard output has gone. It finds that out by
	// writing a line break, so it is called only once the writer has failed. Status 141, death by SIGPIPE,
	// does not show it: a program may have died of some other pipe, halfway through its output.
	readerGoneFunction = `tierwise_reader_gone() { ! (trap '' PIPE; printf '\n') 2>/dev/null; };`

	// errexitFunction sets -e or +e within a substitution, which bash and dash begin in different ways.
	errexitFunction = `tierwise_errexit() { set -- "$?" "$1"; set "$2"; return "$1"; };`

	// checkFunction begins a subshell whose status no command will see. Its arguments are a Note's
	// line and part. If the subshell fails, it writes that note and ends the whole script, unless it
	// only died of SIGPIPE (141) because its reader had had enough.
	checkFunction = `
tierwise_check() { set -- "$?" "$1" "$2"; trap "tierwise_ended \$? $2 $3" EXIT; set -e; return "$1"; };
tierwise_ended() {
	[ "$1" != 0 ] || return 0;
	if [ "$1" = 141 ] && tierwise_reader_gone; then exit 0; fi;
	printf '%s %s %s\n' "$@" >>"$tierwise_notes" || :;
	kill -s TERM 0;
};`

	// writerFunction runs tierwise_part, the writing side of a pipe. Its first argument is -e or +e.
	// Python and others do not die of a broken pipe, but say so and exit with a status of their own.
	// So if the second argument is "listen", what the writer prints to standard error counts too.
	// If it is "whole", a broken pipe is a failure like any other.
	writerFunction = `
tierwise_writer() {
	tierwise_option=$1 tierwise_mode=$2 tierwise_stderr=; shift 2; set +e;
	if [ "$tierwise_mode" = listen ]; then
		{ tierwise_stderr=$(set "$tierwise_option"; tierwise_part "$@" 2>&1 >&SPARE SPARE>&-); } SPARE>&1;
	else
		(set "$tierwise_option"; tierwise_part "$@");
	fi;
	tierwise_status=$?;
	[ -z "$tierwise_stderr" ] || printf '%s\n' "$tierwise_stderr" >&2;
	case $tierwise_mode:$tierwise_status:$tierwise_stderr in
	whole:*|*:0:*) ;;
	*:141:*|*[Bb]roken?[Pp]ipe*|*BrokenPipe*|*EPIPE*|*SIGPIPE*|*signal?13*)
		tierwise_reader_gone && tierwise_status=0;;
	esac;
	return "$tierwise_status";
};`

	// pipeFunction runs tierwise_pipeline as if with pipefail, which sh may lack. Each part that
	// fails sends its status through a descriptor.
	pipeFunction = `
tierwise_send() { set -- "$?"; [ "$1" = 0 ] || printf ' %s' "$1" >&STATUSES; };
tierwise_pipe() {
	tierwise_option=$1; shift;
	{ tierwise_failed=$(set +e; { (set "$tierwise_option"; tierwise_pipeline "$@"); tierwise_send; }
		STATUSES>&1 >&SPARE SPARE>&-); } SPARE>&1;
	tierwise_failed=${tierwise_failed##* };
	return "${tierwise_failed:-0}";
};`

	// echoFunction is bash's echo. That of dash would turn a backslash in a value into something else.
	echoFunction = `
echo() {
	local IFS=' ' tierwise_format=%s tierwise_end='\n';
	while :; do
		case ${1-} in -|-*[!neE]*) break;; -*) ;; *) break;; esac;
		case $1 in *n*) tierwise_end=;; esac;
		case $1 in *e*) tierwise_format=%b;; *E*) tierwise_format=%s;; esac;
		shift;
	done;
	printf "$tierwise_format$tierwise_end" "$*";
};`

	// exportHelpers lets a function that the script exports call the ones above in another bash.
	exportHelpers = `export tierwise_notes tierwise_pid=$$; export -f $(compgen -A function tierwise_);`

	// lineTrap has bash note the line on which a script stops.
	lineTrap = `trap '{ printf "%s %s line\n" "$?" "$LINENO" >>"$tierwise_notes"; } 2>/dev/null || :' ERR;`
)

var oneLine = strings.NewReplacer("\n", " ", "\t", "")
