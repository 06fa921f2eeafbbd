package main

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var censusKind = schema.GroupVersionKind{Group: "bench.trimtab.io", Version: "v1", Kind: "Census"}

// Census asks how many pods in its namespace match a label selector.
type Census struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              CensusSpec   `json:"spec"`
	Status            CensusStatus `json:"status"`
}

type CensusSpec struct {
	Selector string `json:"selector"`
}

type CensusStatus struct {
	Pods       int64              `json:"pods"`
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

type censusList = resourceList[Census, *Census]

func (in *Census) DeepCopyInto(out *Census) {
	*out = *in
	in.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	out.Status.Conditions = slices.Clone(in.Status.Conditions)
}

func (in *Census) DeepCopyObject() runtime.Object { return deepCopy(in) }
