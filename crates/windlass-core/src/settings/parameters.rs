//! `argocd-cmd-params-cm`, which holds the flags of Argo CD's processes.

mod controller;
mod listeners;
mod reader;
mod sources;

use std::collections::BTreeSet;

use windlass_api::StringMap;

pub(super) use self::controller::ControllerParameters;
pub use self::controller::{ApplicationSetParameters, PROGRESSIVE_SYNCS, SelfHeal};
pub use self::listeners::{Hosts, ListenerParameters, ServerParameters, TLS12_CIPHERS, TlsParameters};
use self::reader::Reader;
pub use self::reader::Refusal;
pub use self::sources::SourceParameters;
use crate::{dex, glob};

pub const CONFIG_MAP: &str = "argocd-cmd-params-cm";
/// It names a file, which only the process that serves ApplicationSets can be expected to have.
pub const SCM_ROOT_CA_PATH: &str = "applicationsetcontroller.scm.root.ca.path";
pub const SELF_SERVICE: &str = "notificationscontroller.selfservice.enabled";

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
    ("server.dex.server", "WINDLASS_DEX_SERVER", str::to_owned),
    ("server.dex.server.plaintext", "WINDLASS_DEX_SERVER_PLAINTEXT", str::to_lowercase),
    ("server.dex.server.strict.tls", "WINDLASS_DEX_SERVER_STRICT_TLS", str::to_lowercase),
    ("server.enable.proxy.extension", "WINDLASS_ENABLE_PROXY_EXTENSION", str::to_lowercase),
    ("server.insecure", "WINDLASS_PLAINTEXT", str::to_lowercase),
    ("server.listen.address", "WINDLASS_LISTEN", api_address),
    ("server.log.format", "WINDLASS_LOG_FORMAT", str::to_lowercase),
    ("server.log.level", "WINDLASS_LOG_LEVEL", level),
    ("server.rootpath", "WINDLASS_ROOT_PATH", str::to_owned),
];

/// Keys whose feature Windlass lacks: a glob, the values that ask for what Windlass does anyway, and what it does.
/// None of them restricts anything: without its feature, Windlass refuses or reports what would have used it.
pub const LACKING: &[(&str, &[&str], &str)] = &[
    ("applicationsetcontroller.enable.github.api.metrics", &["false"], "requests to GitHub are not counted"),
    ("applicationsetcontroller.requeue.after", &["3m"], "set requeueAfterSeconds in the generator"),
    ("hydrator.enabled", &["false"], "there is no source hydrator"),
    ("log.format.timestamp", &[], "times in the log are RFC 3339"),
    (SELF_SERVICE, &["false"], "only the argocd-notifications-cm of Windlass's own namespace is read"),
    ("reposerver.allow.oob.symlinks", &["false"], "a symlink that leaves its repository is always an error"),
    ("reposerver.helm.user.agent", &[], "the user agent is fixed"),
    ("server.disable.auth", &["false"], "callers need a token; see users.anonymous.enabled in argocd-cm"),
    ("server.staticassets", &["/shared/app"], "only the built-in UI is served"),
    ("*.profile.enabled", &["false"], "there is no profiler"),
];

/// Globs of the keys that wire or tune Argo CD's own processes, queues and caches.
pub const INAPPLICABLE: &[&str] = &[
    "{commit,repo}.server",
    "{commitserver,notificationscontroller,redis}.*",
    "*.{k8s,k8sclient,grpc,repo.server,log}.*",
    "*.{cache.expiration,parallelism.limit,processors}",
    "applicationsetcontroller.{concurrent.reconciliations.max,debug,enable.leader.election}",
    "controller.{cluster.cache.*,ignore.normalizer.jq.timeout,repo.error.grace.period.seconds}",
    "controller.{resource.health.persist,self.heal.backoff.cooldown.seconds,sharding.algorithm}",
    "reposerver.{disable.tls,enable.builtin.git.config,git.*,revision.*}",
    "server.{enable.gzip,http.cookie.maxnumber}",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Effect {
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

/// Reads the keys that are no variable's, and count only at a start.
fn read_fixed(parameters: &StringMap) -> Reader<'_> {
    let mut reader = Reader::new(parameters);
    ListenerParameters::read(&mut reader);
    SourceParameters::read(&mut reader);
    reader.text(SCM_ROOT_CA_PATH);
    reader
}

/// Reads every key that has a typed value.
fn read_all(parameters: &StringMap) -> Reader<'_> {
    let mut reader = read_fixed(parameters);
    ControllerParameters::read(&mut reader);
    ApplicationSetParameters::read(&mut reader);
    for key in dex::PARAMETERS {
        reader.text(key);
    }
    reader
}

/// Every key that has a typed value, and whether it counts only at a start.
pub fn typed_keys() -> Vec<(&'static str, bool)> {
    let unset = StringMap::new();
    let fixed = read_fixed(&unset).asked;
    read_all(&unset).asked.into_iter().map(|key| (key, fixed.contains(&key))).collect()
}

/// Any of these stops the start.
pub fn refusals(parameters: &StringMap) -> Vec<Refusal> {
    read_all(parameters).refusals
}

