//! Kinds for which Argo CD ships resource actions, and Windlass has none.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::gaps::Inventory;
use super::{Gap, Topic};
use crate::{action, glob};

const ACTIONABLE: &str = include_str!("actionable_kinds.txt");

fn lists(table: &str, group: &str, kind: &str) -> bool {
    table.lines().filter(|line| !line.starts_with('#')).any(|line| {
        let mut words = line.split_whitespace();
        words.next().is_some_and(|pattern| glob::matches(pattern, group))
            && words.any(|pattern| glob::matches(pattern, kind))
    })
}

pub(super) fn gaps(inventory: &Inventory<'_>) -> Vec<Gap> {
    let mut users = BTreeMap::<(&str, &str), BTreeSet<String>>::new();
    for application in inventory.applications {
        for resource in &application.status.resources {
            users.entry((&resource.group, &resource.kind)).or_default().insert(inventory.describe(application));
        }
    }
    let (checks, mut gaps) = (&inventory.settings.checks, Vec::new());
    for ((group, kind), users) in users {
        let sample = json!({"apiVersion": format!("{group}/v1"), "kind": kind});
        if lists(ACTIONABLE, group, kind)
            && action::offered(&sample).is_empty()
            && checks.action_discovery(&sample).is_empty()
        {
            let message = format!(
                "Argo CD has resource actions for {group}/{kind} and Windlass has none; give them in argocd-cm or WINDLASS_CHECKS_DIR"
            );
            gaps.extend(Gap::used(Topic::Actions, message, users));
        }
    }
    gaps
}
