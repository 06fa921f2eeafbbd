package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"sync/atomic"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"golang.org/x/sync/errgroup"
	admissionv1 "k8s.io/api/admission/v1"
)

const warmUpRequests = 50

// webhookLoadCommand posts one AdmissionReview many times, and says what the webhook made of it.
func webhookLoadCommand(flags *flag.FlagSet) func(context.Context) error {
	url := flags.String("url", "", "https://HOST:PORT/PATH of the webhook (required)")
	ca := flags.String("ca", "", "PEM `file` of the authorities to trust (required)")
	body := flags.String("body", "", "`file` of the AdmissionReview (required)")
	requests := flags.Int64("requests", 1000, "requests after the warm-up")
	workers := flags.Int("workers", 16, "connections, each with one request at a time")
	return func(ctx context.Context) error {
		if *url == "" || *ca == "" || *body == "" {
			return errors.New("--url, --ca and --body are required")
		}
		if *requests < 1 || *workers < 1 {
			return errors.New("--requests and --workers must be at least 1")
		}
		call, err := newWebhookCall(*url, *ca, *body)
		if err != nil {
			return err
		}
		collectLessOften()
		connections := make([]*webhookConnection, *workers)
		for i := range connections {
			if connections[i], err = call.connect(ctx); err != nil {
				return err
			}
		}
		if _, err := postMany(connections, warmUpRequests); err != nil {
			return err
		}
		fmt.Println("ready")
		lines := stdinLines(ctx)
		if line := <-lines; line != "go" {
			return fmt.Errorf("want the line go, got %q", line)
		}
		last, err := postMany(connections, *requests)
		if err != nil {
			return err
		}
		digest, err := patchedDigest(call.review.Object.Raw, last.Patch)
		if err != nil {
			return err
		}
		fmt.Printf("done %t %x\n", last.Allowed, digest)
		for range lines {
		}
		return nil
	}
}

// postMany shares the requests among the connections, and returns the answer to the last.
func postMany(connections []*webhookConnection, requests int64) (last *admissionv1.AdmissionResponse, _ error) {
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(context.Background())
	for _, c := range connections {
		group.Go(func() error {
			for n := taken.Add(1); n <= requests && ctx.Err() == nil; n = taken.Add(1) {
				answer, err := c.post()
				if err != nil {
					return err
				}
				if n == requests {
					last = answer
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return last, err
}

// patchedDigest is the SHA-256 of the patched object, as compact JSON with sorted keys.
func patchedDigest(object, patch []byte) ([]byte, error) {
	if len(patch) > 0 {
		operations, err := jsonpatch.DecodePatch(patch)
		if err == nil {
			object, err = operations.Apply(object)
		}
		if err != nil {
			return nil, fmt.Errorf("the answer's patch: %w", err)
		}
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(object))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, fmt.Errorf("the review's object: %w", err)
	}
	var sorted bytes.Buffer
	encoder := json.NewEncoder(&sorted)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(tree); err != nil {
		return nil, err
	}
	digest := sha256.Sum256(bytes.TrimSpace(sorted.Bytes()))
	return digest[:], nil
}
