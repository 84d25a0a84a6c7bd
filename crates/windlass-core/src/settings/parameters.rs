//! `argocd-cmd-params-cm`, which holds the flags of Argo CD's processes.

use std::collections::BTreeSet;

use windlass_api::StringMap;

use crate::glob;

pub const CONFIG_MAP: &str = "argocd-cmd-params-cm";
pub(super) const SERVER_SIDE_DIFF: &str = "controller.diff.server.side";
pub(super) const REPLACE_ALLOWED: &str = "server.sync.replace.allowed";
/// These are read where they are used, so a change needs no restart.
const LIVE: [&str; 2] = [SERVER_SIDE_DIFF, REPLACE_ALLOWED];

type Convert = fn(&str) -> String;

/// The keys that stand for a variable of `windlass run`. Of several for one variable, the first that is set counts.
const VARIABLES: &[(&str, &str, Convert)] = &[
    ("application.namespaces", "WINDLASS_APPLICATION_NAMESPACES", str::to_owned),
    ("applicationsetcontroller.allowed.scm.providers", "WINDLASS_ALLOWED_SCM_PROVIDERS", str::to_owned),
    ("applicationsetcontroller.enable.new.git.file.globbing", "WINDLASS_NEW_GIT_FILE_GLOBBING", str::to_lowercase),
    ("applicationsetcontroller.enable.policy.override", "WINDLASS_APPLICATIONSET_POLICY_OVERRIDE", str::to_lowercase),
    ("applicationsetcontroller.enable.scm.providers", "WINDLASS_DISABLE_SCM_PROVIDERS", negate),
    ("applicationsetcontroller.enable.tokenref.strict.mode", "WINDLASS_TOKEN_REF_STRICT_MODE", str::to_lowercase),
    ("applicationsetcontroller.global.preserved.annotations", "WINDLASS_PRESERVED_ANNOTATIONS", str::to_owned),
    ("applicationsetcontroller.global.preserved.labels", "WINDLASS_PRESERVED_LABELS", str::to_owned),
    ("applicationsetcontroller.namespaces", "WINDLASS_APPLICATIONSET_NAMESPACES", str::to_owned),
    ("applicationsetcontroller.policy", "WINDLASS_APPLICATIONSET_POLICY", str::to_owned),
    ("controller.log.format", "WINDLASS_LOG_FORMAT", str::to_lowercase),
    ("controller.log.level", "WINDLASS_LOG_LEVEL", level),
    ("controller.sync.timeout.seconds", "WINDLASS_SYNC_TIMEOUT", str::to_owned),
    ("otlp.address", "WINDLASS_OTLP_ADDRESS", str::to_owned),
    ("otlp.attrs", "WINDLASS_OTLP_ATTRS", str::to_owned),
    ("otlp.headers", "WINDLASS_OTLP_HEADERS", str::to_owned),
    ("otlp.insecure", "WINDLASS_OTLP_INSECURE", str::to_lowercase),
    ("server.basehref", "WINDLASS_BASE_HREF", str::to_owned),
    ("server.insecure", "WINDLASS_PLAINTEXT", str::to_lowercase),
    ("server.listen.address", "WINDLASS_LISTEN", api_address),
    ("server.log.format", "WINDLASS_LOG_FORMAT", str::to_lowercase),
    ("server.log.level", "WINDLASS_LOG_LEVEL", level),
    ("server.rootpath", "WINDLASS_ROOT_PATH", str::to_owned),
];

