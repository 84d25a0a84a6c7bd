//! Keeps the certificates of the roles and of the admission webhook in Secrets. A chart that made them would render
//! differently each time.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use serde_json::{Value, json};
use windlass_api::names::label;
use windlass_cluster::{Api, ApiError, Resource};
use windlass_core::object::{items, text};
use windlass_mtls::{AUTHORITIES, Authority, CERTIFICATE, IssueError, KEY, NAME, REPO_NAME, has_name};

use super::Run;
use super::roles::Role;

const ADMISSION_SECRET: &str = "windlass-admission-tls";

/// The callers' Secret also holds the repo role's pair, so that one write decides both, however many processes start at once.
const REPO_CERTIFICATE: &str = "repo.crt";
const REPO_KEY: &str = "repo.key";

/// How soon a deleted Secret is made anew.
const INTERVAL: Duration = Duration::from_secs(30);

/// A Secret's data, in base64.
type Data = BTreeMap<&'static str, String>;

#[derive(Args, Clone)]
pub(super) struct CertificateFlags {
    /// Make the certificates of the roles, keep them in this Secret, and copy this process's to --internal-tls-dir
    #[arg(long, env = "WINDLASS_INTERNAL_TLS_SECRET", value_name = "NAME", requires_all = ["internal_tls_dir", "repo_tls_secret"])]
    internal_tls_secret: Option<String>,
    /// The Secret into which the repo role's certificate is put, for its Pods to mount
    #[arg(long, env = "WINDLASS_REPO_TLS_SECRET", value_name = "NAME", requires = "internal_tls_secret")]
    repo_tls_secret: Option<String>,
    /// Make the admission webhook's certificate, and put its authority into this ValidatingWebhookConfiguration
    #[arg(long, env = "WINDLASS_ADMISSION_CONFIGURATION", value_name = "NAME")]
    admission_configuration: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum CertificateError {
    #[error(
        "cannot keep a certificate in the {kind} {name}: {cause}; check the rights of the account that Windlass runs as"
    )]
    Request { kind: &'static str, name: String, cause: ApiError },
    #[error("cannot make a certificate: {0}")]
    Issue(#[from] IssueError),
    #[error("cannot write {}: {cause}; WINDLASS_INTERNAL_TLS_DIR must be a directory that this user can write", .file.display())]
    File { file: PathBuf, cause: std::io::Error },
}

struct Keeper {
    api: Api,
    namespace: String,
    flags: CertificateFlags,
    directory: Option<PathBuf>,
}

/// Returns once the certificates exist.
pub async fn start(api: &Api, run: &Run) -> Result<(), CertificateError> {
    let mut flags = run.certificates.clone();
    flags.admission_configuration.take_if(|_| !run.plays(Role::Server));
    if flags.internal_tls_secret.is_none() && flags.admission_configuration.is_none() {
        return Ok(());
    }
    let keeper = Keeper {
        api: api.clone(),
        namespace: run.namespace.clone(),
        flags,
        directory: run.tls.internal_tls_dir.clone(),
    };
    keeper.keep().await?;
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(INTERVAL).await;
            if let Err(error) = keeper.keep().await {
                tracing::warn!(%error, "the certificates in use stay as they are");
            }
        }
    });
    Ok(())
}

