//! Destination clusters, as cluster Secrets describe them.

mod agent;
mod cloud;

use std::collections::BTreeMap;
use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use windlass_api::any_case::{self, DecodeError};
use windlass_api::names::{self, IN_CLUSTER_NAME, IN_CLUSTER_SERVER};
use windlass_api::{Destination, StringMap};

pub use self::agent::{AGENT_TOKEN_HASH, AgentIdentity, agent_name, agent_server, is_agent_name, token_hash};
pub use self::cloud::CloudLogin;
use crate::directives::split_list;
use crate::secret::SettingsSecret;

const PROXY_SCHEMES: [&str; 4] = ["http://", "https://", "socks5://", "socks5h://"];

#[derive(Clone, Debug, Default)]
pub struct ClusterSpec {
    pub name: String,
    pub server: String,
    /// The project that the cluster is scoped to, if any.
    pub project: String,
    /// The namespaces that may be watched and written. Empty means all.
    pub namespaces: Vec<String>,
    /// Whether cluster-scoped objects are managed although `namespaces` is set.
    pub cluster_resources: bool,
    pub labels: StringMap,
    pub annotations: StringMap,
    /// Where the Secret is. Both are empty for the cluster that Windlass runs in, unless it has one.
    pub secret_namespace: String,
    pub secret_name: String,
    /// Whether the Secret is in a tenant's namespace, and so serves only the Applications there.
    pub is_tenants: bool,
    pub access: Access,
    /// Changes whenever a connection must be made anew.
    pub fingerprint: [u8; 32],
}

#[derive(Clone, Debug, Default)]
pub enum Access {
    /// With Windlass's own credentials.
    #[default]
    Home,
    Remote(Box<ClusterConfig>),
    /// Through the tunnel of an agent in the cluster, which alone has the credentials.
    Agent(AgentIdentity),
    /// The Secret cannot be used, for this reason.
    Broken(String),
}

/// The key `config` of a cluster Secret.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterConfig {
    pub username: Option<String>,
    pub password: Option<SecretString>,
    pub bearer_token: Option<SecretString>,
    pub tls_client_config: Option<TlsConfig>,
    pub aws_auth_config: Option<AwsAuth>,
    pub exec_provider_config: Option<ExecProvider>,
    pub proxy_url: Option<SecretString>,
    /// In place of a command for GKE or AKS that the operator has not allowed.
    #[serde(skip)]
    pub confined_login: Option<CloudLogin>,
}

/// The certificates and the key are base64 of PEM.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TlsConfig {
    pub insecure: bool,
    pub server_name: Option<String>,
    pub ca_data: Option<String>,
    pub cert_data: Option<String>,
    pub key_data: Option<SecretString>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AwsAuth {
    pub cluster_name: String,
    #[serde(rename = "roleARN")]
    pub role_arn: String,
    pub profile: String,
    /// What an `execProviderConfig` adds to Windlass's own environment.
    #[serde(skip)]
    pub env: BTreeMap<String, SecretString>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExecProvider {
    pub command: String,
    pub args: Option<Vec<SecretString>>,
    pub env: Option<BTreeMap<String, SecretString>>,
    pub api_version: String,
    pub install_hint: String,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownDestination {
    #[error("spec.destination has both server and name; keep one")]
    Both,
    #[error("spec.destination has neither server nor name; set server to {IN_CLUSTER_SERVER} for this cluster")]
    Neither,
    #[error(
        "the cluster {0} is not registered; add a Secret for it with the label argocd.argoproj.io/secret-type: cluster"
    )]
    Unregistered(String),
    #[error("several clusters are named {0}; rename one, or give the destination by server")]
    Ambiguous(String),
}

impl ClusterSpec {
    pub fn in_cluster() -> Self {
        Self { name: IN_CLUSTER_NAME.into(), server: IN_CLUSTER_SERVER.into(), ..Self::default() }
    }

    /// `allowed_commands` are the programs that `execProviderConfig` may run.
    pub fn from_secret(secret: &SettingsSecret, control_namespace: &str, allowed_commands: &[String]) -> Self {
        let metadata = &secret.metadata;
        let mut labels = metadata.labels.clone();
        labels.remove(names::label::SECRET_TYPE);
        let mut fingerprint = Sha256::new();
        for part in ["name", "server", "config", "namespaces", "clusterResources"].map(|key| secret.plain(key)) {
            fingerprint.update(Sha256::digest(part));
        }
        fingerprint.update(format!(
            "{}/{}",
            metadata.namespace,
            metadata.annotation(names::annotation::REFRESH).unwrap_or_default()
        ));
        let is_tenants = metadata.namespace != control_namespace;
        let server = secret.plain("server").trim_end_matches('/');
        let broken =
            |cause| Access::Broken(format!("the cluster Secret {}/{} {cause}", metadata.namespace, metadata.name));
        let access = match agent_name(server) {
            Some(name) => agent::access(name, secret, is_tenants),
            None => access(server, secret.plain("config"), is_tenants, allowed_commands),
        };
        Self {
            name: secret.plain("name").into(),
            server: server.into(),
            // A tenant must not be able to add a cluster to a project.
            project: if is_tenants { String::new() } else { secret.plain("project").into() },
            namespaces: split_list(secret.plain("namespaces")).map(str::to_owned).collect(),
            cluster_resources: secret.plain("clusterResources") == "true",
            labels,
            annotations: metadata.annotations.clone(),
            secret_namespace: metadata.namespace.clone(),
            secret_name: metadata.name.clone(),
            is_tenants,
            access: access.unwrap_or_else(broken),
            fingerprint: fingerprint.finalize().into(),
        }
    }

