package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

// reconcileCommand is the Website operator on controller-runtime.
func reconcileCommand(flags *flag.FlagSet) runFunc {
	style := flags.String("style", "usual", "usual applies every child on every pass; compare writes only what differs")
	workers := flags.Int("workers", 16, "concurrent passes")
	return func(ctx context.Context, config *rest.Config) error {
		if *style != "usual" && *style != "compare" {
			return fmt.Errorf("--style is %q, want usual or compare", *style)
		}
		if *workers < 1 {
			return errors.New("--workers must be at least 1")
		}
		managed := cache.ByObject{Label: labels.SelectorFromSet(labels.Set{managedLabel: "true"})}
		mgr, err := newManager(config, addKind[Website](newScheme(), websiteKind), map[client.Object]cache.ByObject{
			&corev1.ConfigMap{}:  managed,
			&appsv1.Deployment{}: managed,
			&corev1.Service{}:    managed,
		})
		if err != nil {
			return err
		}
		b := builder.ControllerManagedBy(mgr).
			For(&Website{}, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
			Owns(&corev1.ConfigMap{}).
			Owns(&appsv1.Deployment{}).
			Owns(&corev1.Service{})
		r := &websiteReconciler{Client: mgr.GetClient(), compare: *style == "compare"}
		return runController(ctx, mgr, b, *workers, r.pass)
	}
}

type websiteReconciler struct {
	client.Client
	compare bool
}

func (r *websiteReconciler) pass(ctx context.Context, key client.ObjectKey) error {
	site := &Website{}
	if err := r.Get(ctx, key, site); err != nil || site.DeletionTimestamp != nil {
		return client.IgnoreNotFound(err)
	}
	if _, err := ensure(ctx, r, site, configMapChild); err != nil {
		return err
	}
	deployment, err := ensure(ctx, r, site, deploymentChild)
	if err != nil {
		return err
	}
	if site.Spec.Expose {
		_, err = ensure(ctx, r, site, serviceChild)
	} else {
		err = r.deleteService(ctx, site)
	}
	if err != nil {
		return err
	}
	status, changed := site.reconciledStatus(deployment.Status.ReadyReplicas)
	if !changed {
		return nil
	}
	site.Status = status
	return client.IgnoreNotFound(r.Status().Update(ctx, site))
}

func (r *websiteReconciler) deleteService(ctx context.Context, site *Website) error {
	service := &corev1.Service{}
	err := r.Get(ctx, client.ObjectKeyFromObject(site), service)
	if err == nil && metav1.IsControlledBy(service, site) {
		err = r.Delete(ctx, service)
	}
	return client.IgnoreNotFound(err)
}

// apply sends a raw patch because the answer then comes as protobuf; Client.Apply asks for JSON.
func (r *websiteReconciler) apply(ctx context.Context, object client.Object) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return r.Patch(ctx, object, client.RawPatch(types.ApplyPatchType, body), client.ForceOwnership,
		client.FieldValidation("Ignore"))
}

// ensure puts one child of site in place and returns it. The compare style writes with create and
// update, which travel as protobuf and cost the API server less than an apply.
func ensure[T any, P interface {
	resource[T]
	client.Object
}](ctx context.Context, r *websiteReconciler, site *Website, c child[T]) (P, error) {
	want := P(c.desired(site))
	if !r.compare {
		return want, r.apply(ctx, want)
	}
	have := P(new(T))
	err := r.Get(ctx, client.ObjectKeyFromObject(want), have)
	if apierrors.IsNotFound(err) {
		if err = r.Create(ctx, want); apierrors.IsAlreadyExists(err) {
			err = r.apply(ctx, want) // It has lost the label that the cache selects by.
		}
		return want, err
	}
	if err != nil || metav1.IsControlledBy(have, site) && c.matches(have, want) {
		return have, err
	}
	have = deepCopy(have)
	have.SetOwnerReferences(want.GetOwnerReferences())
	c.repair(have, want)
	return have, r.Update(ctx, have)
}
