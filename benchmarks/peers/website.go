package main

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var websiteKind = schema.GroupVersionKind{Group: "example.trimtab.io", Version: "v1", Kind: "Website"}

// Website is the parent of the reconcile benchmark.
type Website struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              WebsiteSpec   `json:"spec"`
	Status            WebsiteStatus `json:"status"`
}

// WebsiteSpec has no optional fields, because the CRD defaults them all.
type WebsiteSpec struct {
	Content  string `json:"content"`
	Replicas int32  `json:"replicas"`
	Image    string `json:"image"`
	Expose   bool   `json:"expose"`
}

type WebsiteStatus struct {
	ReadyReplicas int32              `json:"readyReplicas"`
	URL           string             `json:"url,omitempty"`
	Conditions    []metav1.Condition `json:"conditions,omitempty"`
}

func (in *Website) DeepCopyInto(out *Website) {
	*out = *in
	in.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	out.Status.Conditions = slices.Clone(in.Status.Conditions)
}

func (in *Website) DeepCopyObject() runtime.Object { return deepCopy(in) }

func (in *Website) conditions() []metav1.Condition { return in.Status.Conditions }

// reconciledStatus is the status of a Website whose children are in place.
func (in *Website) reconciledStatus(readyReplicas int32) (status WebsiteStatus, changed bool) {
	status.ReadyReplicas = readyReplicas
	if in.Spec.Expose {
		status.URL = "http://" + in.Name + "." + in.Namespace + ".svc"
	}
	status.Conditions, changed = withCondition(in.Status.Conditions, reconciled(in.Generation))
	return status, changed || status.URL != in.Status.URL || readyReplicas != in.Status.ReadyReplicas
}
