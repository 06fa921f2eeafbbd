package main

import (
	"slices"
	"sync"
	"time"
)

// delays collects samples from many goroutines for one that waits on them.
type delays struct {
	mu      sync.Mutex
	samples []time.Duration
	wanted  int
	reached chan struct{} // Nil unless someone waits.
}

func (d *delays) record(delay time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.samples = append(d.samples, delay)
	d.wakeLocked()
}

// reach returns a channel that closes once there are count samples in all.
func (d *delays) reach(count int) <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	reached := make(chan struct{})
	d.wanted, d.reached = count, reached
	d.wakeLocked()
	return reached
}

func (d *delays) wakeLocked() {
	if d.reached != nil && len(d.samples) >= d.wanted {
		close(d.reached)
		d.reached = nil
	}
}

// summary gives nearest-rank percentiles of all samples so far.
func (d *delays) summary() (count int, p50, p99 time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	count = len(d.samples)
	if count == 0 {
		return 0, 0, 0
	}
	slices.Sort(d.samples)
	percentile := func(p int) time.Duration { return d.samples[(count*p+99)/100-1] }
	return count, percentile(50), percentile(99)
}
