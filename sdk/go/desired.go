package sdk

import (
	"encoding/json"

	pb "trimtab.io/sdk/reconcilerpb"
)

// Desired makes the reply that says these are all the children, so that any other is deleted. Each
// argument is marshalled as JSON. A nil status leaves the parent's as it is.
func Desired(status any, children ...any) (*pb.ReconcileResponse, error) {
	reply := &pb.ReconcileResponse{Complete: true}
	for _, child := range children {
		text, err := json.Marshal(child)
		if err != nil {
			return nil, err
		}
		reply.Children = append(reply.Children, &pb.Child{Object: string(text)})
	}
	if status != nil {
		text, err := json.Marshal(status)
		if err != nil {
			return nil, err
		}
		reply.Status = string(text)
	}
	return reply, nil
}
