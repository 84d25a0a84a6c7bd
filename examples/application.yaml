# Keeps the namespace windlass-demo equal to the directory hello/ of a Git repository.
# `cargo xtask demo` makes such a repository from this directory, and fills in its URL.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: windlass-demo
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/you/deployments.git
    targetRevision: main
    path: hello
  destination:
    server: https://kubernetes.default.svc
    namespace: windlass-demo
  syncPolicy:
    automated:
      prune: true # Delete what is removed from Git.
      selfHeal: true # Undo changes made by hand.
    syncOptions:
      - CreateNamespace=true
