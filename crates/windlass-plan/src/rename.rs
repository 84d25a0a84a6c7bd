//! Finds the workloads that are deleted while a similar one is created.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::Value;
use windlass_core::change::ChangeVerb;
use windlass_core::object::{items, text};

use crate::ChangeEntry;

#[derive(PartialEq, Eq, Hash)]
enum Likeness<'a> {
    /// It moves to another namespace.
    Name(&'a str),
    /// It runs the same programs in the same namespace, in any version.
    Images(&'a str, Vec<&'a str>),
}

/// What two workloads may have in common, the most telling first. Other objects have nothing.
fn likenesses<'a>(
    ChangeEntry { server, change, .. }: &'a ChangeEntry,
    object: &'a Value,
) -> Vec<(&'a str, &'a str, Likeness<'a>)> {
    let spec = object.pointer("/spec/jobTemplate/spec").unwrap_or(&object["spec"]);
    let containers = items(&spec["template"]["spec"]["containers"]);
    if change.hook || containers.is_empty() {
        return Vec::new();
    }
    let mut images: Vec<&str> = containers.iter().map(|container| repository(text(&container["image"]))).collect();
    images.sort_unstable();
    let all = [Likeness::Name(&change.key.name), Likeness::Images(&change.key.namespace, images)];
    all.into_iter().map(|likeness| (&**server, &*change.key.kind, likeness)).collect()
}

fn repository(image: &str) -> &str {
    let image = image.split_once('@').map_or(image, |(name, _)| name);
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(image, |(name, _)| name)
}

pub fn flag(changes: &mut [ChangeEntry]) {
    let with_verb = |verb| changes.iter().enumerate().filter(move |(_, entry)| entry.change.verb == verb);
    let mut created: HashMap<_, VecDeque<usize>> = HashMap::new();
    for (at, entry) in with_verb(ChangeVerb::Create) {
        likenesses(entry, &entry.change.after)
            .into_iter()
            .for_each(|likeness| created.entry(likeness).or_default().push_back(at));
    }
    let (mut taken, mut pairs) = (HashSet::new(), Vec::new());
    for (at, entry) in with_verb(ChangeVerb::Delete) {
        let successor = likenesses(entry, &entry.change.before).into_iter().find_map(|likeness| {
            let candidates = created.get_mut(&likeness)?;
            std::iter::from_fn(|| candidates.pop_front()).find(|candidate| taken.insert(*candidate))
        });
        pairs.extend(successor.map(|successor| (at, changes[successor].change.key.clone())));
    }
    for (at, successor) in pairs {
        changes[at].likely_renamed_to = Some(successor);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn change(verb: &str, namespace: &str, name: &str, image: &str) -> ChangeEntry {
        let object = json!({"spec": {"template": {"spec": {"containers": [{"image": image}]}}}});
        let entry = json!({
            "verb": verb, "group": "apps", "kind": "Deployment", "namespace": namespace, "name": name, "server": "a",
            "uid": "", "reason": "", "hook": false, "needsApproval": false, "before": object, "after": object,
        });
        serde_json::from_value(entry).unwrap()
    }

    #[test]
    fn a_successor_has_the_same_name_or_images_and_counts_once() {
        let mut changes = [
            change("delete", "shop", "web", "host:5000/web:1"),
            change("delete", "shop", "twin", "host:5000/web:1"),
            change("delete", "shop", "db", "db:1"),
            change("delete", "shop", "mail", "host:5000/mail"),
            change("create", "shop", "site", "host:5000/web:2@sha256:0"),
            change("create", "data", "db", "other:1"),
            change("create", "shop", "cache", "host:5000/cache"),
        ];
        flag(&mut changes);
        let successors: Vec<_> =
            changes[..4].iter().map(|change| change.likely_renamed_to.as_ref().map(|key| &*key.name)).collect();
        assert_eq!(successors, [Some("site"), None, Some("db"), None]);
    }
}
