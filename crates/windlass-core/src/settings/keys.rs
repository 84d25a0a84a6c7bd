//! Which keys of `argocd-cm` are acted on.

/// Each with its default and its meaning, from which the reference is made. One that ends in a dot stands for all that
/// begin so.
pub const SUPPORTED: &[(&str, &str, &str)] = &[
    (
        "accounts.",
        "",
        "`accounts.NAME` declares an account that may `login`, have an `apiKey`, or both. `accounts.NAME.enabled: \"false\"` disables it.",
    ),
    ("additionalUrls", "", "A YAML list of the server's further addresses, for single sign-on."),
    ("admin.enabled", "true", "Whether the local account `admin` may be used."),
    (
        "application.instanceLabelKey",
        "app.kubernetes.io/instance",
        "The label that marks an Application's objects, where they are tracked by label.",
    ),
    ("application.links", "", "Deep links on an Application's page."),
    (
        "application.resourceTrackingMethod",
        "annotation",
        "How an Application's objects are marked: `annotation`, `label` or `annotation+label`.",
    ),
    (
        "application.sync.impersonation.enabled",
        "false",
        "Syncs and deletions write as the project's `destinationServiceAccounts`.",
    ),
    (
        "application.sync.requireOverridePrivilegeForRevisionSync",
        "false",
        "A sync to another revision than the spec's needs the RBAC action `override`.",
    ),
    ("cluster.inClusterEnabled", "true", "Whether Applications may deploy to the cluster that Windlass runs in."),
    ("dex.config", "", "The connectors of Dex. It needs `url`."),
    ("exec.enabled", "false", "Turns the terminal on."),
    ("exec.shells", "bash,sh,powershell,cmd", "The shells that the terminal tries, in order."),
    ("extension.config", "", "Proxy extensions, as a list under `extensions`."),
    ("extension.config.", "", "`extension.config.NAME` is the backend of one proxy extension."),
    ("globalProjects", "", "Projects whose lists and windows are added to those that a label selector matches."),
    ("helm.enable", "true", "Whether Helm may render a source."),
    ("helm.valuesFileSchemes", "http, https", "The schemes that the address of a value file may have."),
    ("help.chatText", "", "The text of the link to a chat, in the UI's help menu."),
    ("help.chatUrl", "", "Where that link leads."),
    ("help.download.", "", "`help.download.PLATFORM` is a link to a command line's download."),
    ("installationID", "", "Tells apart the objects of several installations that deploy to one cluster."),
    ("jsonnet.enable", "true", "Whether Jsonnet files are rendered."),
    ("kustomize.buildOptions", "", "Options for `kustomize build`."),
    ("kustomize.buildOptions.", "", "`kustomize.buildOptions.VERSION` has the options for that version."),
    ("kustomize.enable", "true", "Whether Kustomize may render a source."),
    ("kustomize.path.", "", "`kustomize.path.VERSION` is the program for a source with that `kustomize.version`."),
    ("oidc.config", "", "The OpenID Connect provider. It wins over `dex.config`."),
    ("oidc.tls.insecure.skip.verify", "false", "Takes any certificate from that provider."),
    ("passwordPattern", "^.{8,32}$", "The regular expression that a new password must match."),
    ("project.links", "", "Deep links on a project's page."),
    (
        "resource.compareoptions",
        "",
        "`ignoreAggregatedRoles`, and `ignoreResourceStatusField`: `all` (the default), `crd` or `none`.",
    ),
    (
        "resource.customizations",
        "",
        "All customizations in one map, by `GROUP/KIND`. Only here may a name have wildcards.",
    ),
    (
        "resource.customizations.",
        "",
        "`resource.customizations.WHAT.GROUP_KIND`, where WHAT is `health`, `useOpenLibs`, `actions`, `ignoreDifferences`, `ignoreResourceUpdates` or `knownTypeFields`.",
    ),
    ("resource.excludeEventLabelKeys", "", "Globs, separated by commas, of the labels that Events never get."),
    (
        "resource.exclusions",
        "",
        "The kinds that are neither watched nor written: a list of `apiGroups`, `kinds` and `clusters`.",
    ),
    ("resource.ignoreResourceUpdatesEnabled", "true", "Whether `ignoreResourceUpdates` counts."),
    (
        "resource.includeEventLabelKeys",
        "",
        "Globs, separated by commas, of the labels that Events get from their Application and its project.",
    ),
    ("resource.inclusions", "", "The only kinds that are watched and written, in the form of `resource.exclusions`."),
    ("resource.links", "", "Deep links for an Application's objects."),
    (
        "resource.respectRBAC",
        "",
        "Not needed. A kind that Windlass may not list always affects only the Applications that use it.",
    ),
    (crate::mask::ANNOTATIONS_SETTING, "", "Annotations of Secrets, separated by commas, whose values are masked too."),
    ("server.maxPodLogsToRender", "10", "The most Pods whose logs one request reads."),
    (
        "server.rbac.disableApplicationFineGrainedRBACInheritance",
        "true",
        "With `false`, the right to `update` or `delete` an Application also covers its objects.",
    ),
    ("statusbadge.enabled", "false", "Lets anyone read any Application's health and sync status as a badge."),
    ("statusbadge.url", "", "The address that the UI offers for badges."),
    ("timeout.reconciliation", "120s", "How often repositories are polled. 0 turns polling off."),
    ("timeout.reconciliation.jitter", "60s", "The most that is added to that interval."),
    ("ui.bannercontent", "", "The text of a banner, for those who are logged in."),
    ("ui.bannerpermanent", "false", "The banner cannot be dismissed."),
    ("ui.bannerposition", "top", "`top`, `bottom` or `both`."),
    ("ui.bannerurl", "", "Where the banner leads."),
    ("url", "", "The server's address, for single sign-on and for links in notifications."),
    ("users.anonymous.enabled", "false", "A request without a valid token gets the default role."),
    ("users.session.duration", "24h", "How long a login lasts."),
    ("webhook.maxPayloadSizeMB", "50", "The size limit of a webhook."),
    (
        crate::health::GENERIC_SETTING,
        "false",
        "Judges each custom kind that has no health check by Kubernetes' conventions.",
    ),
];

/// What to know about a key that is not supported.
pub const ADVICE: &[(&str, &str)] = &[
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
    if value.is_empty() || INERT.contains(&(key, value)) || SUPPORTED.iter().any(|(known, ..)| names(known, key)) {
        return None;
    }
    let advice = ADVICE.iter().find(|(known, _)| names(known, key)).map(|(_, advice)| format!(": {advice}"));
    Some(format!("the key {key} of argocd-cm is not supported, and has no effect{}", advice.unwrap_or_default()))
}
