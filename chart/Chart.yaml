apiVersion: v2
name: windlass
description: GitOps delivery for Kubernetes, compatible with Argo CD
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
