package main

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	managedLabel = "example.trimtab.io/managed"
	websiteLabel = "example.trimtab.io/website"
)

// A child describes one kind of object that a Website owns.
type child[T any] struct {
	desired func(*Website) *T
	// matches compares only what the operator sets, since the API server defaults the rest. It is
	// written out because comparing by reflection would be most of the cost of an idle pass.
	matches func(have, want *T) bool
	// repair makes have match, and leaves alone what others may have set.
	repair func(have, want *T)
}

func childMeta(site *Website) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:            site.Name,
		Namespace:       site.Namespace,
		Labels:          map[string]string{managedLabel: "true"},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(site, websiteKind)},
	}
}

func podLabels(site *Website) map[string]string {
	return map[string]string{websiteLabel: site.Name}
}

var configMapChild = child[corev1.ConfigMap]{
	desired: func(site *Website) *corev1.ConfigMap {
		return &corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: childMeta(site),
			Data:       map[string]string{"index.html": site.Spec.Content},
		}
	},
	matches: func(have, want *corev1.ConfigMap) bool { return maps.Equal(have.Data, want.Data) },
	repair:  func(have, want *corev1.ConfigMap) { have.Data = want.Data },
}

var deploymentChild = child[appsv1.Deployment]{
	desired: func(site *Website) *appsv1.Deployment {
		return &appsv1.Deployment{
			TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
			ObjectMeta: childMeta(site),
			Spec: appsv1.DeploymentSpec{
				Replicas: new(site.Spec.Replicas),
				Selector: &metav1.LabelSelector{MatchLabels: podLabels(site)},
				Template: corev1.PodTemplateSpec{
					ObjectMeta: metav1.ObjectMeta{Labels: podLabels(site)},
					Spec:       podSpec(site),
				},
			},
		}
	},
	matches: func(have, want *appsv1.Deployment) bool {
		h, w := &have.Spec.Template, &want.Spec.Template
		return *have.Spec.Replicas == *want.Spec.Replicas &&
			h.Labels[websiteLabel] == w.Labels[websiteLabel] &&
			slices.EqualFunc(h.Spec.Containers, w.Spec.Containers, containerMatches) &&
			slices.EqualFunc(h.Spec.Volumes, w.Spec.Volumes, volumeMatches)
	},
	repair: func(have, want *appsv1.Deployment) {
		h, w := &have.Spec.Template, &want.Spec.Template
		have.Spec.Replicas = want.Spec.Replicas
		h.Labels = labels.Merge(h.Labels, w.Labels)
		h.Spec.Containers = w.Spec.Containers
		h.Spec.Volumes = w.Spec.Volumes
	},
}

func podSpec(site *Website) corev1.PodSpec {
	content := &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: site.Name}}
	return corev1.PodSpec{
		Containers: []corev1.Container{{
			Name:         "web",
			Image:        site.Spec.Image,
			Ports:        []corev1.ContainerPort{{ContainerPort: 80, Protocol: corev1.ProtocolTCP}},
			VolumeMounts: []corev1.VolumeMount{{Name: "content", MountPath: "/usr/share/nginx/html"}},
		}},
		Volumes: []corev1.Volume{{Name: "content", VolumeSource: corev1.VolumeSource{ConfigMap: content}}},
	}
}

func containerMatches(have, want corev1.Container) bool {
	return have.Name == want.Name && have.Image == want.Image &&
		slices.Equal(have.Ports, want.Ports) &&
		slices.EqualFunc(have.VolumeMounts, want.VolumeMounts, func(h, w corev1.VolumeMount) bool {
			return h.Name == w.Name && h.MountPath == w.MountPath
		})
}

func volumeMatches(have, want corev1.Volume) bool {
	return have.Name == want.Name && have.ConfigMap != nil && have.ConfigMap.Name == want.ConfigMap.Name
}

var serviceChild = child[corev1.Service]{
	desired: func(site *Website) *corev1.Service {
		return &corev1.Service{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
			ObjectMeta: childMeta(site),
			Spec: corev1.ServiceSpec{
				Selector: podLabels(site),
				// The defaults are spelled out because an unset TargetPort is serialized as 0.
				Ports: []corev1.ServicePort{{Port: 80, Protocol: corev1.ProtocolTCP, TargetPort: intstr.FromInt32(80)}},
			},
		}
	},
	matches: func(have, want *corev1.Service) bool {
		return maps.Equal(have.Spec.Selector, want.Spec.Selector) && slices.Equal(have.Spec.Ports, want.Spec.Ports)
	},
	repair: func(have, want *corev1.Service) {
		have.Spec.Selector = want.Spec.Selector
		have.Spec.Ports = want.Spec.Ports
	},
}
