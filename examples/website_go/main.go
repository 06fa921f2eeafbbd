// Command website_go is the Website reconciler in Go, on nothing but the code that protoc generates.
// It listens on the Unix socket in $TRIMTAB_LISTEN, as `trimtab run` wants.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"os"
	"strings"

	"google.golang.org/grpc"

	pb "trimtab.io/sdk/reconcilerpb"
)

type object = map[string]any

type website struct {
	Metadata struct{ Name, Namespace string }
	Spec     struct {
		Content, Image string
		Replicas       int32
		Expose         bool
	}
}

type reconciler struct {
	pb.UnimplementedReconcilerServer
}

func (reconciler) Reconcile(_ context.Context, request *pb.ReconcileRequest) (*pb.ReconcileResponse, error) {
	var site website
	if err := json.Unmarshal([]byte(request.Parent), &site); err != nil {
		return nil, err
	}
	name := site.Metadata.Name
	labels := object{"example.trimtab.io/website": name}
	reply := &pb.ReconcileResponse{Complete: true}
	add := func(apiVersion, kind, field string, value object) {
		child := object{"apiVersion": apiVersion, "kind": kind, "metadata": object{"name": name}, field: value}
		reply.Children = append(reply.Children, &pb.Child{Object: toJSON(child)})
	}

	add("v1", "ConfigMap", "data", object{"index.html": site.Spec.Content})
	pod := object{
		"containers": []object{{
			"name":         "web",
			"image":        site.Spec.Image,
			"ports":        []object{{"containerPort": 80}},
			"volumeMounts": []object{{"name": "content", "mountPath": "/usr/share/nginx/html"}},
		}},
		"volumes": []object{{"name": "content", "configMap": object{"name": name}}},
	}
	add("apps/v1", "Deployment", "spec", object{
		"replicas": site.Spec.Replicas,
		"selector": object{"matchLabels": labels},
		"template": object{"metadata": object{"labels": labels}, "spec": pod},
	})

	status := object{"readyReplicas": 0}
	for _, text := range request.Children {
		var child struct {
			Kind   string
			Status struct{ ReadyReplicas int32 }
		}
		if err := json.Unmarshal([]byte(text), &child); err != nil {
			return nil, err
		}
		if child.Kind == "Deployment" {
			status["readyReplicas"] = child.Status.ReadyReplicas
		}
	}
	if site.Spec.Expose {
		add("v1", "Service", "spec", object{"selector": labels, "ports": []object{{"port": 80}}})
		status["url"] = fmt.Sprintf("http://%s.%s.svc", name, site.Metadata.Namespace)
	}
	reply.Status = toJSON(status)
	return reply, nil
}

func toJSON(value object) string {
	text, _ := json.Marshal(value) // Maps of strings and numbers cannot fail.
	return string(text)
}

func main() {
	listener, err := net.Listen("unix", strings.TrimPrefix(os.Getenv("TRIMTAB_LISTEN"), "unix:"))
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer(grpc.MaxRecvMsgSize(64 << 20))
	pb.RegisterReconcilerServer(server, reconciler{})
	log.Fatal(server.Serve(listener))
}
