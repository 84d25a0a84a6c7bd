//! Who may have a shell in which Pod, for how long, and the record of it.

use std::collections::HashMap;
use std::time::Duration;

use windlass_cluster::Shell;
use windlass_core::cluster::Access;
use windlass_core::object::{ApplicationKey, ObjectKey};
use windlass_inspect::Inspector;

use super::direct::Subject;
use super::{Named, audit, may, rbac_name};
use crate::{Caller, Error};

const DEFAULT_SHELLS: &str = "bash,sh,powershell,cmd";
/// Nothing announces a change to a project's roles.
const RECHECK: Duration = Duration::from_secs(1);

pub struct Terminal {
    caller: Caller,
    inspector: Inspector,
    pod: Subject,
    container: String,
}

fn check(caller: &Caller, inspector: &Inspector) -> Result<(), Error> {
    if !caller.server.config().has_terminal {
        return Err(Error::not_found("the terminal is off; set exec.enabled in argocd-cm"));
    }
    let opened_for = inspector.application();
    let (namespace, name) = (opened_for.metadata.namespace.clone(), opened_for.metadata.name.clone());
    let current = caller.store().applications.get(&ApplicationKey { namespace, name });
    let application = current.as_ref().unwrap_or(opened_for);
    may(caller, "get", application).then_some(()).ok_or_else(Error::denied)?;
    caller.require("exec", "create", &rbac_name(caller, application))
}

impl Terminal {
    pub async fn admit(caller: Caller, query: &HashMap<String, String>) -> Result<Self, Error> {
        let given = |name: &str| query.get(name).cloned().unwrap_or_default();
        let named =
            Named { name: given("appName"), app_namespace: given("appNamespace"), project: given("projectName") };
        let key = ObjectKey::new("", "Pod", &given("namespace"), &given("pod"));
        let found = Self::find(&caller, &named, &key).await;
        let (inspector, uid) = found.inspect_err(|error| {
            let (user, outcome) = (caller.name(), format!("{:?}", error.code));
            tracing::info!(audit = true, user, object = named.name, pod = %key, outcome, "a terminal is refused");
        })?;
        Ok(Self { caller, inspector, pod: Subject { key, version: "v1".into(), uid }, container: given("container") })
    }

    /// An orphan is in the tree too, but is not the Application's.
    async fn find(caller: &Caller, named: &Named, key: &ObjectKey) -> Result<(Inspector, String), Error> {
        let inspector = named.inspect(caller, "get").await?;
        check(caller, &inspector)?;
        if matches!(inspector.placement().cluster.access, Access::Agent(_)) {
            return Err(Error::precondition("an agent passes no terminal; use kubectl exec in that cluster"));
        }
        let mut nodes = inspector.tree().await?.nodes.into_iter();
        let node = nodes.find(|node| ObjectKey::new(&node.group, &node.kind, &node.namespace, &node.name) == *key);
        let node =
            node.ok_or_else(|| Error::invalid(format!("{key} not found as part of application {}", named.name)))?;
        Ok((inspector, node.uid))
    }

    /// The programs to try, in order.
    pub fn shells(&self) -> Vec<String> {
        let config = self.caller.server.config();
        let listed = Some(config.text("exec.shells")).filter(|listed| !listed.is_empty()).unwrap_or(DEFAULT_SHELLS);
        listed.split(',').map(str::trim).filter(|shell| !shell.is_empty()).map(str::to_owned).collect()
    }

    pub async fn start(&self, program: &str) -> Result<Shell, Error> {
        self.pod.read(&self.inspector).await?;
        let ObjectKey { namespace, name, .. } = &self.pod.key;
        Ok(self.inspector.cluster().api().exec(namespace, name, &self.container, program).await?)
    }

    /// Returns why the terminal must close, once it must.
    pub async fn end_of_rights(&self) -> Error {
        let loss = async {
            loop {
                match check(&self.caller, &self.inspector) {
                    Ok(()) => tokio::time::sleep(RECHECK).await,
                    Err(error) => return error,
                }
            }
        };
        tokio::select! {
            error = self.caller.server.end_of(&self.caller.identity) => error,
            error = loss => error,
        }
    }

    pub async fn record_start(&self) {
        self.log("OK", "a terminal opens");
        let action = format!("opened a terminal in {}, container {:?}", self.pod.key, self.container);
        audit(&self.caller, self.inspector.application(), "TerminalOpened", &action).await;
    }

    pub fn record_end(&self, reason: &str) {
        self.log(reason, "a terminal closes");
    }

    fn log(&self, outcome: &str, what: &str) {
        let (user, object) = (self.caller.name(), rbac_name(&self.caller, self.inspector.application()));
        tracing::info!(audit = true, user, object, pod = %self.pod.key, container = self.container, outcome, "{what}");
    }
}
