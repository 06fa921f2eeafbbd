package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// cacheOptions turns off the deep copy on reads: whoever changes a cached object copies it first.
func cacheOptions(scheme *runtime.Scheme) cache.Options {
	return cache.Options{
		Scheme:                       scheme,
		DefaultTransform:             cache.TransformStripManagedFields(),
		DefaultUnsafeDisableDeepCopy: new(true),
	}
}

// newManager has no metrics server, probes or leader election.
func newManager(config *rest.Config, scheme *runtime.Scheme, byObject map[client.Object]cache.ByObject) (manager.Manager, error) {
	caches := cacheOptions(scheme)
	caches.ByObject = byObject
	return manager.New(config, manager.Options{
		Scheme:  scheme,
		Cache:   caches,
		Metrics: metricsserver.Options{BindAddress: "0"},
		Client: client.Options{
			FieldOwner: fieldManager,
			// Otherwise the pass that one write triggers finds other caches stale and writes again.
			Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)},
		},
	})
}

// runController runs the controller that b describes until ctx ends. It prints "ready" when a
// worker takes a nameless request, since controller-runtime has no hook for that moment. The
// objects of the first list have a lower priority, so they do not delay it.
func runController(ctx context.Context, mgr manager.Manager, b *builder.Builder, workers int, pass func(context.Context, client.ObjectKey) error) error {
	enqueueNameless := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		queue.Add(reconcile.Request{})
		return nil
	})
	reconciler := reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if request.Name == "" {
			fmt.Println("ready")
			return reconcile.Result{}, nil
		}
		err := pass(ctx, request.NamespacedName)
		if err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
			slog.Error("reconcile failed", "object", request.NamespacedName, "error", err)
		}
		return reconcile.Result{}, err
	})
	options := controller.Options{
		MaxConcurrentReconciles: workers,
		// The default builds a logger for every pass, even one that logs nothing.
		LogConstructor: func(*reconcile.Request) logr.Logger { return logr.Discard() },
	}
	if err := b.WatchesRawSource(enqueueNameless).WithOptions(options).Complete(reconciler); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
