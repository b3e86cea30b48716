package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	memoryCap    = 4 << 30
	repeatFor    = 150 * time.Millisecond
	mostRepeats  = 15
	inconclusive = 3
)

type result struct {
	wall, cpu time.Duration
	kilobytes int
	capped    bool
}

type contest struct {
	picklock, porcupine, scratch string
	cap                          time.Duration
}

// run measures picklock and Porcupine on one history. A wrong verdict ends the benchmark.
func (c contest) run(file, model, initial string, valid bool) (results [2]result) {
	args := []string{"--model", model, "--timeout", c.cap.String(), "--memory", strconv.Itoa(memoryCap)}
	if initial != "-" {
		args = append(args, "--initial", initial)
	}
	args = append(args, file)
	commands := [2][]string{append([]string{c.picklock, "check"}, args...), append([]string{c.porcupine}, args...)}
	var samples [2][]result
	var kilobytes [2]int
	for side, command := range commands {
		// A child inherits its parent's peak memory, so a small parent has to measure it.
		report := filepath.Join(c.scratch, "memory")
		first := once(append([]string{"time", "-q", "-f", "%M", "-o", report}, command...), valid)
		text, err := os.ReadFile(report)
		check(err)
		kilobytes[side], err = strconv.Atoi(strings.TrimSpace(string(text)))
		check(err)
		results[side] = first
	}
	// The two take turns, so that a change in the machine's load hits both.
	for repeat := range mostRepeats {
		for side, command := range commands {
			if first := results[side].wall; first*time.Duration(max(repeat-2, 1)) < repeatFor {
				samples[side] = append(samples[side], once(command, valid))
			}
		}
	}
	for side, runs := range samples {
		if len(runs) > 0 {
			slices.SortFunc(runs, func(a, b result) int { return int(a.wall - b.wall) })
			results[side] = runs[len(runs)/2]
		}
		results[side].kilobytes = kilobytes[side]
		results[side].wall = min(results[side].wall, c.cap)
	}
	return results
}

func once(command []string, valid bool) result {
	process := exec.Command(command[0], command[1:]...)
	process.Stderr = os.Stderr
	started := time.Now()
	err := process.Run()
	wall, state := time.Since(started), process.ProcessState
	expected := map[bool]int{true: 0, false: 1}[valid]
	if state == nil || state.ExitCode() != expected && state.ExitCode() != inconclusive {
		log.Panicf("%v should exit with %d: %v", command, expected, err)
	}
	return result{wall: wall, cpu: state.UserTime() + state.SystemTime(), capped: state.ExitCode() == inconclusive}
}

func (r result) String() string {
	return fmt.Sprintf("%s%.1f | %.1f | %.1f", r.atLeast(), r.wall.Seconds()*1e3, r.cpu.Seconds()*1e3, float64(r.kilobytes)/1024)
}

func (r result) atLeast() string {
	if r.capped {
		return ">"
	}
	return ""
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
