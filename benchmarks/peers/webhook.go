package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// webhookCommand validates and mutates Deployments on controller-runtime's webhook server.
func webhookCommand(flags *flag.FlagSet) func(context.Context) error {
	options := declareServerFlags(flags)
	return func(ctx context.Context) error {
		address, err := options.address()
		if err != nil {
			return err
		}
		collectLessOften()
		scheme := newScheme()
		server := webhook.NewServer(webhook.Options{Host: address.IP.String(), Port: address.Port, CertDir: options.tlsDir})
		server.Register("/validate", withoutLogger(admission.WithValidator(scheme, deploymentPolicy{})))
		server.Register("/mutate", withoutLogger(admission.WithDefaulter(scheme, deploymentPolicy{})))
		go announceWhenStarted(ctx, server)
		return server.Start(ctx)
	}
}

// withoutLogger spares building a logger for each request.
func withoutLogger(hook *admission.Webhook) *admission.Webhook {
	hook.LogConstructor = func(logr.Logger, *admission.Request) logr.Logger { return logr.Discard() }
	return hook
}

func announceWhenStarted(ctx context.Context, server webhook.Server) {
	started := func(context.Context) (bool, error) { return server.StartedChecker()(nil) == nil, nil }
	if wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, started) == nil {
		fmt.Println("ready")
	}
}

type deploymentPolicy struct{}

func (deploymentPolicy) Default(_ context.Context, deployment *appsv1.Deployment) error {
	metav1.SetMetaDataLabel(&deployment.ObjectMeta, "trimtab.io/checked", "true")
	return nil
}

func (deploymentPolicy) ValidateCreate(_ context.Context, deployment *appsv1.Deployment) (admission.Warnings, error) {
	if !metav1.HasLabel(deployment.ObjectMeta, "team") {
		return nil, errors.New("a Deployment needs the label team")
	}
	return nil, nil
}

func (p deploymentPolicy) ValidateUpdate(ctx context.Context, _, deployment *appsv1.Deployment) (admission.Warnings, error) {
	return p.ValidateCreate(ctx, deployment)
}

func (deploymentPolicy) ValidateDelete(context.Context, *appsv1.Deployment) (admission.Warnings, error) {
	return nil, nil
}
