package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

const sentAnnotation = "bench.trimtab.io/sent"

// watchesCommand stands for many operators that each watch the same pods directly.
func watchesCommand(flags *flag.FlagSet) runFunc {
	count := flags.Int("count", 1, "number of watches")
	namespace := flags.String("namespace", "default", "namespace of the pods")
	return func(ctx context.Context, config *rest.Config) error {
		if *count < 1 {
			return errors.New("--count must be at least 1")
		}
		ctx, fail := context.WithCancelCause(ctx)
		defer fail(nil)
		var seen delays
		for range *count {
			w, err := openPodWatch(ctx, config, *namespace)
			if err != nil {
				return err
			}
			go func() { fail(w.follow(ctx, &seen)) }()
		}
		fmt.Println("ready")
		for line := range harnessLines(ctx) {
			events, err := strconv.Atoi(strings.TrimSpace(line))
			if err != nil {
				return fmt.Errorf("want a number of events on stdin: %w", err)
			}
			select {
			case <-seen.reach(events):
				total, p50, p99 := seen.summary()
				fmt.Println("done", total, p50.Microseconds(), p99.Microseconds())
			case <-ctx.Done():
			}
		}
		return context.Cause(ctx)
	}
}

type podWatch struct {
	pods            corev1client.PodInterface
	resourceVersion string
	stream          watch.Interface
}

func openPodWatch(ctx context.Context, config *rest.Config, namespace string) (*podWatch, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	// client-go shares one connection among equal configurations, unless each has its own dialer.
	config.Dial = (&net.Dialer{}).DialContext
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	w := &podWatch{pods: core.Pods(namespace)}
	list, err := w.pods.List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	w.resourceVersion = list.ResourceVersion
	return w, w.open(ctx)
}

func (w *podWatch) open(ctx context.Context) (err error) {
	w.stream, err = w.pods.Watch(ctx, metav1.ListOptions{ResourceVersion: w.resourceVersion, AllowWatchBookmarks: true})
	return err
}

// follow records delays until something fails. Like an informer, it resumes a watch that the
// server has closed, as it does to one that falls behind.
func (w *podWatch) follow(ctx context.Context, seen *delays) error {
	for {
		for event := range w.stream.ResultChan() {
			received := time.Now()
			pod, ok := event.Object.(*corev1.Pod)
			if !ok {
				return apierrors.FromObject(event.Object)
			}
			w.resourceVersion = pod.ResourceVersion
			if event.Type != watch.Modified {
				continue
			}
			if sent, err := strconv.ParseInt(pod.Annotations[sentAnnotation], 10, 64); err == nil {
				seen.record(received.Sub(time.Unix(0, sent)))
			}
		}
		if err := w.open(ctx); err != nil {
			return err
		}
	}
}
