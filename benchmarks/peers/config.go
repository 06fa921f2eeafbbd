package main

import (
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const fieldManager = "trimtab-peer"

// loadConfig leaves ContentType empty: controller-runtime then picks protobuf for built-in kinds
// and JSON for custom ones.
func loadConfig(kubeconfig string) (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS = -1                  // No client-side throttle.
	config.DisableCompression = true // On loopback, gzip only costs both ends CPU.
	config.UserAgent = fieldManager
	return config, nil
}