/// The keys that count only at a start, with their values.
pub fn fixed_at_start(parameters: &StringMap) -> BTreeSet<(&'static str, String)> {
    let keys = read_fixed(parameters).keys.into_iter().chain(assignments(parameters).into_iter().map(|one| one.key));
    keys.map(|key| (key, value(parameters, key).to_owned())).collect()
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

fn effect(parameters: &StringMap, key: &str) -> Effect {
    let given = value(parameters, key);
    if given.is_empty() || variables().any(|(known, _)| known == key) || read_all(parameters).keys.contains(&key) {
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
    let refused = refusals(parameters).into_iter().map(|refusal| format!("{refusal}; Windlass does not start with it"));
    refused.chain(parameters.keys().filter_map(warning)).collect()
}

pub fn honoured(parameters: &StringMap) -> Vec<&str> {
    let reader = read_all(parameters);
    let mut keys: BTreeSet<_> = assignments(parameters).iter().map(|one| one.key).chain(reader.keys).collect();
    keys.retain(|key| reader.refusals.iter().all(|refusal| refusal.key != *key));
    keys.into_iter().collect()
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
            ("dexserver.log.level", "warn"),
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
        assert_eq!(inapplicable(&parameters), ["controller.status.processors", "redis.server"]);
        assert_eq!(
            honoured(&parameters),
            ["dexserver.log.level", "reposerver.max.combined.directory.manifests.size", "server.rootpath"]
        );
    }

    #[test]
    fn a_restriction_that_cannot_be_followed_is_refused() {
        for entries in [
            &[("applicationsetcontroller.dryrun", "yes")][..],
            &[("applicationsetcontroller.enable.progressive.syncs", "off")],
            &[("controller.self.heal.backoff.factor", "1.5")],
            &[("controller.sync.wave.delay.seconds", "-1")],
            &[("reposerver.enable.git.submodule", "no")],
            &[("reposerver.oci.manifest.max.extracted.size", "10 MB")],
            &[("server.content.security.policy", "frame-ancestors \u{2018}none\u{2019}")],
            &[("server.metrics.listen.address", "127.0.0.1:8083")],
            &[("server.sync.replace.allowed", "never")],
            &[("server.tls.minversion", "TLS1.3")],
            &[("server.tls.maxversion", "1.1"), ("server.tls.minversion", "1.0")],
            &[("server.tls.maxversion", "1.2"), ("server.tls.minversion", "1.3")],
            &[("server.tls.ciphers", "TLS_RSA_WITH_RC4_128_SHA")],
            &[("server.tls.ciphers", "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA"), ("server.tls.maxversion", "1.2")],
        ] {
            let (parameters, key) = (map(entries), entries[0].0);
            assert_eq!(refusals(&parameters).iter().map(|refusal| refusal.key).collect::<Vec<_>>(), [key]);
            assert!(warnings(&parameters)[0].contains("does not start") && !honoured(&parameters).contains(&key));
        }
        assert!(!ControllerParameters::of(&map(&[("server.sync.replace.allowed", "never")])).allows_replace);
    }

    #[test]
    fn tls_is_never_wider_than_what_is_configured() {
        let tls = |entries| ListenerParameters::of(&map(entries)).unwrap().server.tls;
        let only_tls13 = TlsParameters { tls12_ciphers: Vec::new(), serves_tls13: true };
        assert_eq!(tls(&[("server.tls.minversion", "1.0")]), TlsParameters::default());
        assert_eq!(tls(&[("server.tls.minversion", "1.3"), ("server.tls.ciphers", "unused")]), only_tls13);
        assert_eq!(tls(&[("server.tls.ciphers", "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA")]), only_tls13);
        let listed = "TLS_AES_128_GCM_SHA256: TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384";
        assert_eq!(
            ListenerParameters::of(&map(&[("server.tls.maxversion", "1.2"), ("server.tls.ciphers", listed)]))
                .unwrap()
                .server
                .tls,
            TlsParameters { tls12_ciphers: vec!["TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384"], serves_tls13: false }
        );
    }

    #[test]
    fn delays_and_sizes_are_read_in_their_units() {
        let seconds = jiff::SignedDuration::from_secs;
        let unset = ControllerParameters::of(&map(&[("controller.self.heal.timeout.seconds", "0")]));
        assert_eq!((unset.sync_wave_delay, unset.self_heal), (seconds(0), SelfHeal::default()));
        let parameters = map(&[
            ("controller.sync.wave.delay.seconds", "7"),
            ("controller.self.heal.timeout.seconds", "30"),
            ("controller.self.heal.backoff.timeout.seconds", "4"),
            ("controller.self.heal.backoff.factor", "2"),
            ("controller.self.heal.backoff.cap.seconds", "60"),
            ("reposerver.max.combined.directory.manifests.size", "10M"),
            ("reposerver.helm.manifest.max.extracted.size", "1Ki"),
            ("reposerver.oci.manifest.max.extracted.size", "1Ki"),
            ("reposerver.disable.oci.manifest.max.extracted.size", "true"),
        ]);
        let (controller, sources) = (ControllerParameters::of(&parameters), SourceParameters::of(&parameters).unwrap());
        let self_heal = SelfHeal {
            timeout: Some(seconds(30)),
            backoff_start: seconds(4),
            backoff_factor: 2,
            backoff_cap: seconds(60),
        };
        assert_eq!((controller.sync_wave_delay, controller.self_heal), (seconds(7), self_heal));
        assert_eq!(
            [sources.max_directory_bytes, sources.max_chart_bytes, sources.max_artifact_bytes],
            [Some(10_000_000), Some(1024), None]
        );
    }
}
