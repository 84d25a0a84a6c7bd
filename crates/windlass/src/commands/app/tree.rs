//! `windlass app tree`.

use std::collections::{BTreeMap, BTreeSet};
use std::process::ExitCode;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use windlass_api::{Application, ApplicationTree, HealthCode, ResourceNode, ResourceStatus};
use windlass_core::object::ObjectKey;
use windlass_core::tree::key;

use super::{Outcome, Output, Target};
use crate::client::Client;
use crate::terminal::{BOLD, DIM, Line, Page, age, print_json};

/// Deeper objects are drawn at this depth.
const MAX_INDENT_CHARACTERS: usize = 60;

pub async fn run(client: &Client, target: Target, output: Output) -> Outcome {
    let application: Application = client.application(&target.name, target.refresh()).await?;
    let whole: Value = client.get(target.name.route(&["resource-tree"])).await?;
    if matches!(output, Output::Json) {
        print_json(&whole)?;
        return Ok(ExitCode::SUCCESS);
    }
    let tree = ApplicationTree::deserialize(&whole)?;
    let mut page = Page::default();
    draw(&mut page, &tree.nodes, &application, Timestamp::now());
    if tree.nodes.is_empty() {
        Line::from(format!("{} has no objects.", target.name)).tell();
    }
    if !tree.orphaned_nodes.is_empty() {
        page.gap();
        page.line(Line::styled(BOLD, "In its namespace, and managed by no Application:"));
        draw(&mut page, &tree.orphaned_nodes, &application, Timestamp::now());
    }
    page.print()?;
    Ok(ExitCode::SUCCESS)
}

fn draw(page: &mut Page, nodes: &[ResourceNode], application: &Application, now: Timestamp) {
    let resources: BTreeMap<ObjectKey, &ResourceStatus> = (application.status.resources.iter())
        .map(|found| (ObjectKey::new(&found.group, &found.kind, &found.namespace, &found.name), found))
        .collect();
    let rows = arrange(nodes).into_iter().map(|(branch, node)| {
        let resource = resources.get(&key(node));
        let health = node.health.as_ref().or(resource.and_then(|resource| resource.health.as_ref()));
        let is_elsewhere = node.namespace != application.spec.destination.namespace;
        let mut notes: Vec<String> = (node.info.iter())
            .filter_map(|note| match note.name.as_str() {
                "Status Reason" | "Revision" | "Scheduling" => Some(note.value.clone()),
                "Containers" => Some(format!("{} ready", note.value)),
                "Restart Count" => Some(format!("{} restarts", note.value)),
                _ => None,
            })
            .collect();
        let trouble = health.filter(|health| health.status != HealthCode::Healthy && !health.message.is_empty());
        notes.extend(trouble.map(|health| health.message.clone()));
        [
            Line::styled(DIM, branch).and(format!("{}/{}", node.kind, node.name)),
            if is_elsewhere { node.namespace.as_str() } else { "" }.into(),
            match resource {
                Some(resource) if resource.hook => "Hook".into(),
                _ => resource.and_then(|resource| resource.status).map(Line::status).unwrap_or_default(),
            },
            health.map(|health| Line::status(health.status)).unwrap_or_default(),
            node.created_at.map(|at| age(at.timestamp(), now)).unwrap_or_default().into(),
            notes.join(", ").into(),
        ]
    });
    page.table(["OBJECT", "NAMESPACE", "SYNC", "HEALTH", "AGE", "NOTE"], rows);
}

/// Each node once, under its first owner, with the lines that lead to it.
fn arrange(nodes: &[ResourceNode]) -> Vec<(String, &ResourceNode)> {
    let nodes: BTreeMap<ObjectKey, &ResourceNode> = nodes.iter().map(|node| (key(node), node)).collect();
    let (mut roots, mut children) = (Vec::new(), BTreeMap::<ObjectKey, Vec<&ResourceNode>>::new());
    for node in nodes.values().copied() {
        let mut owners = node.parent_refs.iter().map(|to| ObjectKey::new(&to.group, &to.kind, &to.namespace, &to.name));
        match owners.find(|owner| nodes.contains_key(owner)) {
            Some(owner) => children.entry(owner).or_default().push(node),
            None => roots.push(node),
        }
    }
    // Objects that own each other have no root, so every node gets a turn after the roots.
    let starts = roots.into_iter().chain(nodes.values().copied());
    let mut pending: Vec<_> = starts.rev().map(|node| (String::new(), String::new(), node)).collect();
    let (mut seen, mut arranged) = (BTreeSet::new(), Vec::new());
    while let Some((branch, trunk, node)) = pending.pop() {
        if !seen.insert(key(node)) {
            continue;
        }
        arranged.push((branch, node));
        for (from_last, child) in children.remove(&key(node)).into_iter().flatten().rev().enumerate() {
            let (fork, onward) = if from_last == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            let onward = trunk.chars().chain(onward.chars()).take(MAX_INDENT_CHARACTERS).collect();
            pending.push((format!("{trunk}{fork}"), onward, child));
        }
    }
    arranged
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_node_is_drawn_once_whatever_its_owners() {
        let node = |(name, owner)| ResourceNode::deserialize(json!({"name": name, "parentRefs": [{"name": owner}]}));
        let owned = [("a", "gone"), ("b", "a"), ("c", "a"), ("d", "b"), ("x", "y"), ("y", "x")];
        let nodes = owned.map(|pair| node(pair).unwrap());
        let drawn: Vec<String> = arrange(&nodes).into_iter().map(|(branch, node)| branch + &node.name).collect();
        assert_eq!(drawn, ["a", "├─ b", "│  └─ d", "└─ c", "x", "└─ y"]);
    }
}
