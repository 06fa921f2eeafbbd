package main

import (
	"strings"
	"testing"

	pb "trimtab.io/sdk/reconcilerpb"
)

func TestTheMessageGoesIntoAConfigMap(t *testing.T) {
	request := &pb.ReconcileRequest{Parent: `{"metadata": {"name": "hello"}, "spec": {"message": "Hi"}}`}

	reply, err := reconciler{}.Reconcile(t.Context(), request)

	if err != nil {
		t.Fatal(err)
	}
	if len(reply.Children) != 1 || !strings.Contains(reply.Children[0].Object, `"message":"Hi"`) {
		t.Errorf("the children are %v", reply.Children)
	}
}
