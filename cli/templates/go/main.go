// Command the-operator says what each Sample consists of. Trimtab creates, repairs and deletes to match.
package main

import (
	"context"
	"encoding/json"
	"log"

	"trimtab.io/sdk"
	pb "trimtab.io/sdk/reconcilerpb"
)

// parent holds the fields of a Sample that the reconciler reads.
type parent struct {
	Metadata struct{ Name string }
	Spec     struct{ Message string }
}

type object = map[string]any

type reconciler struct {
	pb.UnimplementedReconcilerServer
}

// Reconcile returns the complete set of children: any other is deleted.
func (reconciler) Reconcile(_ context.Context, request *pb.ReconcileRequest) (*pb.ReconcileResponse, error) {
	var it parent
	if err := json.Unmarshal([]byte(request.Parent), &it); err != nil {
		return nil, err
	}
	message := it.Spec.Message
	config := object{
		"apiVersion": "v1",
		"kind":       "ConfigMap",
		"metadata":   object{"name": it.Metadata.Name},
		"data":       object{"message": message},
	}
	return sdk.Desired(object{"configMap": it.Metadata.Name}, config)
}

func main() {
	if err := sdk.Serve(reconciler{}); err != nil {
		log.Fatal(err)
	}
}
