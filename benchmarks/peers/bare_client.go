package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

// bareClient is all that a floor has between itself and the API server.
type bareClient struct {
	server    string
	transport http.RoundTripper
}

// newBareClient speaks HTTP/1.1 over kept connections, which costs both ends less than HTTP/2.
func newBareClient(config *rest.Config, connections int) (*bareClient, error) {
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	transport, err := rest.HTTPWrappersForConfig(config, &http.Transport{
		TLSClientConfig:     tlsConfig,
		MaxIdleConnsPerHost: connections,
		DisableCompression:  true,
	})
	if err != nil {
		return nil, err
	}
	return &bareClient{server: strings.TrimSuffix(config.Host, "/"), transport: transport}, nil
}

// get returns a JSON body, which the caller closes.
func (c *bareClient) get(ctx context.Context, path string) (io.ReadCloser, error) {
	return c.send(ctx, http.MethodGet, path, http.Header{"Accept": {"application/json"}}, nil)
}

// apply is a forced server-side apply.
func (c *bareClient) apply(ctx context.Context, path, object string) error {
	return c.write(ctx, http.MethodPatch, path+"?force=true&", "application/apply-patch+yaml", object)
}

// applyForUID is apply for an object that will own others.
func (c *bareClient) applyForUID(ctx context.Context, path, object string) (types.UID, error) {
	header := http.Header{
		"Content-Type": {"application/apply-patch+yaml"},
		"Accept":       {"application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"},
	}
	body, err := c.send(ctx, http.MethodPatch, path+"?force=true&fieldManager="+fieldManager, header, strings.NewReader(object))
	if err != nil {
		return "", err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err != nil {
		return "", err
	}
	var stored struct{ Metadata struct{ UID types.UID } }
	err = json.Unmarshal(text, &stored)
	return stored.Metadata.UID, err
}

// write asks for the answer that is cheapest to encode, and drops it. The path ends in "?" or "&".
func (c *bareClient) write(ctx context.Context, method, path, contentType, object string) error {
	header := http.Header{
		"Content-Type": {contentType},
		"Accept":       {"application/vnd.kubernetes.protobuf;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"},
	}
	body, err := c.send(ctx, method, path+"fieldValidation=Ignore&fieldManager="+fieldManager, header, strings.NewReader(object))
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(io.Discard, body)
	return err
}

func (c *bareClient) send(ctx context.Context, method, path string, header http.Header, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.server+path, body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		detail, _ := io.ReadAll(io.LimitReader(response.Body, 1024)) // The status alone will do.
		return nil, fmt.Errorf("%s %s: %s: %q", method, path, response.Status, detail)
	}
	return response.Body, nil
}

func objectPath(root, namespace, plural, name string) string {
	return root + "/namespaces/" + namespace + "/" + plural + "/" + name
}

func toJSON[T string | []byte | WebsiteStatus | certificateStatus](value T) []byte {
	text, _ := json.Marshal(value) // None of these types can fail.
	return text
}