    /// Whether objects of this namespace, or cluster-scoped ones for `""`, are managed.
    pub fn covers(&self, namespace: &str) -> bool {
        match namespace {
            _ if self.namespaces.is_empty() => true,
            "" => self.cluster_resources,
            _ => self.namespaces.iter().any(|covered| covered == namespace),
        }
    }
}

impl ClusterConfig {
    /// The parsers' own messages may quote a value, so an error gives only the place.
    fn parse(text: &str) -> Result<Self, String> {
        if text.is_empty() {
            return Ok(Self::default());
        }
        let json = serde_json::from_str(text).map_err(|error| {
            format!("has a config that is not valid at line {}, column {}", error.line(), error.column())
        })?;
        match any_case::from_json(&json) {
            Ok(decoded) => Ok(decoded.value),
            Err(DecodeError::Mismatch { path, .. }) if !path.is_empty() => {
                Err(format!("has a config whose {path} is of the wrong type"))
            }
            Err(_) => Err("has a config that is no JSON object".into()),
        }
    }
}

fn access(server: &str, config: &str, is_tenants: bool, allowed_commands: &[String]) -> Result<Access, String> {
    let mut config = ClusterConfig::parse(config)?;
    let has_credentials =
        [&config.bearer_token, &config.password].into_iter().flatten().any(|value| !value.expose_secret().is_empty())
            || config.tls_client_config.as_ref().is_some_and(|tls| tls.key_data.is_some());
    let runs_command = config.exec_provider_config.is_some() || config.aws_auth_config.is_some();
    if is_tenants && (runs_command || (server == IN_CLUSTER_SERVER && !has_credentials)) {
        return Err(
            "would use the controller's own identity; a tenant's Secret needs a token or a client certificate".into()
        );
    }
    if config.proxy_url.as_ref().is_some_and(|url| !is_proxy(url.expose_secret())) {
        return Err(format!("has a proxyUrl that does not begin with one of {}", PROXY_SCHEMES.join(", ")));
    }
    if let Some(exec) = config.exec_provider_config.as_ref().filter(|exec| !allowed_commands.contains(&exec.command))
        && let Some(login) = exec.as_cloud_login()
    {
        match login? {
            CloudLogin::Aws(aws) => drop(config.aws_auth_config.get_or_insert(cloud::confined(aws)?)),
            other => config.confined_login = Some(other),
        }
        config.exec_provider_config = None;
    }
    if let Some(exec) = &config.exec_provider_config {
        if !allowed_commands.contains(&exec.command) {
            return Err(format!("runs {:?}, which is not allowed; add it to WINDLASS_ALLOW_EXEC", exec.command));
        }
        let changes_program = |name: &&String| *name == "PATH" || name.starts_with("LD_");
        if let Some(name) = exec.env.iter().flat_map(BTreeMap::keys).find(changes_program) {
            return Err(format!("sets {name} for its command, which would change the program that runs"));
        }
    }
    let is_home = server == IN_CLUSTER_SERVER && !has_credentials && !runs_command;
    Ok(if is_home { Access::Home } else { Access::Remote(Box::new(config)) })
}

fn is_proxy(url: &str) -> bool {
    url.is_empty() || PROXY_SCHEMES.iter().any(|scheme| url.to_ascii_lowercase().starts_with(scheme))
}

