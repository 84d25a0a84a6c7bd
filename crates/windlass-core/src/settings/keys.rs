//! Which keys of `argocd-cm` are acted on.

/// One that ends in a dot stands for all that begin so.
const SUPPORTED: &[&str] = &[
    "accounts.",
    "additionalUrls",
    "admin.enabled",
    "application.instanceLabelKey",
    "application.links",
    "application.resourceTrackingMethod",
    "application.sync.impersonation.enabled",
    "application.sync.requireOverridePrivilegeForRevisionSync",
    "cluster.inClusterEnabled",
    "dex.config",
    "exec.enabled",
    "exec.shells",
    "extension.config",
    "extension.config.",
    "globalProjects",
    "helm.enable",
    "helm.valuesFileSchemes",
    "help.chatText",
    "help.chatUrl",
    "help.download.",
    "installationID",
    "jsonnet.enable",
    "kustomize.buildOptions",
    "kustomize.buildOptions.",
    "kustomize.enable",
    "kustomize.path.",
    "oidc.config",
    "oidc.tls.insecure.skip.verify",
    "passwordPattern",
    "project.links",
    "resource.compareoptions",
    "resource.customizations",
    "resource.customizations.",
    "resource.excludeEventLabelKeys",
    "resource.exclusions",
    "resource.ignoreResourceUpdatesEnabled",
    "resource.includeEventLabelKeys",
    "resource.inclusions",
    "resource.links",
    "resource.respectRBAC",
    crate::mask::ANNOTATIONS_SETTING,
    "server.maxPodLogsToRender",
    "server.rbac.disableApplicationFineGrainedRBACInheritance",
    "statusbadge.enabled",
    "statusbadge.url",
    "timeout.reconciliation",
    "timeout.reconciliation.jitter",
    "ui.bannercontent",
    "ui.bannerpermanent",
    "ui.bannerposition",
    "ui.bannerurl",
    "url",
    "users.anonymous.enabled",
    "users.session.duration",
    "webhook.maxPayloadSizeMB",
    "windlass.health.generic",
];

/// What to know about a key that is not supported.
const ADVICE: &[(&str, &str)] = &[
    ("configManagementPlugins", "Argo CD 3.4 does not read it either; run each plugin as a sidecar"),
    ("helm.repositories", "declare each repository as a Secret"),
    ("kustomize.version.", "rename it to kustomize.path.VERSION"),
    ("repositories", "declare each repository as a Secret"),
    ("repository.credentials", "declare each template as a repo-creds Secret"),
    ("timeout.hard.reconciliation", "a render is renewed when its inputs change, or by a hard refresh"),
    ("ui.cssurl", "the web UI takes no style sheet"),
];

/// Installers write these values for features that are off.
const INERT: &[(&str, &str)] = &[
    ("server.rbac.log.enforce.enable", "true"),
    ("timeout.hard.reconciliation", "0"),
    ("timeout.hard.reconciliation", "0s"),
];

fn names(known: &str, key: &str) -> bool {
    key == known || (known.ends_with('.') && key.starts_with(known))
}

/// None for a key that is acted on, or that asks for nothing.
pub(super) fn warning(key: &str, value: &str) -> Option<String> {
    let value = value.trim();
    if value.is_empty() || INERT.contains(&(key, value)) || SUPPORTED.iter().any(|known| names(known, key)) {
        return None;
    }
    let advice = ADVICE.iter().find(|(known, _)| names(known, key)).map(|(_, advice)| format!(": {advice}"));
    Some(format!("the key {key} of argocd-cm is not supported, and has no effect{}", advice.unwrap_or_default()))
}
