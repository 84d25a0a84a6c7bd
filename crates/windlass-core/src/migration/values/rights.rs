//! The ServiceAccount and its rights.
//!
//! Windlass takes over the account of Argo CD's controller. Clouds grant their roles to an account by its name. And the
//! controller, which prunes its own bindings, then keeps its rights through Windlass's until it has pruned itself too.

use serde_json::{Value, json};

use super::{Translator, own_metadata};
use crate::migration::Component;
use crate::object::{ObjectKey, items, text};

const RBAC: &str = "rbac.authorization.k8s.io";

/// The annotations by which EKS, GKE and AKS give an account an identity.
const IDENTITIES: [&str; 3] =
    ["eks.amazonaws.com/role-arn", "iam.gke.io/gcp-service-account", "azure.workload.identity/client-id"];

fn account_of(workload: &Value) -> &str {
    workload["spec"]["template"]["spec"]["serviceAccountName"].as_str().unwrap_or("default")
}

fn allows_everything(rule: &Value) -> bool {
    ["apiGroups", "resources", "verbs"].iter().all(|list| items(&rule[list]).contains(&json!("*")))
        && rule["resourceNames"].is_null()
}

impl Translator<'_> {
    pub(super) fn rights(&mut self) {
        let from = self.from;
        let name = from.workload(Component::Controller).map(account_of);
        let Some((name, account)) =
            name.and_then(|name| Some((name, from.live.get(&from.key("ServiceAccount", name))?)))
        else {
            return self.out.notes.push(
                "the account of Argo CD's controller was not found, so Windlass gets one that may do anything".into(),
            );
        };
        let key = from.key("ServiceAccount", name);
        self.set(&["serviceAccount", "name"], name.into());
        // Uninstalling a Helm release would delete it from under Argo CD.
        if from.declared.contains_key(&key) {
            self.set(&["serviceAccount", "annotations"], own_metadata(account, "annotations"));
            self.placed.insert(key);
        } else {
            self.set(&["serviceAccount", "create"], false.into());
            self.out.notes.push(format!("Windlass runs as the {key}, with its cloud identity, so do not delete that"));
        }
        self.compare_identities(account);
        self.grants(name);
    }

    fn compare_identities(&mut self, account: &Value) {
        let from = self.from;
        for (_, key, workload) in from.workloads().filter(|(component, ..)| *component <= Component::RepoServer) {
            let Some(other) = from.live.get(&from.key("ServiceAccount", account_of(workload))) else { continue };
            for name in IDENTITIES {
                let [theirs, ours] = [other, account].map(|one| text(&one["metadata"]["annotations"][name]));
                if !theirs.is_empty() && theirs != ours {
                    self.out.missing.push(format!(
                        "the {key} has the cloud identity {theirs}, and Windlass has only the controller's; give that one its rights too"
                    ));
                }
            }
        }
    }

    /// Windlass may do what the controller may, and no more.
    fn grants(&mut self, account: &str) {
        let from = self.from;
        let is_account = |subject: &Value| {
            let namespace = subject["namespace"].as_str().unwrap_or(from.namespace);
            subject["kind"] == "ServiceAccount" && subject["name"] == account && namespace == from.namespace
        };
        let (mut rules, mut local) = (Vec::new(), Vec::new());
        for (key, binding) in from.live.iter().filter(|(_, binding)| items(&binding["subjects"]).iter().any(is_account))
        {
            let kind = text(&binding["roleRef"]["kind"]);
            let namespace = if kind == "Role" { key.namespace.as_str() } else { "" };
            let role = ObjectKey::new(RBAC, kind, namespace, text(&binding["roleRef"]["name"]));
            match from.live.get(&role).filter(|_| key.namespace.is_empty()) {
                Some(role) => rules.extend(items(&role["rules"]).iter().cloned()),
                None => local.extend([key.clone(), role]),
            }
        }
        if rules.iter().any(allows_everything) {
            return;
        }
        self.needed.extend(local);
        if rules.is_empty() {
            self.set(&["rbac", "clusterWide"], false.into());
            self.set(&["crds", "install"], false.into());
            self.out
                .notes
                .push("Argo CD has no cluster-wide rights, so have the CRDs applied for you: windlass crds".into());
        }
        self.set(&["rbac", "rules"], rules.into());
    }
}
