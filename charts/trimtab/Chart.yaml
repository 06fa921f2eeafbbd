apiVersion: v2
name: trimtab
description: The hard parts of a Kubernetes operator, done once.
type: application
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy is stable from 1.30.
kubeVersion: ">=1.30.0-0"
