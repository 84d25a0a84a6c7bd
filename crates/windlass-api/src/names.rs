//! The annotations, labels, finalizers and fixed names that Windlass shares with Argo CD.

pub const GROUP: &str = "argoproj.io";
pub const VERSION: &str = "v1alpha1";
pub const API_VERSION: &str = "argoproj.io/v1alpha1";
/// The group of the resources that Argo CD lacks.
pub const WINDLASS_GROUP: &str = "windlass.dev";

/// The field manager of what a sync writes.
pub const FIELD_MANAGER: &str = "argocd-controller";
/// The field manager of all other writes. A parent must not take its child's status for a field that it declared.
pub const STATUS_MANAGER: &str = "argocd-application-controller";
pub const DEFAULT_PROJECT: &str = "default";
pub const IN_CLUSTER_NAME: &str = "in-cluster";
pub const SERVER_TLS_SECRET: &str = "argocd-server-tls";
pub const GPG_KEYS_CONFIG_MAP: &str = "argocd-gpg-keys-cm";
pub const NOTIFICATIONS_CONFIG_MAP: &str = "argocd-notifications-cm";
pub const NOTIFICATIONS_SECRET: &str = "argocd-notifications-secret";
pub const IN_CLUSTER_SERVER: &str = "https://kubernetes.default.svc";

pub mod annotation {
    pub const APPROVALS: &str = "windlass.dev/approvals";
    pub const APPROVED_BY: &str = "windlass.dev/approved-by";
    pub const APPROVED_PLAN: &str = "windlass.dev/approved-plan";
    pub const RECORD: &str = "windlass.dev/record";
    pub const DEPENDS_ON: &str = "windlass.dev/depends-on";
    pub const SOAK: &str = "windlass.dev/soak";
    pub const AUTO_ROLLBACK: &str = "windlass.dev/auto-rollback";
    pub const PAUSED_UNTIL: &str = "windlass.dev/paused-until";
    pub const PAUSE_REASON: &str = "windlass.dev/pause-reason";
    pub const PAUSED_BY: &str = "windlass.dev/paused-by";
    pub const APPLICATION_SET_REFRESH: &str = "argocd.argoproj.io/application-set-refresh";
    pub const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";
    pub const DELETION_APPROVED: &str = "argocd.argoproj.io/deletion-approved";
    pub const HELM_HOOK: &str = "helm.sh/hook";
    pub const HELM_HOOK_DELETE_POLICY: &str = "helm.sh/hook-delete-policy";
    pub const HELM_HOOK_WEIGHT: &str = "helm.sh/hook-weight";
    pub const HELM_RESOURCE_POLICY: &str = "helm.sh/resource-policy";
    pub const HOOK: &str = "argocd.argoproj.io/hook";
    pub const HOOK_DELETE_POLICY: &str = "argocd.argoproj.io/hook-delete-policy";
    pub const HOOK_DIGEST: &str = "windlass.dev/hook-digest";
    pub const HOOK_RUN: &str = "windlass.dev/hook-run";
    pub const IGNORE_HEALTHCHECK: &str = "argocd.argoproj.io/ignore-healthcheck";
    pub const INSTALLATION_ID: &str = "argocd.argoproj.io/installation-id";
    pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
    pub const MANIFEST_GENERATE_PATHS: &str = "argocd.argoproj.io/manifest-generate-paths";
    pub const MIGRATION_MANAGER: &str = "argocd.argoproj.io/client-side-apply-migration-manager";
    pub const REFRESH: &str = "argocd.argoproj.io/refresh";
    /// The notifications that have been sent.
    pub const NOTIFIED: &str = "notified.notifications.argoproj.io";
    pub const SKIP_RECONCILE: &str = "argocd.argoproj.io/skip-reconcile";
    pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
    pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
    pub const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";

    /// An approval comes from a person who saw the plan, the name of who paused from the server, and the record from the
    /// controller, so none of these is ever taken from Git or a template.
    pub const NEVER_DECLARED: [&str; 5] = [APPROVALS, APPROVED_BY, APPROVED_PLAN, PAUSED_BY, RECORD];
}

pub mod label {
    pub const INSTANCE: &str = "app.kubernetes.io/instance";
    pub const PART_OF: &str = "app.kubernetes.io/part-of";
    pub const SECRET_TYPE: &str = "argocd.argoproj.io/secret-type";
    /// For the Secrets that Argo CD lacks.
    pub const WINDLASS_SECRET_TYPE: &str = "windlass.dev/secret-type";
}

pub mod finalizer {
    pub const HOOK: &str = "argocd.argoproj.io/hook-finalizer";
    pub const RESOURCES: &str = "resources-finalizer.argocd.argoproj.io";
    pub const RESOURCES_BACKGROUND: &str = "resources-finalizer.argocd.argoproj.io/background";
    pub const RESOURCES_FOREGROUND: &str = "resources-finalizer.argocd.argoproj.io/foreground";
    pub const PRE_DELETE: &str = "pre-delete-finalizer.argocd.argoproj.io";
    pub const PRE_DELETE_CLEANUP: &str = "pre-delete-finalizer.argocd.argoproj.io/cleanup";
    pub const POST_DELETE: &str = "post-delete-finalizer.argocd.argoproj.io";
    pub const POST_DELETE_CLEANUP: &str = "post-delete-finalizer.argocd.argoproj.io/cleanup";
}
