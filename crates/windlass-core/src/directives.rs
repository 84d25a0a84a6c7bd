//! What an object's annotations ask of a sync: its wave, its hook phases and its options.

use serde_json::Value;
use windlass_api::HookType;
use windlass_api::names::annotation as name;

use crate::object::annotation;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Directives {
    pub wave: i64,
    pub role: Role,
    pub sync_options: Vec<String>,
    pub compare_options: Vec<String>,
    /// `helm.sh/resource-policy: keep`.
    pub is_kept: bool,
    pub ignores_health: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Resource,
    /// Never applied: a Skip hook, or a Helm test.
    Skipped,
    Hook(Hook),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hook {
    pub types: Vec<HookType>,
    pub deletes_before_creation: bool,
    pub deletes_on_success: bool,
    pub deletes_on_failure: bool,
}

impl Directives {
    /// Also returns a note on each annotation value that means nothing.
    pub fn read(object: &Value) -> (Self, Vec<String>) {
        let mut notes = Vec::new();
        let wave = [name::SYNC_WAVE, name::HELM_HOOK_WEIGHT].into_iter().find_map(|key| {
            let text = annotation(object, key)?;
            text.trim().parse::<i32>().inspect_err(|_| notes.push(format!("{key}: {text:?} is no whole number"))).ok()
        });
        let sync_options: Vec<String> = list(object, name::SYNC_OPTIONS).map(str::to_owned).collect();
        notes.extend(crate::options::unknown(&sync_options).map(|option| format!("{option:?} is no sync option")));
        let directives = Self {
            wave: wave.map_or(0, i64::from),
            role: role(object, &mut notes),
            sync_options,
            compare_options: list(object, name::COMPARE_OPTIONS).map(str::to_owned).collect(),
            is_kept: list(object, name::HELM_RESOURCE_POLICY).any(|policy| policy == "keep"),
            ignores_health: annotation(object, name::IGNORE_HEALTHCHECK) == Some("true"),
        };
        (directives, notes)
    }

    pub fn hook(&self) -> Option<&Hook> {
        if let Role::Hook(hook) = &self.role { Some(hook) } else { None }
    }

    pub fn ignores_extraneous(&self) -> bool {
        self.compare_options.iter().any(|option| option == "IgnoreExtraneous")
    }
}

fn list<'a>(object: &'a Value, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    split_list(annotation(object, key).unwrap_or_default())
}

/// The entries of a comma-separated list.
pub fn split_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

fn role(object: &Value, notes: &mut Vec<String>) -> Role {
    let is_helm_hook = annotation(object, name::HELM_HOOK).is_some_and(|phases| phases != "crd-install");
    if annotation(object, name::HOOK).is_none() && !is_helm_hook {
        return Role::Resource;
    }
    let mut types = Vec::new();
    for text in list(object, name::HOOK) {
        match HookType::named(text) {
            Some(hook_type) => types.push(hook_type),
            None => notes.push(format!("{text:?} is no hook type")),
        }
    }
    if types.is_empty() {
        types.extend(list(object, name::HELM_HOOK).filter_map(|phase| match phase {
            "pre-install" | "pre-upgrade" => Some(HookType::PreSync),
            "post-install" | "post-upgrade" => Some(HookType::PostSync),
            "pre-delete" => Some(HookType::PreDelete),
            "post-delete" => Some(HookType::PostDelete),
            _ => None,
        }));
    }
    types.retain(|hook_type| *hook_type != HookType::Skip);
    types.sort();
    types.dedup();
    if types.is_empty() {
        return Role::Skipped;
    }
    let mut hook = Hook { types, ..Hook::default() };
    for policy in list(object, name::HOOK_DELETE_POLICY).chain(list(object, name::HELM_HOOK_DELETE_POLICY)) {
        match policy {
            "BeforeHookCreation" | "before-hook-creation" => hook.deletes_before_creation = true,
            "HookSucceeded" | "hook-succeeded" => hook.deletes_on_success = true,
            "HookFailed" | "hook-failed" => hook.deletes_on_failure = true,
            other => notes.push(format!("{other:?} is no hook delete policy")),
        }
    }
    hook.deletes_before_creation |= !hook.deletes_on_success && !hook.deletes_on_failure;
    Role::Hook(hook)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(annotations: Value) -> (Directives, Vec<String>) {
        Directives::read(&json!({"metadata": {"annotations": annotations}}))
    }

    #[test]
    fn helm_hooks_become_sync_hooks_and_helm_tests_are_skipped() {
        let (directives, notes) = read(json!({
            name::HELM_HOOK: "pre-install, pre-upgrade,post-delete",
            name::HELM_HOOK_WEIGHT: "-5",
            name::HELM_HOOK_DELETE_POLICY: "hook-succeeded",
        }));
        let hook =
            Hook { types: vec![HookType::PreSync, HookType::PostDelete], deletes_on_success: true, ..Hook::default() };
        assert_eq!((directives.wave, directives.role, notes.len()), (-5, Role::Hook(hook), 0));
        assert_eq!(read(json!({name::HELM_HOOK: "test"})).0.role, Role::Skipped);
        assert_eq!(read(json!({name::HELM_HOOK: "crd-install"})).0.role, Role::Resource);
    }

    #[test]
    fn a_value_that_means_nothing_is_noted() {
        let (directives, notes) =
            read(json!({name::HOOK: "Presync", name::SYNC_WAVE: "first", name::SYNC_OPTIONS: "Prun=false"}));
        assert_eq!((directives.wave, directives.role, notes.len()), (0, Role::Skipped, 3));
    }
}
