//! Taking over from Argo CD: its `argocd-cmd-params-cm`, and `windlass migrate check`.

mod check;
mod params;
