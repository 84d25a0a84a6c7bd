//! The flags that say where a command goes.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::FalseyValueParser;
use secrecy::ExposeSecret;
use windlass_cluster::{Api, KubeContext};
use windlass_core::health::ChecksDirectory;
use windlass_core::namespaces::Namespaces;
use windlass_inspect::Options;
use windlass_sandbox::Sandbox;

use super::in_process::InProcess;
use super::logins::{Login, Logins};
use super::remote::{self, Remote};
use super::{Client, ClientError};
use crate::terminal::prompt;

const CACHE_LIMIT_BYTES: u64 = 1 << 30;
const HEADING: &str = "Connection";
const DEFAULT_NAMESPACE: &str = "argocd";

#[derive(Args)]
pub struct Connect {
    /// The server to call, with the token in $WINDLASS_TOKEN or from `windlass login` [default: the last login]
    #[arg(long, global = true, env = "WINDLASS_SERVER", value_name = "ADDRESS", help_heading = HEADING)]
    server: Option<String>,
    #[command(flatten)]
    trust: Trust,
    /// Call no server, and work straight through the kubeconfig, as when there is no login
    #[arg(long, global = true, help_heading = HEADING)]
    core: bool,
    #[command(flatten)]
    pub kube: Kube,
}

/// How to trust a server.
#[derive(Args)]
pub struct Trust {
    /// Trust only the certificates in this PEM file
    #[arg(long, global = true, env = "WINDLASS_CA_FILE", value_name = "FILE", help_heading = HEADING)]
    ca_file: Option<PathBuf>,
    /// Do not check the server's certificate
    #[arg(long, global = true, env = "WINDLASS_INSECURE", value_parser = FalseyValueParser::new(), help_heading = HEADING)]
    insecure: bool,
    /// Use no TLS
    #[arg(long, global = true, help_heading = HEADING)]
    pub plaintext: bool,
}

/// The cluster that holds the Applications.
#[derive(Args)]
pub struct Kube {
    /// Work straight through this kubeconfig [default: $KUBECONFIG, the Pod's account or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE", help_heading = HEADING)]
    pub kubeconfig: Option<PathBuf>,
    /// Work straight through this context of the kubeconfig
    #[arg(long, global = true, value_name = "CONTEXT", help_heading = HEADING)]
    kube_context: Option<String>,
    /// With a kubeconfig: the namespace that Windlass runs in
    #[arg(long, short, global = true, env = "WINDLASS_NAMESPACE", default_value = DEFAULT_NAMESPACE, help_heading = HEADING)]
    pub namespace: String,
    /// With a kubeconfig: the further namespaces that hold Applications
    #[arg(long, global = true, env = "WINDLASS_APPLICATION_NAMESPACES", value_name = "GLOBS", value_delimiter = ',', help_heading = HEADING)]
    application_namespaces: Vec<String>,
    /// With a kubeconfig: the namespaces whose own cluster Secrets serve the Applications in them
    #[arg(long, global = true, env = "WINDLASS_CLUSTER_SECRET_NAMESPACES", value_name = "GLOBS", value_delimiter = ',', help_heading = HEADING)]
    cluster_secret_namespaces: Vec<String>,
}

/// An empty entry, as a variable that is set to nothing gives, allows nothing.
pub fn entries(list: &[String]) -> Vec<String> {
    list.iter().map(|entry| entry.trim().to_owned()).filter(|entry| !entry.is_empty()).collect()
}

impl Connect {
    pub async fn client(&self, sandbox: Sandbox) -> Result<Client, ClientError> {
        match self.remote()? {
            Some(remote) => Ok(Client::Remote(remote)),
            None => InProcess::open(&self.kube, sandbox).await.map(Client::InProcess),
        }
    }

    /// The server that was named or last logged in to, unless a flag asks for the kubeconfig.
    pub fn remote(&self) -> Result<Option<Remote>, ClientError> {
        if self.core || self.kube.kubeconfig.is_some() || self.kube.kube_context.is_some() {
            return Ok(None);
        }
        let token = std::env::var("WINDLASS_TOKEN").ok().filter(|token| !token.trim().is_empty());
        let mut logins = Logins::load()?;
        let address = match (self.server.as_deref().filter(|server| !server.is_empty()), logins.current) {
            (Some(server), _) => remote::address(server, self.trust.plaintext)?,
            (None, Some(current)) => current,
            (None, None) if token.is_some() => return Err(ClientError::NoServer),
            (None, None) => return Ok(None),
        };
        // Whoever passes this as they would to kubectl must not end up acting on an Application of the same name in another namespace.
        if self.kube.namespace != std::env::var("WINDLASS_NAMESPACE").as_deref().unwrap_or(DEFAULT_NAMESPACE) {
            return Err(ClientError::NamespaceWithServer(address));
        }
        let mut login = logins.servers.remove(&address).unwrap_or_default();
        if let Some(token) = token {
            (login.token, login.renewal) = (token.into(), None);
        } else if login.token.expose_secret().is_empty() {
            return Err(ClientError::NotLoggedIn(address));
        }
        self.trust.apply(&mut login)?;
        Remote::new(address, login).map(Some)
    }
}

impl Trust {
    /// What the flags say replaces what the login remembers.
    pub fn apply(&self, login: &mut Login) -> Result<(), ClientError> {
        if let Some(file) = &self.ca_file {
            login.authorities = prompt::read_secret(file)?.expose_secret().to_owned();
            login.insecure = false;
        }
        login.insecure |= self.insecure;
        Ok(())
    }
}

impl Kube {
    pub async fn api(&self) -> Result<Api, ClientError> {
        let api = match &self.kube_context {
            Some(context) => KubeContext::load(self.kubeconfig.as_deref(), context).await.map(|context| context.api),
            None => Api::home(self.kubeconfig.as_deref()).await,
        };
        api.map_err(ClientError::NoCluster)
    }

    pub fn application_namespaces(&self) -> Vec<String> {
        entries(&self.application_namespaces)
    }

    /// For a command that reads the installation as its controller does.
    pub fn options(&self, data_dir: &Path, allowances: Allowances) -> Options {
        let Allowances { commands: allowed_commands, local_roots, checks_directory } = allowances;
        let namespaces = Namespaces {
            control_plane: self.namespace.clone(),
            applications: self.application_namespaces(),
            cluster_secrets: entries(&self.cluster_secret_namespaces),
        };
        Options {
            store: windlass_store::Options { namespaces, allowed_commands, checks_directory, serves_api: false },
            allowed_local_roots: local_roots.into_iter().map(PathBuf::from).collect(),
            data_dir: data_dir.into(),
            cache_limit_bytes: CACHE_LIMIT_BYTES,
            plugin_sockets: windlass_plugin::socket_directory(),
        }
    }
}

/// What a command may use of this machine.
#[derive(Default)]
pub struct Allowances {
    pub commands: Vec<String>,
    pub local_roots: Vec<String>,
    pub checks_directory: ChecksDirectory,
}
