package main

import (
	"context"
	"crypto/x509"
	"flag"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

const (
	certificateAPI      = "/apis/trimtab.io/v1alpha1"
	certificateLifetime = 90 * 24 * time.Hour

	secretTemplate = `{"apiVersion":"v1","kind":"Secret","metadata":{"name":%s,"ownerReferences":[{` +
		`"apiVersion":"trimtab.io/v1alpha1","kind":"Certificate","name":"%s","uid":"%s",` +
		`"controller":true,"blockOwnerDeletion":true}]},` +
		`"type":"kubernetes.io/tls","data":{"tls.crt":%s,"tls.key":%s,"ca.crt":%s}}`

	certificateStatusTemplate = `{"apiVersion":"trimtab.io/v1alpha1","kind":"Certificate","metadata":{"name":"%s"},"status":%s}`
)

// certificate is as much of a Certificate as the floor reads.
type certificate struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		SecretName string   `json:"secretName"`
		DNSNames   []string `json:"dnsNames"`
	} `json:"spec"`
	Status certificateStatus `json:"status"`
}

type certificateStatus struct {
	NotAfter   metav1.Time        `json:"notAfter"`
	Conditions []metav1.Condition `json:"conditions"`
}

func (in *certificate) conditions() []metav1.Condition { return in.Status.Conditions }

// certificatesFloorCommand issues each Certificate with only the unavoidable work.
func certificatesFloorCommand(flags *flag.FlagSet) runFunc {
	var ca *authority
	run := floorCommand(flags, certificateAPI+"/certificates",
		func(ctx context.Context, c *bareClient, wanted *certificate, _ bool) error {
			return writeCertificate(ctx, c, ca, wanted)
		})
	return func(ctx context.Context, config *rest.Config) (err error) {
		if ca, err = newAuthority(); err != nil {
			return err
		}
		return run(ctx, config)
	}
}

// writeCertificate makes two writes: the Secret, and then the status.
func writeCertificate(ctx context.Context, c *bareClient, ca *authority, wanted *certificate) error {
	key, err := newKey()
	if err != nil {
		return err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	leaf := newLeaf(certificateLifetime)
	leaf.DNSNames = wanted.Spec.DNSNames
	chain, err := ca.sign(leaf, key.Public())
	if err != nil {
		return err
	}
	secret := fmt.Sprintf(secretTemplate, toJSON(wanted.Spec.SecretName), wanted.Name, wanted.UID,
		toJSON(chain), toJSON(toPEM("PRIVATE KEY", keyDER)), toJSON(ca.pem))
	if err := c.apply(ctx, objectPath("/api/v1", wanted.Namespace, "secrets", wanted.Spec.SecretName), secret); err != nil {
		return err
	}
	status := certificateStatus{NotAfter: metav1.NewTime(leaf.NotAfter)}
	status.Conditions, _ = withCondition(wanted.conditions(), reconciled(wanted.Generation))
	return c.apply(ctx, objectPath(certificateAPI, wanted.Namespace, "certificates", wanted.Name)+"/status",
		fmt.Sprintf(certificateStatusTemplate, wanted.Name, toJSON(status)))
}
