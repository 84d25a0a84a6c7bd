//! The checks at start, and the objects that a new installation needs.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use jiff::Timestamp;
use secrecy::SecretString;
use serde_json::{Value, json};
use windlass_api::{Time, names};
use windlass_cluster::{Api, ApiError, Resource};
use windlass_core::namespaces::Namespaces;
use windlass_core::object::text;
use windlass_core::settings::missing::MissingObject;

use crate::seen;

const PROBE_TIMEOUT: Duration = Duration::from_secs(15);
const SERVER_SECRET: &str = seen::SERVER_SECRET.name;
const SERVER_KEY: &str = "server.secretkey";
const INITIAL_PASSWORD_SECRET: &str = "argocd-initial-admin-secret";
const BCRYPT_COST: u32 = 10;

/// Each is one line that says what to do.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(
        "cannot reach the cluster at {server}: {cause}; start it, or set KUBECONFIG to the kubeconfig of one that runs"
    )]
    NoCluster { server: String, cause: ApiError },
    #[error("the cluster has no CRD for {0}; install the CRDs with: windlass crds | kubectl apply --server-side -f -")]
    NoCrd(&'static str),
    #[error("the namespace {0} does not exist; create it with: kubectl create namespace {0}")]
    NoNamespace(String),
    #[error("cannot {action}: {cause}; check the rights of the account that Windlass runs as")]
    Request { action: String, cause: ApiError },
    #[error(transparent)]
    MissingSettings(#[from] MissingObject),
    #[error("cannot make the server's key and the admin password: {0}")]
    Keys(String),
}

/// Returns the server's key.
pub async fn run(api: &Api, namespaces: &Namespaces) -> Result<SecretString, StartError> {
    let namespace = &namespaces.control_plane;
    let projects = Resource::argo("appprojects", namespace);
    check(api, namespaces).await?;
    let found = seen::look_up(api, namespace).await?;
    // These count from the very start. Without the others the process waits, or lets only the local admin in.
    let needed = [seen::PARAMETERS, seen::SERVER_SECRET, seen::REVOKED_TOKENS];
    if let Some(lost) = found.lost.iter().find(|lost| needed.contains(lost)) {
        return Err(lost.missing().into());
    }
    if get(api, &projects, names::DEFAULT_PROJECT).await?.is_none() {
        create(api, &projects, &windlass_core::project::default_project(namespace)).await?;
    }
    let key = server_key(api, namespace, found.lost.contains(&seen::CONFIG)).await?;
    seen::record(api.clone(), namespace.clone(), seen::look_up(api, namespace).await?.unrecorded).await;
    Ok(key)
}

/// Creates nothing. Where the server has no key yet, one for this process alone stands in.
pub async fn read_only(api: &Api, namespaces: &Namespaces) -> Result<SecretString, StartError> {
    check(api, namespaces).await?;
    // A command goes by Kubernetes' RBAC, and by no token.
    let unused = [seen::RBAC, seen::SERVER_SECRET, seen::REVOKED_TOKENS];
    if let Some(lost) =
        seen::look_up(api, &namespaces.control_plane).await?.lost.iter().find(|lost| !unused.contains(lost))
    {
        return Err(lost.missing().into());
    }
    // The controller waits until it may list the policies, but a command must not hang.
    match api.probe(&crate::policies::resource(namespaces), PROBE_TIMEOUT).await {
        Err(cause) if !cause.is_not_found() => {
            return Err(StartError::Request { action: "list changepolicies".into(), cause });
        }
        _ => {}
    }
    let secret =
        get(api, &Resource::core("secrets", &namespaces.control_plane), SERVER_SECRET).await?.unwrap_or_default();
    match text(&secret["data"][SERVER_KEY]) {
        "" => Ok(STANDARD.encode(random::<32>()?).into()),
        key => Ok(key.into()),
    }
}

async fn check(api: &Api, namespaces: &Namespaces) -> Result<(), StartError> {
    let namespace = &namespaces.control_plane;
    let collections = [
        (Resource::argo("applications", namespaces.application_scope()), "Application"),
        (Resource::argo("appprojects", namespace), "AppProject"),
        (Resource::core("configmaps", namespace), "ConfigMap"),
        (Resource::core("secrets", namespaces.cluster_secret_scope()), "Secret"),
    ];
    for (resource, kind) in collections {
        api.probe(&resource, PROBE_TIMEOUT).await.map_err(|cause| match cause.code() {
            None => StartError::NoCluster { server: api.server(), cause },
            Some(404) => StartError::NoCrd(kind),
            Some(_) => StartError::Request { action: format!("list {}", resource.plural), cause },
        })?;
    }
    Ok(())
}

async fn server_key(api: &Api, namespace: &str, is_config_lost: bool) -> Result<SecretString, StartError> {
    let secrets = Resource::core("secrets", namespace);
    let config = get(api, &Resource::core("configmaps", namespace), seen::CONFIG.name).await?.unwrap_or_default();
    let has_admin = !is_config_lost && config["data"]["admin.enabled"] != "false";
    loop {
        let Some(secret) = get(api, &secrets, SERVER_SECRET).await? else {
            create(api, &secrets, &new_secret(SERVER_SECRET, json!({}))).await?;
            continue;
        };
        let mut missing = serde_json::Map::new();
        let is_missing = |key: &str| text(&secret["data"][key]).is_empty();
        if is_missing(SERVER_KEY) {
            missing.insert(SERVER_KEY.into(), STANDARD.encode(random::<32>()?).into());
        }
        if is_missing("admin.password") && has_admin {
            missing.insert("admin.password".into(), initial_password_hash(api, &secrets).await?.into());
            missing.insert("admin.passwordMtime".into(), Time::from(Timestamp::now()).to_string().into());
        }
        if missing.is_empty() {
            return Ok(text(&secret["data"][SERVER_KEY]).into());
        }
        // If another process got there first, its values stand.
        let patch =
            json!({"metadata": {"resourceVersion": secret["metadata"]["resourceVersion"]}, "stringData": missing});
        match api.merge_patch(&secrets, SERVER_SECRET, &patch).await {
            Err(cause) if !cause.is_conflict() => {
                return Err(StartError::Request { action: format!("update the Secret {SERVER_SECRET}"), cause });
            }
            _ => {}
        }
    }
}

/// The password is stored before its hash, so that a crash between the two leaves no hash without a password.
async fn initial_password_hash(api: &Api, secrets: &Resource) -> Result<String, StartError> {
    let password = URL_SAFE_NO_PAD.encode(random::<12>()?);
    create(api, secrets, &new_secret(INITIAL_PASSWORD_SECRET, json!({"password": password}))).await?;
    let stored = get(api, secrets, INITIAL_PASSWORD_SECRET).await?.unwrap_or_default();
    let password = STANDARD.decode(text(&stored["data"]["password"])).ok().filter(|password| !password.is_empty());
    let password = password
        .ok_or_else(|| StartError::Keys(format!("the Secret {INITIAL_PASSWORD_SECRET} has no password; delete it")))?;
    let hash = bcrypt::hash_with_result(password, BCRYPT_COST).map_err(|error| StartError::Keys(error.to_string()))?;
    Ok(hash.format_for_version(bcrypt::Version::TwoA))
}

fn random<const BYTES: usize>() -> Result<[u8; BYTES], StartError> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|error| StartError::Keys(error.to_string()))?;
    Ok(bytes)
}

fn new_secret(name: &str, values: Value) -> Value {
    let metadata = json!({"name": name, "labels": {names::label::PART_OF: "argocd"}});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": values})
}

async fn get(api: &Api, resource: &Resource, name: &str) -> Result<Option<Value>, StartError> {
    api.get(resource, name)
        .await
        .map_err(|cause| StartError::Request { action: format!("read {}/{name}", resource.plural), cause })
}

/// An object that exists already is left as it is.
async fn create(api: &Api, resource: &Resource, object: &Value) -> Result<(), StartError> {
    match api.create(resource, object).await {
        Err(cause) if cause.is_not_found() => Err(StartError::NoNamespace(resource.namespace.clone())),
        Err(cause) if !cause.is_conflict() => Err(StartError::Request {
            action: format!("create {}/{}", resource.plural, text(&object["metadata"]["name"])),
            cause,
        }),
        _ => Ok(()),
    }
}