/// Keys whose feature Windlass lacks: a glob, the values that ask for what Windlass does anyway, and what it does.
const LACKING: &[(&str, &[&str], &str)] = &[
    ("applicationsetcontroller.dryrun", &["false"], "ApplicationSets do write their Applications"),
    ("applicationsetcontroller.enable.github.api.metrics", &["false"], "requests to GitHub are not counted"),
    ("applicationsetcontroller.enable.progressive.syncs", &["true"], "RollingSync is always carried out"),
    ("applicationsetcontroller.requeue.after", &["3m"], "set requeueAfterSeconds in the generator"),
    ("applicationsetcontroller.scm.root.ca.path", &[], "mount the file, and name it in WINDLASS_SCM_ROOT_CA"),
    ("applicationsetcontroller.status.max.resources.count", &["5000"], "the status lists up to 5,000 Applications"),
    ("controller.self.heal.backoff.cap.seconds", &["300"], "self-heal backs off to 5 minutes"),
    ("controller.self.heal.backoff.factor", &["3"], "self-heal backs off by a factor of 3"),
    ("controller.self.heal.backoff.timeout.seconds", &["2"], "self-heal backs off from 2 s"),
    ("controller.self.heal.timeout.seconds", &["0"], "self-heal starts at once, and backs off in a fight"),
    ("controller.sync.wave.delay.seconds", &["0", "2"], "a wave waits for health, and for no fixed time"),
    ("hydrator.enabled", &["false"], "there is no source hydrator"),
    ("log.format.timestamp", &[], "times in the log are RFC 3339"),
    ("reposerver.allow.oob.symlinks", &["false"], "a symlink that leaves its repository is always an error"),
    ("reposerver.helm.user.agent", &[], "the user agent is fixed"),
    ("reposerver.include.hidden.directories", &["false"], "Git generators skip hidden folders"),
    ("reposerver.oci.layer.media.types", &[], "an artifact's one layer must be a tar archive or a chart"),
    ("server.api.content.types", &["application/json"], "a browser's POST must be JSON or gRPC-web"),
    ("server.content.security.policy", &["frame-ancestors 'self';"], "the UI has a fixed, strict policy"),
    ("server.disable.auth", &["false"], "callers need a token; see users.anonymous.enabled in argocd-cm"),
    ("server.enable.proxy.extension", &["false"], "there are no extensions"),
    ("server.staticassets", &["/shared/app"], "only the built-in UI is served"),
    ("server.tls.ciphers", &[], "the ciphers are those of rustls"),
    ("server.tls.maxversion", &["1.3"], "TLS 1.2 and 1.3 are served"),
    ("server.tls.minversion", &["1.2"], "TLS 1.2 and 1.3 are served"),
    ("server.x.frame.options", &["sameorigin"], "only the same origin may frame the UI"),
    ("*.enable.git.submodule", &["true"], "submodules are always read"),
    ("*.profile.enabled", &["false"], "there is no profiler"),
];

/// Globs of the keys that wire or tune Argo CD's own processes, queues and caches.
const INAPPLICABLE: &[&str] = &[
    "{commit,repo}.server",
    "{commitserver,dexserver,notificationscontroller,redis}.*",
    "*.{k8s,k8sclient,grpc,repo.server,dex.server,log}.*",
    "*.{cache.expiration,parallelism.limit,processors,listen.address}",
    "applicationsetcontroller.{concurrent.reconciliations.max,debug,enable.leader.election}",
    "controller.{cluster.cache.*,ignore.normalizer.jq.timeout,repo.error.grace.period.seconds}",
    "controller.{resource.health.persist,self.heal.backoff.cooldown.seconds,sharding.algorithm}",
    "reposerver.{*.size,disable.tls,enable.builtin.git.config,git.*,plugin.*,revision.*,tls.*}",
    "server.{enable.gzip,http.cookie.maxnumber}",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Windlass does what the key asks for, or the key asks for nothing.
    Honoured,
    /// It is about a part of Argo CD that Windlass does without.
    Inapplicable,
    /// With what Windlass does in its place.
    Lacking(&'static str),
    Unknown,
}

/// What a key gives a variable, unless the variable or its flag is set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub key: &'static str,
    pub variable: &'static str,
    pub value: String,
}

fn negate(flag: &str) -> String {
    flag.to_lowercase().parse::<bool>().map_or_else(|_| flag.to_owned(), |flag| (!flag).to_string())
}

fn level(name: &str) -> String {
    match name.to_lowercase().as_str() {
        "warning" => "warn".into(),
        "fatal" | "panic" => "error".into(),
        other => other.into(),
    }
}

fn api_address(host: &str) -> String {
    if host.contains(':') && !host.starts_with('[') { format!("[{host}]:8080") } else { format!("{host}:8080") }
}

fn value<'a>(parameters: &'a StringMap, key: &str) -> &'a str {
    parameters.get(key).map_or("", |text| text.trim())
}

