package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const claimsAPI = "/apis/bench.trimtab.io/v1"

type claim struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (c *claim) conditions() []metav1.Condition { return c.Status.Conditions }

// A composedTemplate is an object in which NAME stands for a claim's name.
type composedTemplate struct{ root, plural, name, text string }

// claimsFloorCommand binds claims and composes them with only the unavoidable writes. It calls no
// step, and watches nothing but the claims.
func claimsFloorCommand(flags *flag.FlagSet) runFunc {
	var templates []composedTemplate
	flags.Func("object", "`JSON` to compose for each claim; may be repeated", func(text string) error {
		var object metav1.PartialObjectMetadata
		if err := json.Unmarshal([]byte(text), &object); err != nil {
			return err
		}
		root := "/apis/" + object.APIVersion
		if object.APIVersion == "v1" {
			root = "/api/v1"
		}
		templates = append(templates, composedTemplate{root, strings.ToLower(object.Kind) + "s", object.Name, text})
		return nil
	})
	return floorCommand(flags, claimsAPI+"/databases", func(ctx context.Context, c *bareClient, it *claim, _ bool) error {
		return writeClaim(ctx, c, it, templates)
	})
}

const (
	controllerTemplate = `"ownerReferences":[{"apiVersion":"bench.trimtab.io/v1","kind":"%s","name":"%s","uid":"%s",` +
		`"controller":true,"blockOwnerDeletion":true}]`
	heldTemplate = `{"apiVersion":"bench.trimtab.io/v1","kind":"%s","metadata":{"name":"%s",` +
		`"finalizers":["bench.trimtab.io/floor"]}%s}`
	claimRefTemplate = `,"spec":{"claimRef":{"apiVersion":"bench.trimtab.io/v1","kind":"Database",` +
		`"namespace":"%s","name":"%s"}}`
	detailsTemplate = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"%s",%s},` +
		`"type":"connection.crossplane.io/v1alpha1","stringData":{"password":"%s"}}`
	readyTemplate = `{"apiVersion":"bench.trimtab.io/v1","kind":"%s","metadata":{"name":"%s"},"status":{"conditions":[` +
		`{"type":"Ready","status":"True","reason":"Available","observedGeneration":1,"lastTransitionTime":%[3]s},` +
		`{"type":"Synced","status":"True","reason":"Reconciled","observedGeneration":1,"lastTransitionTime":%[3]s}]}}`
)

func writeClaim(ctx context.Context, c *bareClient, it *claim, templates []composedTemplate) error {
	ns, name, composite := it.Namespace, it.Name, it.Namespace+"-"+it.Name
	claimPath, compositePath := objectPath(claimsAPI, ns, "databases", name), claimsAPI+"/xdatabases/"+composite
	if err := c.apply(ctx, claimPath, fmt.Sprintf(heldTemplate, "Database", name, "")); err != nil {
		return err
	}
	uid, err := c.applyForUID(ctx, compositePath,
		fmt.Sprintf(heldTemplate, "XDatabase", composite, fmt.Sprintf(claimRefTemplate, ns, name)))
	if err != nil {
		return err
	}

	owner := fmt.Sprintf(controllerTemplate, "XDatabase", composite, uid)
	var writes [][2]string
	for _, each := range templates {
		object := strings.Replace(each.text, `{"metadata":{`, `{"metadata":{`+owner+",", 1)
		path := objectPath(each.root, ns, each.plural, each.name)
		writes = append(writes, [2]string{strings.ReplaceAll(path, "NAME", name), strings.ReplaceAll(object, "NAME", name)})
	}
	now, _ := metav1.Now().MarshalJSON() // The present cannot fail.
	writes = append(writes,
		[2]string{objectPath("/api/v1", "operators", "secrets", composite), fmt.Sprintf(detailsTemplate, composite, owner, name)},
		[2]string{compositePath + "/status", fmt.Sprintf(readyTemplate, "XDatabase", composite, now)},
		[2]string{objectPath("/api/v1", ns, "secrets", name+"-login"),
			fmt.Sprintf(detailsTemplate, name+"-login", fmt.Sprintf(controllerTemplate, "Database", name, it.UID), name)},
		[2]string{claimPath + "/status", fmt.Sprintf(readyTemplate, "Database", name, now)})
	for _, write := range writes {
		if err := c.apply(ctx, write[0], write[1]); err != nil {
			return err
		}
	}
	return nil
}
