//! The service account through which Windlass manages a cluster. It has the names that Argo CD gives its own, so that
//! either finds what the other made.

use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use windlass_cluster::{Api, ApiError, Resource};
use windlass_core::object::{ObjectKey, annotation, items};
use windlass_core::secret::SettingsSecret;

use crate::terminal::Line;

const ACCOUNT: &str = "argocd-manager";
const ROLE: &str = "argocd-manager-role";
const BINDING: &str = "argocd-manager-role-binding";
const RBAC: &str = "rbac.authorization.k8s.io";
const TOKEN_OWNER: &str = "kubernetes.io/service-account.name";
const TOKEN_PAUSE: Duration = Duration::from_millis(200);
const TOKEN_TRIES: usize = 150;

pub struct Account<'a> {
    pub existing: Option<&'a str>,
    pub namespace: &'a str,
    /// Empty means the whole cluster.
    pub managed_namespaces: &'a [String],
}

#[derive(Debug, thiserror::Error)]
pub enum AccountError {
    #[error("cannot set up {0} in the cluster to add: {1}")]
    Write(Box<ObjectKey>, ApiError),
    #[error(transparent)]
    Read(#[from] ApiError),
    #[error("the cluster has no service account {0}; create it, or leave out --service-account")]
    NoAccount(String),
    #[error("the Secret {0} holds no token of the account; check that the cluster's token controller runs")]
    NoToken(String),
}

impl Account<'_> {
    fn name(&self) -> &str {
        self.existing.unwrap_or(ACCOUNT)
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.namespace, self.name())
    }

    pub fn describe(&self) -> String {
        match self.managed_namespaces {
            _ if self.existing.is_some() => format!("a lasting token for the account {}", self.path()),
            [] => format!("the account {} with EVERY right in the cluster", self.path()),
            namespaces => format!("the account {} with every right in {}", self.path(), namespaces.join(", ")),
        }
    }

    /// Creates what is missing, and returns the account's token.
    pub async fn install(&self, api: &Api) -> Result<SecretString, AccountError> {
        let accounts = Resource::core("serviceaccounts", self.namespace);
        if self.existing.is_none() {
            ensure(api, &accounts, "ServiceAccount", ACCOUNT, json!({})).await?;
            if self.managed_namespaces.is_empty() {
                self.grant(api, "").await?;
            }
            for namespace in self.managed_namespaces.iter().filter(|namespace| !namespace.is_empty()) {
                self.grant(api, namespace).await?;
            }
        } else if api.get(&accounts, self.name()).await?.is_none() {
            return Err(AccountError::NoAccount(self.path()));
        }
        let (secrets, name) = (Resource::core("secrets", self.namespace), format!("{}-long-lived-token", self.name()));
        let request = json!({"metadata": {"annotations": {TOKEN_OWNER: self.name()}}, "type": "kubernetes.io/service-account-token"});
        ensure(api, &secrets, "Secret", &name, request).await?;
        for _ in 0..TOKEN_TRIES {
            let secret =
                api.get(&secrets, &name).await?.filter(|found| annotation(found, TOKEN_OWNER) == Some(self.name()));
            let token = secret.and_then(|secret| SettingsSecret::from_object(&secret).data.remove("token"));
            if let Some(token) = token.filter(|token| !token.expose_secret().is_empty()) {
                return Ok(token);
            }
            tokio::time::sleep(TOKEN_PAUSE).await;
        }
        Err(AccountError::NoToken(format!("{}/{name}", self.namespace)))
    }

    /// Gives the account every right in a namespace, or in the cluster for `""`.
    async fn grant(&self, api: &Api, namespace: &str) -> Result<(), AccountError> {
        let mut rules = vec![json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]})];
        rules.extend(namespace.is_empty().then(|| json!({"nonResourceURLs": ["*"], "verbs": ["*"]})));
        let role = if namespace.is_empty() { "ClusterRole" } else { "Role" };
        let binding = format!("{role}Binding");
        let resource = |kind: &str| Resource::new(RBAC, "v1", &format!("{}s", kind.to_lowercase()), namespace);
        // An administrator may have narrowed the role, so one that exists is left as it is.
        ensure(api, &resource(role), role, ROLE, json!({"rules": rules})).await?;
        let subject = json!({"kind": "ServiceAccount", "name": ACCOUNT, "namespace": self.namespace});
        let fields = json!({"roleRef": {"apiGroup": RBAC, "kind": role, "name": ROLE}, "subjects": [subject]});
        let stored = ensure(api, &resource(&binding), &binding, BINDING, fields).await?;
        if !items(&stored["subjects"]).contains(&subject) {
            let subjects = [items(&stored["subjects"]), &[subject]].concat();
            api.merge_patch(&resource(&binding), BINDING, &json!({"subjects": subjects})).await?;
        }
        Ok(())
    }
}

async fn ensure(
    api: &Api,
    resource: &Resource,
    kind: &str,
    name: &str,
    mut object: Value,
) -> Result<Value, AccountError> {
    let key = ObjectKey::new("", kind, &resource.namespace, name);
    let failed = |error| AccountError::Write(Box::new(key.clone()), error);
    if let Some(existing) = api.get(resource, name).await.map_err(failed)? {
        Line::from(format!("Kept {key}, which exists.")).tell();
        return Ok(existing);
    }
    object["apiVersion"] = json!(windlass_core::object::join_api_version(&resource.group, &resource.version));
    (object["kind"], object["metadata"]["name"]) = (json!(kind), json!(name));
    let created = api.create(resource, &object).await.map_err(failed)?;
    Line::from(format!("Created {key}.")).tell();
    Ok(created)
}
