package main

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const readyType = "Ready"

func reconciled(generation int64) metav1.Condition {
	return metav1.Condition{
		Type:               readyType,
		Status:             metav1.ConditionTrue,
		Reason:             "Reconciled",
		ObservedGeneration: generation,
	}
}

// withCondition works on a copy, because conditions may belong to a cache.
func withCondition(conditions []metav1.Condition, condition metav1.Condition) (_ []metav1.Condition, changed bool) {
	conditions = slices.Clone(conditions)
	changed = meta.SetStatusCondition(&conditions, condition)
	return conditions, changed
}
