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
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
)

const websiteAPI = "/apis/example.trimtab.io/v1"

// reconcileFloorCommand reaches the Website operator's end state with only the unavoidable work.
func reconcileFloorCommand(flags *flag.FlagSet) runFunc {
	workers := flags.Int("workers", 16, "Websites written concurrently")
	return func(ctx context.Context, config *rest.Config) error {
		if *workers < 1 {
			return errors.New("--workers must be at least 1")
		}
		c, err := newBareClient(config, *workers)
		if err != nil {
			return err
		}
		f := &floor{
			client: c,
			queue:  workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedItemBasedRateLimiter[types.UID]()),
			sites:  map[types.UID]floorSite{},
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

type floor struct {
	client *bareClient
	// queue keeps two generations of one Website from being written at once.
	queue workqueue.TypedRateLimitingInterface[types.UID]

	mu    sync.Mutex
	sites map[types.UID]floorSite
}

type floorSite struct {
	latest *Website
	// written is the last generation known to be done. It can be ahead of what latest says.
	written int64
}

// watch returns nil when the server ends the stream. Each watch begins with every Website as it is
// now, so there is nothing to list or to resume.
func (f *floor) watch(ctx context.Context, opened func()) error {
	body, err := f.client.get(ctx, websiteAPI+"/websites?watch=true&resourceVersion=0")
	if err != nil {
		return err
	}
	defer body.Close()
	opened()
	for decoder := json.NewDecoder(body); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object *Website        `json:"object"`
		}
		err := decoder.Decode(&event)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case event.Type == watch.Error:
			return errors.New("the watch of Websites reported an error")
		case err != nil:
			return err
		}
		f.observe(event.Type, event.Object)
	}
}

func (f *floor) observe(event watch.EventType, site *Website) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if event == watch.Deleted {
		delete(f.sites, site.UID)
		return
	}
	written := f.sites[site.UID].written
	if ready := meta.FindStatusCondition(site.Status.Conditions, readyType); ready != nil {
		written = max(written, ready.ObservedGeneration)
	}
	f.sites[site.UID] = floorSite{latest: site, written: written}
	if written < site.Generation {
		f.queue.Add(site.UID)
	}
}

func (f *floor) work(ctx context.Context) {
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

func (f *floor) catchUp(ctx context.Context, uid types.UID) error {
	f.mu.Lock()
	before, ok := f.sites[uid]
	f.mu.Unlock()
	if !ok || before.written >= before.latest.Generation {
		return nil
	}
	if err := writeWebsite(ctx, f.client, before.latest, before.written == 0); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if after, ok := f.sites[uid]; ok {
		after.written = before.latest.Generation
		f.sites[uid] = after
	}
	return nil
}