fn encoded<const N: usize>(entries: [(&'static str, String); N]) -> Data {
    entries.into_iter().map(|(key, pem)| (key, BASE64_STANDARD.encode(pem))).collect()
}

fn for_roles() -> Result<Data, IssueError> {
    let authority = Authority::new()?;
    let (caller, repo) = (authority.issue(&[NAME])?, authority.issue(&[NAME, REPO_NAME])?);
    Ok(encoded([
        (AUTHORITIES, authority.certificate()),
        (CERTIFICATE, caller.certificate),
        (KEY, caller.key),
        (REPO_CERTIFICATE, repo.certificate),
        (REPO_KEY, repo.key),
    ]))
}

fn for_host(host: &str) -> Result<Data, IssueError> {
    let authority = Authority::new()?;
    let issued = authority.issue(&[host])?;
    Ok(encoded([(AUTHORITIES, authority.certificate()), (CERTIFICATE, issued.certificate), (KEY, issued.key)]))
}

impl Keeper {
    async fn keep(&self) -> Result<(), CertificateError> {
        let CertificateFlags { internal_tls_secret, repo_tls_secret, admission_configuration } = &self.flags;
        if let (Some(name), Some(repo_name), Some(directory)) = (internal_tls_secret, repo_tls_secret, &self.directory)
        {
            let stored = self.store(name, for_roles()?, |_, stored, _| stored.is_string()).await?;
            let of_repo = [(AUTHORITIES, AUTHORITIES), (CERTIFICATE, REPO_CERTIFICATE), (KEY, REPO_KEY)];
            let of_repo = of_repo.map(|(key, from)| (key, text(&stored[from]).to_owned()));
            self.store(repo_name, of_repo.into(), |_, stored, wanted| stored == wanted).await?;
            for key in [AUTHORITIES, CERTIFICATE, KEY] {
                let (file, pem) = (directory.join(key), BASE64_STANDARD.decode(text(&stored[key])).unwrap_or_default());
                replace(directory, &file, &pem).map_err(|cause| CertificateError::File { file, cause })?;
            }
        }
        match admission_configuration {
            Some(name) => self.keep_for_webhook(name).await,
            None => Ok(()),
        }
    }

    /// A configuration that does not exist yet gets its authority in a later round.
    async fn keep_for_webhook(&self, name: &str) -> Result<(), CertificateError> {
        let failed =
            |cause| CertificateError::Request { kind: "ValidatingWebhookConfiguration", name: name.into(), cause };
        let configurations = Resource::new("admissionregistration.k8s.io", "v1", "validatingwebhookconfigurations", "");
        let configuration = self.api.get(&configurations, name).await.map_err(failed)?.unwrap_or_default();
        let Some(client) = items(&configuration["webhooks"]).first().map(|webhook| &webhook["clientConfig"]) else {
            return Ok(());
        };
        let host = format!("{}.{}.svc", text(&client["service"]["name"]), text(&client["service"]["namespace"]));
        // After the Service is renamed, the API server would refuse the old certificate and pass over the webhook.
        let is_for_host = |stored: &str| {
            let chain = windlass_http::tls::certificates(&BASE64_STANDARD.decode(stored).unwrap_or_default());
            chain.is_ok_and(|chain| chain.first().is_some_and(|own| has_name(own, &host)))
        };
        let will_do = |key: &str, stored: &Value, _: &str| {
            stored
                .as_str()
                .is_some_and(|stored| key != CERTIFICATE || !client["service"].is_object() || is_for_host(stored))
        };
        let stored = self.store(ADMISSION_SECRET, for_host(&host)?, will_do).await?;
        if client["caBundle"] != stored[AUTHORITIES] {
            let patch =
                json!([{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": stored[AUTHORITIES]}]);
            self.api.json_patch::<Value>(&configurations, name, &patch).await.map_err(failed)?;
        }
        Ok(())
    }

    /// Writes `data`, unless each stored value will do in place of its own. Returns the data that is stored then.
    async fn store(
        &self,
        name: &str,
        data: Data,
        will_do: impl Fn(&str, &Value, &str) -> bool,
    ) -> Result<Value, CertificateError> {
        let failed = |cause| CertificateError::Request { kind: "Secret", name: name.into(), cause };
        let secrets = Resource::core("secrets", &self.namespace);
        loop {
            let written = match self.api.get(&secrets, name).await.map_err(failed)? {
                Some(secret) if data.iter().all(|(key, value)| will_do(key, &secret["data"][key], value)) => Ok(secret),
                Some(secret) => {
                    let patch =
                        json!({"metadata": {"resourceVersion": secret["metadata"]["resourceVersion"]}, "data": data});
                    self.api.merge_patch(&secrets, name, &patch).await
                }
                None => {
                    let metadata = json!({"name": name, "labels": {label::PART_OF: "argocd"}});
                    let secret = json!({"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/tls", "metadata": metadata, "data": data});
                    self.api.create(&secrets, &secret).await
                }
            };
            match written {
                // Another process was first, and its certificates stand.
                Err(error) if error.is_conflict() => {}
                written => return written.map(|mut secret| secret["data"].take()).map_err(failed),
            }
        }
    }
}

/// In one step, since a handshake may read the file at any moment. Only this user can read it.
fn replace(directory: &Path, file: &Path, content: &[u8]) -> std::io::Result<()> {
    let mut new = tempfile::NamedTempFile::new_in(directory)?;
    new.write_all(content)?;
    Ok(new.persist(file).map(drop)?)
}