pub(super) fn switch(parameters: &StringMap, key: &str) -> Option<bool> {
    value(parameters, key).to_lowercase().parse().ok()
}

/// Each key that stands for a variable, with that variable.
pub fn variables() -> impl Iterator<Item = (&'static str, &'static str)> {
    VARIABLES.iter().map(|(key, variable, _)| (*key, *variable))
}

pub fn assignments(parameters: &StringMap) -> Vec<Assignment> {
    let mut assigned = BTreeSet::new();
    let set =
        VARIABLES.iter().filter(|(key, variable, _)| !value(parameters, key).is_empty() && assigned.insert(variable));
    set.map(|(key, variable, convert)| Assignment { key, variable, value: convert(value(parameters, key)) }).collect()
}

pub fn effect(parameters: &StringMap, key: &str) -> Effect {
    let given = value(parameters, key);
    if LIVE.contains(&key) && !given.is_empty() && switch(parameters, key).is_none() {
        return Effect::Lacking("it must be true or false");
    }
    if given.is_empty() || LIVE.contains(&key) || variables().any(|(known, _)| known == key) {
        return Effect::Honoured;
    }
    match LACKING.iter().find(|(pattern, ..)| glob::matches(pattern, key)) {
        Some((_, usual, _)) if usual.iter().any(|usual| usual.eq_ignore_ascii_case(given)) => Effect::Honoured,
        Some((_, _, instead)) => Effect::Lacking(instead),
        None if INAPPLICABLE.iter().any(|pattern| glob::matches(pattern, key)) => Effect::Inapplicable,
        None => Effect::Unknown,
    }
}

/// One for each key that asks for something that does not happen.
pub fn warnings(parameters: &StringMap) -> Vec<String> {
    let warning = |key: &String| match effect(parameters, key) {
        Effect::Lacking(instead) => Some(format!("the key {key} of {CONFIG_MAP} has no effect: {instead}")),
        Effect::Unknown => Some(format!("the key {key} of {CONFIG_MAP} has no effect: Argo CD 3.4 has no such key")),
        Effect::Honoured | Effect::Inapplicable => None,
    };
    parameters.keys().filter_map(warning).collect()
}

pub fn honoured(parameters: &StringMap) -> Vec<&str> {
    let live = LIVE.into_iter().filter(|key| switch(parameters, key).is_some());
    assignments(parameters).iter().map(|assignment| assignment.key).chain(live).collect()
}

pub fn inapplicable(parameters: &StringMap) -> Vec<&str> {
    parameters.keys().map(String::as_str).filter(|key| effect(parameters, key) == Effect::Inapplicable).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(entries: &[(&str, &str)]) -> StringMap {
        entries.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
    }

    #[test]
    fn keys_become_variables_in_the_spelling_of_the_flags() {
        let assigned = assignments(&map(&[
            ("applicationsetcontroller.enable.scm.providers", "False\r\n"),
            ("applicationsetcontroller.policy", ""),
            ("controller.log.level", "warning"),
            ("server.log.level", "debug"),
            ("server.listen.address", "::"),
        ]));
        let pairs: Vec<_> = assigned.iter().map(|one| (one.variable, one.value.as_str())).collect();
        assert_eq!(
            pairs,
            [
                ("WINDLASS_DISABLE_SCM_PROVIDERS", "true"),
                ("WINDLASS_LOG_LEVEL", "warn"),
                ("WINDLASS_LISTEN", "[::]:8080")
            ]
        );
    }

    #[test]
    fn only_a_key_that_asks_for_something_else_warns() {
        let parameters = map(&[
            ("controller.status.processors", "50"),
            ("hydrator.enabled", "false"),
            ("redis.server", "cache:6379"),
            ("reposerver.max.combined.directory.manifests.size", "10M"),
            ("server.disable.auth", "true"),
            ("server.insecur", "true"),
            ("server.rootpath", "/cd"),
        ]);
        let warnings = warnings(&parameters);
        assert!(
            warnings.len() == 2 && warnings[0].contains("token") && warnings[1].contains("no such key"),
            "{warnings:?}"
        );
        assert_eq!(inapplicable(&parameters).len(), 3);
    }
}
