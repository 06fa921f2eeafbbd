package main

import (
	"context"
	"flag"
	"fmt"
)

const websiteAPI = "/apis/example.trimtab.io/v1"

// reconcileFloorCommand reaches the Website operator's end state with only the unavoidable work.
func reconcileFloorCommand(flags *flag.FlagSet) runFunc {
	return floorCommand(flags, websiteAPI+"/websites", writeWebsite)
}

// The children's templates take 1: the name, 2: the UID of the Website, and then their own values.
const (
	metadataTemplate = `"metadata":{"name":"%[1]s","labels":{"` + managedLabel + `":"true"},"ownerReferences":[{` +
		`"apiVersion":"example.trimtab.io/v1","kind":"Website","name":"%[1]s","uid":"%[2]s",` +
		`"controller":true,"blockOwnerDeletion":true}]}`
	podLabelsTemplate = `{"` + websiteLabel + `":"%[1]s"}`

	configMapTemplate = `{"apiVersion":"v1","kind":"ConfigMap",` + metadataTemplate + `,"data":{"index.html":%[3]s}}`

	deploymentTemplate = `{"apiVersion":"apps/v1","kind":"Deployment",` + metadataTemplate + `,"spec":{"replicas":%[3]d,` +
		`"selector":{"matchLabels":` + podLabelsTemplate + `},"template":{"metadata":{"labels":` + podLabelsTemplate + `},` +
		`"spec":{"containers":[{"name":"web","image":%[4]s,"ports":[{"containerPort":80}],` +
		`"volumeMounts":[{"name":"content","mountPath":"/usr/share/nginx/html"}]}],` +
		`"volumes":[{"name":"content","configMap":{"name":"%[1]s"}}]}}}}`

	serviceTemplate = `{"apiVersion":"v1","kind":"Service",` + metadataTemplate +
		`,"spec":{"selector":` + podLabelsTemplate + `,"ports":[{"port":80}]}}`

	statusTemplate = `{"apiVersion":"example.trimtab.io/v1","kind":"Website","metadata":{"name":"%s"},"status":%s}`
)

// writeWebsite makes the writes that one generation needs. After the first, that is the ConfigMap
// and the status, because the harness edits only the content.
func writeWebsite(ctx context.Context, c *bareClient, site *Website, first bool) error {
	name, uid := site.Name, site.UID
	path := func(root, plural string) string {
		return objectPath(root, site.Namespace, plural, name)
	}
	configMap := fmt.Sprintf(configMapTemplate, name, uid, toJSON(site.Spec.Content))
	if err := c.apply(ctx, path("/api/v1", "configmaps"), configMap); err != nil {
		return err
	}
	if first {
		deployment := fmt.Sprintf(deploymentTemplate, name, uid, site.Spec.Replicas, toJSON(site.Spec.Image))
		if err := c.apply(ctx, path("/apis/apps/v1", "deployments"), deployment); err != nil {
			return err
		}
	}
	if first && site.Spec.Expose {
		if err := c.apply(ctx, path("/api/v1", "services"), fmt.Sprintf(serviceTemplate, name, uid)); err != nil {
			return err
		}
	}
	status, _ := site.reconciledStatus(site.Status.ReadyReplicas)
	return c.apply(ctx, path(websiteAPI, "websites")+"/status", fmt.Sprintf(statusTemplate, name, toJSON(status)))
}
