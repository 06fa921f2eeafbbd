package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
)

// harnessLines delivers the lines of stdin, and closes when ctx ends. The end of stdin does not
// close it, because only a signal ends a run.
func harnessLines(ctx context.Context) <-chan string { return scanStdin(ctx, func() {}) }

// stdinLines is harnessLines, but closes at the end of stdin too.
func stdinLines(ctx context.Context) <-chan string { return scanStdin(context.WithCancel(ctx)) }

func scanStdin(ctx context.Context, atEnd func()) <-chan string {
	lines := make(chan string)
	scanned := make(chan string)
	go func() {
		defer atEnd()
		for scanner := bufio.NewScanner(os.Stdin); scanner.Scan(); {
			scanned <- scanner.Text()
		}
	}()
	go func() {
		defer close(lines)
		for {
			select {
			case line := <-scanned:
				lines <- line
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}

// awaitStart lets the harness take its baseline. It reports false if the run ended instead.
func awaitStart(lines <-chan string) bool {
	fmt.Println("idle")
	_, ok := <-lines
	return ok
}

// settleOnRequest returns garbage to the system at each line, so that the resident memory that the
// harness reads next is the least that Go can do with.
func settleOnRequest(lines <-chan string) {
	for range lines {
		runtime.GC()
		debug.FreeOSMemory()
		fmt.Println("settled")
	}
}
