package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
)

// A floorObject is a custom resource whose Ready condition tells which generation is done.
type floorObject interface {
	metav1.Object
	conditions() []metav1.Condition
}

// A floorWrite makes the writes that one generation needs. first means that none is done yet.
type floorWrite[T floorObject] func(ctx context.Context, c *bareClient, object T, first bool) error

// floorCommand watches the collection at a path, and calls write once for each generation.
func floorCommand[T floorObject](flags *flag.FlagSet, collection string, write floorWrite[T]) runFunc {
	workers := flags.Int("workers", 16, "objects written concurrently")
	return func(ctx context.Context, config *rest.Config) error {
		if *workers < 1 {
			return errors.New("--workers must be at least 1")
		}
		c, err := newBareClient(config, *workers)
		if err != nil {
			return err
		}
		f := &floor[T]{
			client:     c,
			collection: collection,
			write:      write,
			queue:      workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[types.UID]()),
			entries:    map[types.UID]floorEntry[T]{},
		}
		defer f.queue.ShutDown()
		for range *workers {
			go f.work(ctx)
		}
		announce := sync.OnceFunc(func() { fmt.Println("ready") })
		for {
			if err := f.watch(ctx, announce); err != nil {
				return err
			}
		}
	}
}

type floor[T floorObject] struct {
	client     *bareClient
	collection string
	write      floorWrite[T]
	// queue keeps two generations of one object from being written at once.
	queue workqueue.TypedRateLimitingInterface[types.UID]

	mu      sync.Mutex
	entries map[types.UID]floorEntry[T]
}

type floorEntry[T floorObject] struct {
	latest T
	// written is the last generation known to be done. It can be ahead of what latest says.
	written int64
}

// watch returns nil when the server ends the stream. Each watch begins with every object as it is
// now, so there is nothing to list or to resume.
func (f *floor[T]) watch(ctx context.Context, opened func()) error {
	body, err := f.client.get(ctx, f.collection+"?watch=true&resourceVersion=0")
	if err != nil {
		return err
	}
	defer body.Close()
	opened()
	for decoder := json.NewDecoder(body); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object T               `json:"object"`
		}
		err := decoder.Decode(&event)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case event.Type == watch.Error:
			return fmt.Errorf("the watch of %s reported an error", f.collection)
		case err != nil:
			return err
		}
		f.observe(event.Type, event.Object)
	}
}

func (f *floor[T]) observe(event watch.EventType, object T) {
	uid := object.GetUID()
	f.mu.Lock()
	defer f.mu.Unlock()
	if event == watch.Deleted {
		delete(f.entries, uid)
		return
	}
	written := f.entries[uid].written
	if ready := meta.FindStatusCondition(object.conditions(), readyType); ready != nil {
		written = max(written, ready.ObservedGeneration)
	}
	f.entries[uid] = floorEntry[T]{latest: object, written: written}
	if written < object.GetGeneration() {
		f.queue.Add(uid)
	}
}

func (f *floor[T]) work(ctx context.Context) {
	for {
		uid, shutDown := f.queue.Get()
		if shutDown {
			return
		}
		if err := f.catchUp(ctx, uid); err != nil && ctx.Err() == nil {
			slog.Error("write failed", "error", err)
			f.queue.AddRateLimited(uid)
		} else {
			f.queue.Forget(uid)
		}
		f.queue.Done(uid)
	}
}

func (f *floor[T]) catchUp(ctx context.Context, uid types.UID) error {
	f.mu.Lock()
	before, ok := f.entries[uid]
	f.mu.Unlock()
	if !ok || before.written >= before.latest.GetGeneration() {
		return nil
	}
	if err := f.write(ctx, f.client, before.latest, before.written == 0); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if after, ok := f.entries[uid]; ok {
		after.written = before.latest.GetGeneration()
		f.entries[uid] = after
	}
	return nil
}
