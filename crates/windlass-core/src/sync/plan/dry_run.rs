//! A sync that only asks the API server whether it would accept the changes.

use std::collections::HashSet;

use windlass_api::{OperationPhase, ResultCode, SyncCode};

use super::Planner;
use crate::sync::tasks::{Task, Work};

impl<'a> Planner<'a> {
    /// A dry run waits for nothing, so all its stages go to the API server together.
    pub(super) fn dry_run(&mut self, tasks: &[&Task<'a>]) {
        let is_new_namespace = |task: &&&Task<'a>| match task.work {
            Work::Namespace(_) => !self.snapshot.has_namespace,
            _ => task.subject.key.is_namespace() && task.live().is_none(),
        };
        let new_namespaces: HashSet<&str> =
            tasks.iter().filter(is_new_namespace).map(|task| task.subject.key.name.as_str()).collect();
        let is_changed_crd = |task: &&&Task<'a>| {
            task.subject.key.is_crd() && task.item.is_some_and(|item| item.sync_code() == SyncCode::OutOfSync)
        };
        let changed_crds: HashSet<&str> =
            tasks.iter().filter(is_changed_crd).map(|task| task.subject.key.name.as_str()).collect();
        let mut sent = Vec::new();
        for task in tasks {
            if !self.is_pending(task) || self.skip_prune(task) {
                continue;
            }
            let unchecked = match task.declared() {
                Some(declared) if !declared.is_served || new_namespaces.contains(declared.key.namespace.as_str()) => {
                    Some("not checked: its namespace or kind does not exist yet (dry run)")
                }
                Some(declared) if changed_crds.contains(declared.crd_name.as_str()) => {
                    Some("not checked: this sync changes its CRD (dry run)")
                }
                _ => None,
            };
            if let Some(message) = unchecked {
                self.results.set(&task.subject, ResultCode::Synced, OperationPhase::Succeeded, message.into(), &[]);
            } else {
                sent.extend(self.action(task));
            }
        }
        if sent.is_empty() {
            self.step.result = Some(self.result());
        } else {
            self.step.batches = vec![sent];
        }
    }
}
