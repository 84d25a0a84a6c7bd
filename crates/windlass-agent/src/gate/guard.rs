//! What the control plane may never do, whatever the policies say: take credentials, or change the agent.

use serde_json::Value;
use windlass_api::names::WINDLASS_GROUP;
use windlass_core::object::{items, text};

use super::Refusal;
use super::request::Target;

/// An object with this label is the agent's, wherever it is.
pub const OWN_LABEL: &str = "windlass.dev/agent";
pub const POLICY_CRD: &str = "changepolicies.windlass.dev";
/// Each of these Secrets is a login to the cluster.
const TOKEN_TYPES: [&str; 2] = ["kubernetes.io/service-account-token", "bootstrap.kubernetes.io/token"];
const ACCOUNT_PREFIX: &str = "system:serviceaccount:";

pub(super) struct Guard {
    /// The agent's, which also holds its policies.
    pub namespace: String,
}

impl Guard {
    /// Projects' `destinationServiceAccounts` need impersonation. Users and groups such as `system:masters` do not.
    pub fn check_user(&self, user: &str) -> Result<(), Refusal> {
        match user.strip_prefix(ACCOUNT_PREFIX).and_then(|account| account.split_once(':')) {
            Some((namespace, name)) if namespace != self.namespace && !name.contains(':') => Ok(()),
            _ => Err(Refusal::closed("the impersonation of anything but a service account of another namespace")),
        }
    }

    /// The API server itself then leaves the closed Secrets out of a list or a watch. The caller's own terms come
    /// last, where an open escape can swallow none of these.
    pub fn secret_selector(&self, given: Option<&str>) -> String {
        let closed = TOKEN_TYPES.map(|kind| format!("type!={kind}")).join(",");
        let given = given.filter(|given| !given.is_empty()).map(|given| format!(",{given}")).unwrap_or_default();
        format!("metadata.namespace!={},{closed}{given}", self.namespace)
    }

    pub fn check_secret(&self, target: &Target, secret: &Value) -> Result<(), Refusal> {
        if target.namespace == self.namespace || TOKEN_TYPES.contains(&text(&secret["type"])) {
            return Err(Refusal::Forbidden("this Secret is a credential, which never leaves the cluster".into()));
        }
        Ok(())
    }

    /// For the object as it is, and as it would become.
    pub fn check_write(&self, target: &Target, object: &Value) -> Result<(), Refusal> {
        let name = if target.name.is_empty() { text(&object["metadata"]["name"]) } else { &target.name };
        let namespaces = [&*target.namespace, text(&object["metadata"]["namespace"])];
        let is_own = match (target.group.as_str(), target.plural.as_str()) {
            _ if namespaces.contains(&&*self.namespace) || object["metadata"]["labels"].get(OWN_LABEL).is_some() => {
                true
            }
            ("", "secrets") => return self.check_secret(target, object),
            // The cluster signs some of these unasked.
            ("certificates.k8s.io", "certificatesigningrequests" | "podcertificaterequests") => {
                return Err(Refusal::closed("a request for a certificate"));
            }
            ("", "namespaces") => name == self.namespace,
            ("apiextensions.k8s.io", _) => name == POLICY_CRD,
            // Another server would then answer for the policies.
            ("apiregistration.k8s.io", _) => name.split_once('.').is_some_and(|(_, group)| group == WINDLASS_GROUP),
            ("rbac.authorization.k8s.io", _) => items(&object["subjects"]).iter().any(|subject| self.is_own(subject)),
            _ => false,
        };
        if is_own {
            return Err(Refusal::Forbidden(
                "the control plane may not change the agent, its rights or its policies".into(),
            ));
        }
        Ok(())
    }

    fn is_own(&self, subject: &Value) -> bool {
        let (namespace, name) = (&self.namespace, text(&subject["name"]));
        subject["namespace"] == **namespace
            || name.starts_with(&format!("{ACCOUNT_PREFIX}{namespace}:"))
            || name == format!("system:serviceaccounts:{namespace}")
    }
}
