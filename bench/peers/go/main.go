// Go's timers. Usage: go-timers PROGRAM name=value... The programs mirror those of the C harness.
package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

var programs = map[string]func(){
	"schedule-cancel": scheduleCancel,
	"replace":         replace,
	"push-back":       pushBack,
	"memory":          memory,
	"fire":            fire,
	"blocking":        blocking,
	"tick":            tick,
	"connections":     serveConnections,
}

func param(name string) int {
	for _, argument := range slices.Backward(os.Args[2:]) {
		if text, found := strings.CutPrefix(argument, name+"="); found {
			value, err := strconv.Atoi(text)
			require(err == nil, "arguments are whole numbers")
			return value
		}
	}
	require(false, "the argument "+name+"=VALUE is given")
	return 0
}

func report(metric string, value float64) {
	fmt.Printf("%s %.3f\n", metric, value)
}

func require(holds bool, expectation string) {
	if !holds {
		fmt.Fprintln(os.Stderr, "check failed:", expectation)
		os.Exit(1)
	}
}

func main() {
	require(len(os.Args) > 1 && programs[os.Args[1]] != nil, "a known program is named")
	programs[os.Args[1]]()
}
