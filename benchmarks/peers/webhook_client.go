package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
)

// The longest that an API server waits for a webhook.
const webhookTimeout = 30 * time.Second

// webhookCall is one HTTP request, serialized once so that the load leaves the CPU to the server.
type webhookCall struct {
	address string
	roots   *x509.CertPool
	wire    []byte
	review  *admissionv1.AdmissionRequest
}

func newWebhookCall(url, caFile, bodyFile string) (*webhookCall, error) {
	ca, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(ca) {
		return nil, fmt.Errorf("%s holds no certificate", caFile)
	}
	body, err := os.ReadFile(bodyFile)
	if err != nil {
		return nil, err
	}
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(body, &review); err != nil {
		return nil, fmt.Errorf("%s: %w", bodyFile, err)
	}
	if review.Request == nil {
		return nil, fmt.Errorf("%s holds no request", bodyFile)
	}
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if request.URL.Scheme != "https" || request.URL.Port() == "" {
		return nil, errors.New("--url must be https://HOST:PORT/PATH")
	}
	request.Header.Set("Content-Type", "application/json")
	var wire bytes.Buffer
	if err := request.Write(&wire); err != nil {
		return nil, err
	}
	return &webhookCall{address: request.URL.Host, roots: roots, wire: wire.Bytes(), review: review.Request}, nil
}

// webhookConnection repeats a call over one kept HTTP/1.1 connection.
type webhookConnection struct {
	call    *webhookCall
	conn    net.Conn
	answers *bufio.Reader
}

// connect returns a connection that closes when ctx ends.
func (c *webhookCall) connect(ctx context.Context) (*webhookConnection, error) {
	dialer := tls.Dialer{
		NetDialer: &net.Dialer{Timeout: webhookTimeout},
		Config:    &tls.Config{RootCAs: c.roots, NextProtos: []string{"http/1.1"}},
	}
	conn, err := dialer.DialContext(ctx, "tcp", c.address)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { conn.Close() })
	return &webhookConnection{call: c, conn: conn, answers: bufio.NewReader(conn)}, nil
}

// post fails unless the answer is HTTP 200 and has the request's UID.
func (c *webhookConnection) post() (*admissionv1.AdmissionResponse, error) {
	if err := c.conn.SetDeadline(time.Now().Add(webhookTimeout)); err != nil {
		return nil, err
	}
	if _, err := c.conn.Write(c.call.wire); err != nil {
		return nil, err
	}
	response, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	var review admissionv1.AdmissionReview
	if response.StatusCode != http.StatusOK || json.Unmarshal(body, &review) != nil ||
		review.Response == nil || review.Response.UID != c.call.review.UID {
		return nil, fmt.Errorf("want HTTP 200 and a review with the uid %q, got %s: %.1024q", c.call.review.UID, response.Status, body)
	}
	return review.Response, nil
}