/// The cluster that a destination means to an Application in `namespace`. The control plane's Secrets come first, so
/// that a tenant cannot put another cluster behind a name or address that a project permits.
pub fn resolve<'a>(
    clusters: &'a [Arc<ClusterSpec>],
    destination: &Destination,
    namespace: &str,
) -> Result<&'a Arc<ClusterSpec>, UnknownDestination> {
    let server = destination.server.trim_end_matches('/');
    let is_meant = |cluster: &ClusterSpec| {
        if server.is_empty() { cluster.name == destination.name } else { cluster.server == server }
    };
    let given = match (server, destination.name.as_str()) {
        ("", "") => return Err(UnknownDestination::Neither),
        (given, "") | ("", given) => given,
        _ => return Err(UnknownDestination::Both),
    };
    let shared: Vec<_> = clusters.iter().filter(|cluster| !cluster.is_tenants && is_meant(cluster)).collect();
    let own = || clusters.iter().filter(|cluster| cluster.secret_namespace == namespace && is_meant(cluster)).collect();
    match if shared.is_empty() { own() } else { shared }.as_slice() {
        [] => Err(UnknownDestination::Unregistered(given.into())),
        [first, rest @ ..] if rest.iter().all(|other| other.server == first.server) => Ok(first),
        _ => Err(UnknownDestination::Ambiguous(given.into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cluster(namespace: &str, name: &str, server: &str, config: &str) -> Arc<ClusterSpec> {
        let mut secret = SettingsSecret::default();
        secret.metadata.namespace = namespace.into();
        secret.data.extend(
            [("name", name), ("server", server), ("config", config)].map(|(key, value)| (key.into(), value.into())),
        );
        Arc::new(ClusterSpec::from_secret(&secret, "argocd", &["kubelogin".into()]))
    }

    #[test]
    fn a_tenants_cluster_serves_only_its_namespace_and_shadows_no_other() {
        let clusters = [
            cluster("team-a", "prod", "https://fake", ""),
            cluster("argocd", "prod", "https://prod/", ""),
            cluster("team-a", "own", "https://own", ""),
        ];
        let server = |name: &str, namespace| {
            resolve(&clusters, &Destination { name: name.into(), ..Destination::default() }, namespace)
                .map(|found| found.server.clone())
        };
        assert_eq!(server("prod", "team-a").as_deref(), Ok("https://prod"));
        assert_eq!(server("own", "team-a").as_deref(), Ok("https://own"));
        assert_eq!(server("own", "team-b"), Err(UnknownDestination::Unregistered("own".into())));
    }

    #[test]
    fn the_keys_of_config_are_read_in_any_letter_case() {
        let config = r#"{"awsauthconfig": {"ClusterName": "a", "roleArn": "b", "profile": null}, "TLSClientConfig": {"CAData": "c"}}"#;
        let Access::Remote(read) = cluster("argocd", "a", "https://a", config).access.clone() else { panic!() };
        let aws = read.aws_auth_config.unwrap();
        assert_eq!([aws.cluster_name, aws.role_arn, read.tls_client_config.unwrap().ca_data.unwrap()], ["a", "b", "c"]);
        // Were the token lost, the controller's own rights would be used.
        let limited = cluster("argocd", "a", IN_CLUSTER_SERVER, r#"{"bearertoken": "limited"}"#);
        assert!(matches!(limited.access, Access::Remote(_)));
        let command = cluster("argocd", "a", "https://a", r#"{"EXECPROVIDERCONFIG": {"Command": "sh"}}"#);
        assert!(matches!(command.access, Access::Broken(_)));
    }

    #[test]
    fn a_secret_cannot_borrow_the_controllers_identity_or_run_any_program() {
        let exec = |command: &str| format!(r#"{{"execProviderConfig": {{"command": "{command}"}}}}"#);
        let eks = |env: &str| {
            let command = r#""command": "argocd-k8s-auth", "args": ["aws", "--cluster-name", "a"]"#;
            format!(r#"{{"execProviderConfig": {{{command}, "env": {{{env}}}}}}}"#)
        };
        for (namespace, server, config, is_usable) in [
            ("argocd", IN_CLUSTER_SERVER, String::new(), true),
            ("team-a", IN_CLUSTER_SERVER, String::new(), false),
            ("argocd", "https://a", exec("kubelogin"), true),
            ("argocd", "https://a", exec("sh"), false),
            ("team-a", "https://a", exec("kubelogin"), false),
            ("argocd", "agent://east", String::new(), true),
            ("team-a", "agent://east", String::new(), false),
            ("argocd", "agent://East/x", String::new(), false),
            ("argocd", "agent://east", r#"{"bearerToken": "hush"}"#.into(), false),
            ("argocd", "https://a", r#"{"proxyUrl": "ftp://ann:hush@b"}"#.into(), false),
            ("argocd", "https://a", eks(r#""AWS_SECRET_ACCESS_KEY": "hush""#), true),
            ("argocd", "https://a", eks(r#""AWS_WEB_IDENTITY_TOKEN_FILE": "hush""#), false),
            ("team-a", "https://a", eks(""), false),
            ("argocd", "https://a", r#"{"bearerToken": ["hush"]}"#.into(), false),
        ] {
            let spec = cluster(namespace, "a", server, &config);
            assert_eq!(!matches!(spec.access, Access::Broken(_)), is_usable, "{namespace} {config}");
            assert!(!format!("{spec:?}").contains("hush"));
        }
    }
}
