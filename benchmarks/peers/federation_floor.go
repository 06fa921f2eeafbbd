package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	trimtabAPI = "/apis/trimtab.io/v1alpha1"
	mergePatch = "application/merge-patch+json"

	// 1: the name, 2: the UID of the Propagation, 3: the entries.
	newRecordTemplate = `{"apiVersion":"trimtab.io/v1alpha1","kind":"PropagatedVersion","metadata":{"name":"%[1]s",` +
		`"ownerReferences":[` + ownerTemplate + `]},"spec":{"object":` + ownerTemplate + `},"status":{"clusterVersions":[%[3]s]}}`
	ownerTemplate = `{"apiVersion":"trimtab.io/v1alpha1","kind":"Propagation","name":"%[1]s","uid":"%[2]s"}`

	// 1: the generation, 2: the time, 3: the members.
	propagationStatusTemplate = `{"status":{"observedGeneration":%[1]d,"members":[%[3]s],"conditions":[{"type":"Ready",` +
		`"status":"True","reason":"Ready","message":"","observedGeneration":%[1]d,"lastTransitionTime":"%[2]s"}]}}`
)

type propagation struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Resources []json.RawMessage `json:"resources"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (p *propagation) conditions() []metav1.Condition { return p.Status.Conditions }

// federationFloorCommand makes the writes of a Propagation with one resource of its own name, each
// in its cheapest form. It watches no member, so it would notice neither drift nor readiness.
func federationFloorCommand(flags *flag.FlagSet) runFunc {
	var members []*bareClient
	flags.Func("member", "kubeconfig `file` of a member; may be repeated", func(file string) error {
		config, err := loadConfig(file)
		if err != nil {
			return err
		}
		member, err := newBareClient(config, 64)
		members = append(members, member)
		return err
	})
	collection := flags.String("collection", "", "`path` of the copies, with %s for the namespace")
	return floorCommand(flags, trimtabAPI+"/propagations", func(ctx context.Context, hub *bareClient, p *propagation, first bool) error {
		return propagate(ctx, hub, members, fmt.Sprintf(*collection, p.Namespace), p, first)
	})
}

func propagate(ctx context.Context, hub *bareClient, members []*bareClient, collection string, p *propagation, first bool) error {
	own := objectPath(trimtabAPI, p.Namespace, "propagations", p.Name)
	if first {
		if err := hub.write(ctx, http.MethodPatch, own+"?", mergePatch, `{"metadata":{"finalizers":["trimtab.io/floor"]}}`); err != nil {
			return err
		}
	}
	now := time.Now().UTC().Format(time.RFC3339)
	var versions, standings []string
	for i, member := range members {
		stored, err := applyCopy(ctx, member, collection+"/"+p.Name, string(p.Spec.Resources[0]))
		if err != nil {
			return err
		}
		versions = append(versions, fmt.Sprintf(`{"clusterName":"member-%d","version":"rv:%s","uid":"%s"}`, i+1, stored.ResourceVersion, stored.UID))
		standings = append(standings, fmt.Sprintf(`{"name":"member-%d","ready":"True","appliedRevision":%[2]d,"readyRevision":%[2]d,"evidenceTime":"%s"}`, i+1, p.Generation, now))
	}
	record := objectPath(trimtabAPI, p.Namespace, "propagatedversions", "")
	entries := strings.Join(versions, ",")
	var err error
	if first {
		err = hub.write(ctx, http.MethodPost, strings.TrimSuffix(record, "/")+"?", "application/json", fmt.Sprintf(newRecordTemplate, p.Name, p.UID, entries))
	} else {
		err = hub.write(ctx, http.MethodPatch, record+p.Name+"?", mergePatch, `{"status":{"clusterVersions":[`+entries+`]}}`)
	}
	if err != nil {
		return err
	}
	return hub.write(ctx, http.MethodPatch, own+"/status?", mergePatch, fmt.Sprintf(propagationStatusTemplate, p.Generation, now, strings.Join(standings, ",")))
}

// applyCopy returns the metadata, which the version record needs.
func applyCopy(ctx context.Context, member *bareClient, path, object string) (*metav1.PartialObjectMetadata, error) {
	header := http.Header{
		"Content-Type": {"application/apply-patch+yaml"},
		"Accept":       {"application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"},
	}
	body, err := member.send(ctx, http.MethodPatch, path+"?force=true&fieldValidation=Ignore&fieldManager="+fieldManager, header, strings.NewReader(object))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	stored := &metav1.PartialObjectMetadata{}
	return stored, json.Unmarshal(text, stored)
}
