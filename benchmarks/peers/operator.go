package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	operatorLabel = "bench.trimtab.io/operator"
	censusWorkers = 4
)

// operatorCommand is one of many operators that each keep their own cache of every pod.
func operatorCommand(flags *flag.FlagSet) runFunc {
	name := flags.String("name", "", "handle the Censuses whose "+operatorLabel+" label has this value (required)")
	return func(ctx context.Context, config *rest.Config) error {
		if *name == "" {
			return errors.New("--name is required")
		}
		mine, err := labels.ValidatedSelectorFromSet(labels.Set{operatorLabel: *name})
		if err != nil {
			return fmt.Errorf("--name: %w", err)
		}
		mgr, err := newManager(config, addKind[Census](newScheme(), censusKind), map[client.Object]cache.ByObject{
			&Census{}: {Label: mine},
		})
		if err != nil {
			return err
		}
		pods, err := sharedInformer(ctx, mgr.GetCache(), &corev1.Pod{})
		if err != nil {
			return err
		}
		r := &censusReconciler{Client: mgr.GetClient(), cache: mgr.GetCache(), pods: pods.GetIndexer()}
		// A count depends only on labels, and every Census gets a pass after the first list anyway.
		afterFirstList := predicate.Funcs{CreateFunc: func(e event.CreateEvent) bool { return !e.IsInInitialList }}
		b := builder.ControllerManagedBy(mgr).
			For(&Census{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(r.censusesOf),
				builder.WithPredicates(afterFirstList, predicate.LabelChangedPredicate{}))
		go settleOnRequest(harnessLines(ctx))
		return runController(ctx, mgr, b, censusWorkers, r.pass)
	}
}

type censusReconciler struct {
	client.Client
	cache client.Reader // Unlike Client, it does not wait for writes, which an event handler must not.
	pods  toolscache.Indexer
}

// censusesOf finds the Censuses that count pod. An update calls it for the old and the new pod.
func (r *censusReconciler) censusesOf(ctx context.Context, pod client.Object) []reconcile.Request {
	var censuses censusList
	if err := r.cache.List(ctx, &censuses, client.InNamespace(pod.GetNamespace())); err != nil {
		slog.Error("listing Censuses failed", "error", err)
		return nil
	}
	var requests []reconcile.Request
	for i := range censuses.Items {
		census := &censuses.Items[i]
		if selector, err := labels.Parse(census.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.GetLabels())) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(census)})
		}
	}
	return requests
}

func (r *censusReconciler) pass(ctx context.Context, key client.ObjectKey) error {
	census := &Census{}
	if err := r.Get(ctx, key, census); err != nil {
		return client.IgnoreNotFound(err)
	}
	var count int64
	ready := reconciled(census.Generation)
	if selector, err := labels.Parse(census.Spec.Selector); err != nil {
		ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, "InvalidSelector", err.Error()
	} else if count, err = r.countPods(census.Namespace, selector); err != nil {
		return err
	}
	conditions, changed := withCondition(census.Status.Conditions, ready)
	if !changed && count == census.Status.Pods {
		return nil
	}
	census.Status = CensusStatus{Pods: count, Conditions: conditions}
	return client.IgnoreNotFound(r.Status().Update(ctx, census))
}

func (r *censusReconciler) countPods(namespace string, selector labels.Selector) (count int64, err error) {
	err = toolscache.ListAllByNamespace(r.pods, namespace, selector, func(any) { count++ })
	return count, err
}
