package main

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// newScheme knows the built-in groups that the peers use. Each adds its own kind with addKind.
func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(corev1.AddToScheme(scheme))
	utilruntime.Must(appsv1.AddToScheme(scheme))
	return scheme
}

// addKind registers the custom resource T and its list, and returns the scheme.
func addKind[T any, P resource[T]](scheme *runtime.Scheme, kind schema.GroupVersionKind) *runtime.Scheme {
	scheme.AddKnownTypeWithName(kind, P(new(T)))
	scheme.AddKnownTypeWithName(kind.GroupVersion().WithKind(kind.Kind+"List"), &resourceList[T, P]{})
	metav1.AddToGroupVersion(scheme, kind.GroupVersion())
	return scheme
}

type resource[T any] interface {
	*T
	runtime.Object
	DeepCopyInto(*T)
}

type resourceList[T any, P resource[T]] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []T `json:"items"`
}

func (in *resourceList[T, P]) DeepCopyObject() runtime.Object {
	out := &resourceList[T, P]{TypeMeta: in.TypeMeta, Items: make([]T, len(in.Items))}
	in.ListMeta.DeepCopyInto(&out.ListMeta)
	for i := range in.Items {
		P(&in.Items[i]).DeepCopyInto(&out.Items[i])
	}
	return out
}

func deepCopy[T any, P resource[T]](in P) P {
	out := new(T)
	in.DeepCopyInto(out)
	return out
}
