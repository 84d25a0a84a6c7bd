//! The ServiceAccount and its rights.
//!
//! Windlass takes over the account of Argo CD's controller. Clouds grant their roles to an account by its name. And the
//! controller, which prunes its own bindings, then keeps its rights through Windlass's until it has pruned itself too.

use serde_json::{Value, json};

use super::{Translator, own_metadata};
use crate::migration::Component;
use crate::object::{ObjectKey, items, text};
use crate::settings::flag;

const RBAC: &str = "rbac.authorization.k8s.io";

/// The annotations by which EKS, GKE and AKS give an account an identity.
const IDENTITIES: [&str; 3] =
    ["eks.amazonaws.com/role-arn", "iam.gke.io/gcp-service-account", "azure.workload.identity/client-id"];

pub(super) fn account_of(workload: &Value) -> &str {
    workload["spec"]["template"]["spec"]["serviceAccountName"].as_str().unwrap_or("default")
}

fn allows_everything(rule: &Value) -> bool {
    ["apiGroups", "resources", "verbs"].iter().all(|list| items(&rule[list]).contains(&json!("*")))
        && rule["resourceNames"].is_null()
}

fn allows_exec(rule: &Value) -> bool {
    let has = |list: &str, wanted: &str| items(&rule[list]).iter().any(|one| one == wanted || one == "*");
    has("apiGroups", "") && has("resources", "pods/exec") && has("verbs", "create") && rule["resourceNames"].is_null()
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

    /// An account's cluster-wide rules, and the bindings and roles that give it its others.
    fn rules_of(&self, account: &str) -> (Vec<Value>, Vec<ObjectKey>) {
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
        (rules, local)
    }

    /// The terminal is the server's, so Windlass gets its right only where the server has that.
    fn terminal(&mut self) {
        let from = self.from;
        if from.config_map("argocd-cm").get("exec.enabled").and_then(|text| flag(text)) != Some(true) {
            return;
        }
        let rules = from.workload(Component::Server).map(|server| self.rules_of(account_of(server)).0);
        let may_exec = rules.iter().flatten().any(allows_exec);
        self.set(&["rbac", "exec"], may_exec.into());
        self.out.notes.extend((!may_exec).then(|| {
            "Argo CD's server has no cluster-wide right to pods/exec, so Windlass gets none; for the terminal, bind that to its account".into()
        }));
    }

    /// Windlass may do what the controller may, and no more but for the terminal.
    fn grants(&mut self, account: &str) {
        let (rules, local) = self.rules_of(account);
        if rules.iter().any(allows_everything) {
            return;
        }
        self.needed.extend(local);
        self.terminal();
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
