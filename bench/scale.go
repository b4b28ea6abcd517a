package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
)

// commandTables time the real command, as a user would run it.
type commandTables struct{ *options }

// planHead holds the figures at the top of a plan file.
type planHead struct {
	objective, lowerBound float64
}

// readHead stops at the tasks. Loading them would swell this process, and with it the peak memory
// that is reported for the next child.
func readHead(path string) (head planHead, err error) {
	file, err := os.Open(path)
	if err != nil {
		return head, err
	}
	defer file.Close()
	for text := json.NewDecoder(file); err == nil; {
		var token json.Token
		token, err = text.Token()
		switch token {
		case "objective":
			err = text.Decode(&head.objective)
		case "lower_bound":
			err = text.Decode(&head.lowerBound)
		case "tasks":
			return head, nil
		}
	}
	return head, err
}

// planned is one timed plan.
type planned struct {
	usage
	planHead
}

// planWith has some build plan the workflow in p's folder.
func (b *commandTables) planWith(build string, p program, solver string) (planned, error) {
	used, err := measure(exec.Command(build, "plan", p.path("w.json"),
		"-p", b.data.find("hybrid", "platforms", "campus.json"),
		"--prefer", "balanced", "--solver", solver, "--seed", fmt.Sprint(b.seed), "-o", p.path("plan.json")))
	if err != nil {
		return planned{}, err
	}
	head, err := readHead(p.path("plan.json"))
	return planned{used, head}, err
}

// scale plans graphs of growing size on campus, at the default effort.
func (b *commandTables) scale() error {
	p, err := buildProgram()
	if err != nil {
		return err
	}
	defer p.remove()
	header := []string{"tasks", "wall time", "peak memory", "against greedy-tec", "gap to bound"}
	if b.against != "" {
		header = append(header, "time against the other build", "memory", "objective")
	}
	printHeader(header...)
	for _, tasks := range []int{100, 1000, 10_000, 100_000, 200_000, 1_000_000} {
		if tasks > b.largest || !b.wants(strconv.Itoa(tasks)) {
			continue
		}
		if err := b.scaleRow(p, tasks); err != nil {
			return err
		}
	}
	return nil
}

func (b *commandTables) scaleRow(p program, tasks int) error {
	_, err := p.run("generate", b.shape,
		"--tasks", strconv.Itoa(tasks), "--seed", fmt.Sprint(b.seed), "-o", p.path("w.json"))
	if err != nil {
		return err
	}
	greedy, err := b.planWith(p.path("tierwise"), p, "greedy-tec")
	if err != nil {
		return err
	}
	own, err := b.planWith(p.path("tierwise"), p, b.solver)
	if err != nil {
		return err
	}
	row := fmt.Sprintf("| %d | %.2f s | %.0f MiB | %s | %s |", tasks, own.seconds, own.mebibytes,
		percent(own.objective/greedy.objective), percent(own.objective/own.lowerBound))
	if b.against != "" {
		other, err := b.planWith(b.against, p, b.solver)
		if err != nil {
			return err
		}
		row += fmt.Sprintf(" %.2f× | %.2f× | %s |",
			own.seconds/other.seconds, own.mebibytes/other.mebibytes, percent(own.objective/other.objective))
	}
	fmt.Println(row)
	return nil
}
