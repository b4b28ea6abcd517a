package script

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// pipe rewrites a pipe so that it fails if any part does, except for a writer whose reader has had enough.
// Each writer becomes a function that tierwise_writer runs.
func (r *rewriter) pipe(s *syntax.Stmt, at position) {
	parts, operators := pipeParts(s)
	if !r.pipefail {
		r.statements(parts, at)
		return
	}
	r.need(writerFunction, readerGoneFunction)
	option := r.errexitOption(at)
	closeStatuses := " " + r.statuses + ">&-"
	if r.shell == Sh {
		r.need(pipeFunction)
		r.openFunction("tierwise_pipeline", start(s), end(s))
	}
	writing := at
	writing.captured = true
	for i, operator := range operators {
		call := fmt.Sprintf(`tierwise_writer %s %s "$@"`, option, writerMode(parts[i], parts[i+1:]))
		if r.shell == Sh {
			call += closeStatuses
		}
		if slices.Contains(r.testedPipes, s) && !calls(parts[i].Cmd, "grep", "zgrep") {
			// If a writer fails, the test has seen only a part of the data, so the script must end.
			r.need(checkFunction)
			call += fmt.Sprintf(`; tierwise_ended "$?" %d %s`, s.Pos().Line(), PipePart)
		}
		if r.shell == Sh {
			call += "; tierwise_send"
		}
		r.openFunction("tierwise_part", start(parts[i]), operator)
		r.subshell(parts[i:i+1], writing)
		r.insert(operator, "; }; "+call+"; } ")
	}
	reader := parts[len(operators):]
	if r.shell == Bash {
		r.subshell(reader, at)
		return
	}
	r.insert(start(reader[0]), "{ ")
	r.subshell(reader, at)
	r.insert(end(s), "; }"+closeStatuses+"; }; tierwise_pipe "+option+` "$@"; }`)
}

// writerMode is the second argument of tierwise_writer.
func writerMode(writer *syntax.Stmt, readers []*syntax.Stmt) string {
	switch {
	case calls(writer.Cmd, "tee"):
		return "whole" // if it is cut off, so is the file that it writes
	case slices.ContainsFunc(readers, stopsReading):
		return "listen"
	}
	return "plain"
}

// openFunction begins a group in which the text from one offset to another is a function's body.
func (r *rewriter) openFunction(name string, from, to uint) {
	if !strings.Contains(r.text[from:to], "$?") {
		r.insert(from, "{ "+name+"() { ")
		return
	}
	r.need(returnFunction)
	r.insert(from, "{ tierwise_last_status=$?; "+name+`() { tierwise_return "$tierwise_last_status" && :; `)
}

// stopsReading reports whether a statement is one of those that often end before their input does.
func stopsReading(s *syntax.Stmt) bool {
	if calls(s.Cmd, "grep") {
		return hasOption(s.Cmd, quietOption) || hasOption(s.Cmd, firstOption)
	}
	return calls(s.Cmd, "sed", "awk", "read") || containsCall(s, "head")
}

func isPipe(binary *syntax.BinaryCmd) bool {
	return binary.Op == syntax.Pipe || binary.Op == syntax.PipeAll
}

// pipeParts lists the commands of a pipe from left to right, and where each "|" stands.
func pipeParts(s *syntax.Stmt) (parts []*syntax.Stmt, operators []uint) {
	binary, ok := s.Cmd.(*syntax.BinaryCmd)
	if !ok || !isPipe(binary) {
		return []*syntax.Stmt{s}, nil
	}
	parts, operators = pipeParts(binary.X)
	rightParts, rightBars := pipeParts(binary.Y)
	operators = append(operators, binary.OpPos.Offset())
	return append(parts, rightParts...), append(operators, rightBars...)
}
