apiVersion: trimtab.io/v1alpha1
kind: TemplateInstance
metadata: {name: sleepy, namespace: default}
spec:
  serviceAccountName: deployer
  template:
    parameters: [{name: NAME, value: sleepy}, {name: REPLICAS, value: "1"}]
    objects:
      - apiVersion: v1
        kind: Service
        metadata: {name: "${NAME}"}
        spec: {selector: {app: "${NAME}"}, ports: [{port: 80}]}
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: "${NAME}", annotations: {template.alpha.openshift.io/wait-for-ready: "true"}}
        spec:
          replicas: ${{REPLICAS}}
          selector: {matchLabels: {app: "${NAME}"}}
          template:
            metadata: {labels: {app: "${NAME}"}}
            spec: {terminationGracePeriodSeconds: 1, containers: [{name: web, image: NGINX}]}
