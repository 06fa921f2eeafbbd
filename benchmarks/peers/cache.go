package main

import (
	"context"
	"flag"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// cacheCommand holds every object of one kind in a controller-runtime cache.
func cacheCommand(flags *flag.FlagSet) runFunc {
	kind := flags.String("kind", "pods", "pods, or custom for Workloads")
	style := flags.String("style", "typed", "typed, or unstructured as in a host of dynamic controllers")
	return func(ctx context.Context, config *rest.Config) error {
		object, err := cachedObject(*kind, *style)
		if err != nil {
			return err
		}
		objects, err := cache.New(config, cacheOptions(addKind[Workload](newScheme(), workloadKind)))
		if err != nil {
			return err
		}
		// This does the discovery, which is thus no part of the sync.
		informer, err := sharedInformer(ctx, objects, object)
		if err != nil {
			return err
		}
		lines := harnessLines(ctx)
		if !awaitStart(lines) {
			return nil
		}
		stopped := make(chan error, 1)
		go func() { stopped <- objects.Start(ctx) }()
		select {
		case err := <-stopped:
			return err
		case <-informer.HasSyncedChecker().Done(): // WaitForCacheSync polls, and would add up to 100 ms.
		}
		fmt.Println("synced", len(informer.GetStore().List()))
		settleOnRequest(lines)
		return <-stopped
	}
}

func cachedObject(kind, style string) (client.Object, error) {
	var typed client.Object
	var gvk schema.GroupVersionKind
	switch kind {
	case "pods":
		typed, gvk = &corev1.Pod{}, corev1.SchemeGroupVersion.WithKind("Pod")
	case "custom":
		typed, gvk = &Workload{}, workloadKind
	default:
		return nil, fmt.Errorf("--kind is %q, want pods or custom", kind)
	}
	switch style {
	case "typed":
		return typed, nil
	case "unstructured":
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(gvk)
		return object, nil
	default:
		return nil, fmt.Errorf("--style is %q, want typed or unstructured", style)
	}
}

// sharedInformer gives access to a cache's store. Counting there copies nothing, whereas List
// copies each object's top-level struct even with deep copies off.
func sharedInformer(ctx context.Context, objects cache.Cache, object client.Object) (toolscache.SharedIndexInformer, error) {
	informer, err := objects.GetInformer(ctx, object)
	if err != nil {
		return nil, err
	}
	shared, ok := informer.(toolscache.SharedIndexInformer)
	if !ok {
		return nil, fmt.Errorf("the informer, a %T, does not expose its store", informer)
	}
	return shared, nil
}
