// Runs picklock check and Porcupine on the same histories, and prints Markdown tables.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const columns = "picklock ms | CPU ms | MiB | Porcupine ms | CPU ms | MiB | Speed | Memory | Misses |\n"

func main() {
	var c contest
	flag.StringVar(&c.picklock, "picklock", "", "the picklock program")
	flag.StringVar(&c.porcupine, "porcupine", "", "the Porcupine program")
	flag.DurationVar(&c.cap, "cap", 2*time.Second, "the time limit of one check")
	models := flag.String("models", "mutex,owner-aware-mutex,semaphore,register,cas-register,kv", "the tables to make")
	sizes := flag.String("operations", "1000,10000,100000", "the lengths of the histories")
	clients := flag.String("clients", "5,50", "the numbers of clients")
	unsure := flag.String("unknown", "0,1,5", "the percentages of unknown outcomes")
	keys := flag.Int("keys", 10, "the number of keys in kv histories")
	seed := flag.Uint64("seed", 1, "the generators' seed")
	keep := flag.String("keep", "", "only write the histories, into this folder")
	corpus := flag.String("corpus", os.Getenv("PICKLOCK_CORPUS"), "a folder of histories with expected.tsv")
	flag.Parse()
	scratch, err := os.MkdirTemp("", "picklock-bench")
	check(err)
	defer os.RemoveAll(scratch)
	c.scratch = scratch

	if *corpus != "" && *keep == "" {
		corpusTable(c, *corpus)
	}
	for _, model := range list(*models) {
		fmt.Printf("\n### %s\n\n| Operations | Clients | Unknown | Valid | %s%s|\n", model, columns, strings.Repeat("|--:", 13))
		for _, operations := range numbers(*sizes) {
			for _, clients := range numbers(*clients) {
				for _, unsure := range numbers(*unsure) {
					for _, valid := range []bool{true, false} {
						w := workload{model, operations, clients, unsure, valid, *keys}
						row(c, w, generate(w, *seed), *keep)
					}
				}
			}
		}
	}
}

func row(c contest, w workload, history []byte, keep string) {
	valid := map[bool]string{true: "yes", false: "no"}[w.valid]
	if keep != "" {
		name := fmt.Sprintf("%s_%d_%d_%d_%s.edn", w.model, w.operations, w.clients, w.unsure, valid)
		check(os.WriteFile(filepath.Join(keep, name), history, 0o644))
		return
	}
	file := filepath.Join(c.scratch, "history.edn")
	check(os.WriteFile(file, history, 0o644))
	speedGoal, memoryGoal := 3.0, 0.0
	if w.isLock() {
		speedGoal, memoryGoal = 10, 10
	}
	cells := compare(c.run(file, w.model, "-", w.valid), speedGoal, memoryGoal)
	fmt.Printf("| %d | %d | %d%% | %s | %s\n", w.operations, w.clients, w.unsure, valid, cells)
}

func compare(results [2]result, speedGoal, memoryGoal float64) string {
	ours, theirs := results[0], results[1]
	speed, memory := speedup(results), float64(theirs.kilobytes)/float64(ours.kilobytes)
	var misses []string
	if speed < speedGoal || ours.capped {
		misses = append(misses, "speed")
	}
	if memory < memoryGoal {
		misses = append(misses, "memory")
	}
	bound := theirs.atLeast()
	return fmt.Sprintf("%v | %v | %s%.1fx | %s%.1fx | %s |", ours, theirs, bound, speed, bound, memory, strings.Join(misses, ", "))
}

func speedup(results [2]result) float64 {
	return float64(results[1].wall) / float64(results[0].wall)
}

// corpusTable adds up the times of each folder's histories, and takes the peak of their memory.
func corpusTable(c contest, corpus string) {
	listing, err := os.ReadFile(filepath.Join(corpus, "expected.tsv"))
	check(err)
	var folders []string
	measured := map[string][][2]result{}
	for _, line := range strings.Split(strings.TrimSpace(string(listing)), "\n")[1:] {
		fields := strings.Split(line, "\t")
		results := c.run(filepath.Join(corpus, fields[0]), fields[1], fields[2], fields[3] == "pass")
		folder := filepath.Dir(fields[0])
		if measured[folder] == nil {
			folders = append(folders, folder)
		}
		measured[folder], measured["all"] = append(measured[folder], results), append(measured["all"], results)
	}
	fmt.Printf("\n### corpus\n\n| Folder | Histories | Least speed | Median speed | %s%s|\n", columns, strings.Repeat("|--:", 13))
	for _, folder := range append(folders, "all") {
		var total [2]result
		var speeds []float64
		for _, results := range measured[folder] {
			speeds = append(speeds, speedup(results))
			for side, r := range results {
				t := total[side]
				total[side] = result{t.wall + r.wall, t.cpu + r.cpu, max(t.kilobytes, r.kilobytes), t.capped || r.capped}
			}
		}
		slices.Sort(speeds)
		fmt.Printf("| %s | %d | %.1fx | %.1fx | %s\n", folder, len(speeds), speeds[0], speeds[len(speeds)/2], compare(total, 2, 0))
	}
}

func list(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c == ',' })
}

func numbers(text string) (all []int) {
	for _, word := range list(text) {
		number, err := strconv.Atoi(word)
		check(err)
		all = append(all, number)
	}
	return all
}
