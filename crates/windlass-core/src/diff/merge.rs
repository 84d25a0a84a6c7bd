//! The three-way merge: what the live object must become, and in which fields it differs now.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Map, Value};

use super::nulls::sendable;
use super::order::is_permutation;
use super::path::{FieldPath, Step, item_steps};
use super::scalar::{self, is_zero};
use super::schema::{Identity, Scalar, Type};
use crate::object::items;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub path: FieldPath,
    /// Set where only the API server can tell whether this is drift, or its own default or omission.
    pub possible_default: Option<PossibleDefault>,
}

/// Stands for "in this kind and namespace, this declared value at this field is stored as that one".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PossibleDefault(u64);

/// What was declared the last time.
#[derive(Clone, Debug, Default)]
pub struct Previous {
    pub object: Value,
    /// False where it was rebuilt from `managedFields`, and so may include the server's defaults.
    pub is_exact: bool,
}

pub struct Merged {
    pub object: Value,
    pub differences: Vec<Difference>,
    /// Whether something had to go that a server-side apply would leave or stumble on, such as another manager's field.
    pub displaces: bool,
}

/// Fields of built-in kinds of which an object may hold only one. OpenAPI does not tell.
const ALTERNATIVES: &[&[&str]] = &[
    &["value", "valueFrom"],
    &["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"],
    &["exec", "httpGet", "tcpSocket", "grpc", "sleep"],
    &["minAvailable", "maxUnavailable"],
    &["service", "resource"],
    &["service", "url"],
];

pub fn merge(
    root: Type<'_>,
    desired: &Value,
    previous: &Previous,
    live: &Value,
    is_harmless: &dyn Fn(PossibleDefault) -> bool,
) -> Merged {
    let mut scope = DefaultHasher::new();
    (&desired["apiVersion"], &desired["kind"], &desired["metadata"]["namespace"]).hash(&mut scope);
    let mut merger = Merger {
        path: Vec::new(),
        differences: Vec::new(),
        displaces: false,
        in_atomic: false,
        previous_is_exact: previous.is_exact,
        scope,
        is_harmless,
    };
    let object = merger.value(root, desired, &previous.object, live);
    Merged { object, differences: merger.differences, displaces: merger.displaces }
}

/// An absent value is `Null` throughout, on each of the three sides.
struct Merger<'a> {
    path: Vec<Step>,
    differences: Vec<Difference>,
    displaces: bool,
    /// Inside an atomic list nobody else has a share, so an undeclared field is drift unless the server added it.
    in_atomic: bool,
    previous_is_exact: bool,
    scope: DefaultHasher,
    is_harmless: &'a dyn Fn(PossibleDefault) -> bool,
}

impl Merger<'_> {
    fn value(&mut self, kind: Type<'_>, desired: &Value, previous: &Value, live: &Value) -> Value {
        match (desired, live) {
            (Value::Null, Value::Null) => Value::Null,
            (Value::Object(desired), Value::Object(live)) => self.object(kind, desired, previous, live).into(),
            (Value::Array(desired), Value::Array(live)) => match kind.identity() {
                Identity::Atomic => self.atomic_list(kind, desired, items(previous), live).into(),
                _ => self.keyed_list(kind, desired, items(previous), live).into(),
            },
            (Value::Null, Value::Object(_)) if kind.is_map() => self.withdraw(kind, previous, live),
            (Value::Array(desired), Value::Null) if desired.is_empty() && kind.is_built_in() => Value::Null,
            (Value::Object(desired), Value::Null) if desired.is_empty() && kind.is_built_in() && kind.is_map() => {
                Value::Null
            }
            _ if scalar::equal(kind.scalar(), desired, live) => live.clone(),
            _ if may_be_rewritten(kind, desired, live) => self.differ_unless_default(&sendable(kind, desired), live),
            _ => self.change(&sendable(kind, desired)),
        }
    }

    fn object(
        &mut self,
        kind: Type<'_>,
        desired: &Map<String, Value>,
        previous: &Value,
        live: &Map<String, Value>,
    ) -> Map<String, Value> {
        let before = self.differences.len();
        let mut merged = Map::new();
        for (name, wanted) in desired {
            if wanted.is_null() && kind.holds_null(name) {
                let value = self.field(name, |merger| merger.null(previous.get(name), live.get(name)));
                merged.insert(name.clone(), value);
                continue;
            }
            let found = live.get(name).unwrap_or(&Value::Null);
            let value = self.field(name, |merger| merger.value(kind.field(name), wanted, &previous[name], found));
            self.displaces |= is_emptied_custom_field(kind, found, &value);
            if !value.is_null() || live.get(name).is_some_and(Value::is_null) {
                merged.insert(name.clone(), value);
            }
        }
        let changed = self.is_certain_since(before);
        // A default may follow from the fields beside it, as a target port does from the port.
        let outer = self.scope.clone();
        desired
            .iter()
            .filter(|(name, value)| *name != "name" && !value.is_object() && !value.is_array())
            .for_each(|field| field.hash(&mut self.scope));
        for (name, found) in live.iter().filter(|(name, _)| !desired.contains_key(*name)) {
            if found.is_null() && kind.holds_null(name) && previous.get(name).is_some() {
                self.field(name, |merger| merger.change(&Value::Null));
                continue;
            }
            let value = self.field(name, |merger| {
                if !previous[name].is_null() {
                    merger.withdraw(kind.field(name), &previous[name], found)
                } else if changed && (kind.is_exclusive() || is_displaced(kind, name, desired, live)) {
                    merger.displaces = true;
                    Value::Null
                } else if merger.in_atomic && !found.is_null() && kind.default_of(name) != Some(found) {
                    merger.differ_unless_default(&Value::Null, found)
                } else {
                    found.clone()
                }
            });
            self.displaces |= is_emptied_custom_field(kind, found, &value);
            if !value.is_null() || found.is_null() {
                merged.insert(name.clone(), value);
            }
        }
        self.scope = outer;
        self.drop_service_account_alias(kind, desired, live, &mut merged);
        merged
    }

    /// A null that is declared in a free-form field. Whether the server keeps it is the server's to say.
    fn null(&mut self, previous: Option<&Value>, live: Option<&Value>) -> Value {
        match live {
            Some(Value::Null) => Value::Null,
            // An operator that rewrites the object drops nulls each time, and writing them back would never end.
            None if self.previous_is_exact && previous.is_some_and(Value::is_null) => Value::Null,
            found => self.differ_unless_default(&Value::Null, found.unwrap_or(&Value::Null)),
        }
    }

    /// The server copies a Pod's account between two fields, and would bring a withdrawn one back from the other.
    fn drop_service_account_alias(
        &mut self,
        kind: Type<'_>,
        desired: &Map<String, Value>,
        live: &Map<String, Value>,
        merged: &mut Map<String, Value>,
    ) {
        for (name, alias) in [("serviceAccountName", "serviceAccount"), ("serviceAccount", "serviceAccountName")] {
            if kind.is_built_in()
                && !kind.is_map()
                && merged.get(name) != live.get(name)
                && !desired.contains_key(alias)
            {
                self.displaces |= merged.remove(alias).is_some();
            }
        }
    }

    /// Takes back what was declared and is no longer. In a map or keyed list, the entries of others stay.
    fn withdraw(&mut self, kind: Type<'_>, previous: &Value, live: &Value) -> Value {
        let rest: Value = match live {
            Value::Null => return Value::Null,
            Value::Object(live) if kind.is_map() => self.object(kind, &Map::new(), previous, live).into(),
            Value::Array(live) if kind.identity() != Identity::Atomic => {
                self.keyed_list(kind, &[], items(previous), live).into()
            }
            // An empty declaration, such as `resources: {}`, may have been filled by the server.
            _ if self.previous_is_exact && !is_zero(previous) => return self.change(&Value::Null),
            _ => return self.differ_unless_default(&Value::Null, live),
        };
        // It would be drift as soon as the declaration that it came from is forgotten.
        if self.in_atomic && rest == *live && is_zero(live) {
            return self.differ_unless_default(&Value::Null, live);
        }
        let is_emptied = rest != *live && (rest == Value::Object(Map::new()) || rest == Value::Array(Vec::new()));
        if is_emptied { Value::Null } else { rest }
    }

    fn atomic_list(&mut self, kind: Type<'_>, desired: &[Value], previous: &[Value], live: &[Value]) -> Vec<Value> {
        let (before, displaced) = (self.differences.len(), self.displaces);
        let outer = std::mem::replace(&mut self.in_atomic, true);
        for index in 0..desired.len().max(live.len()) {
            let earlier = previous.get(index).unwrap_or(&Value::Null);
            self.step(Step::Index(index), |merger| match (desired.get(index), live.get(index)) {
                (Some(wanted), Some(found)) => merger.value(kind.item(), wanted, earlier, found),
                // Admission appends to some lists, such as a Pod's tolerations.
                (None, Some(found)) if earlier.is_null() || !merger.previous_is_exact => {
                    merger.differ_unless_default(&Value::Null, found)
                }
                _ => merger.change(&Value::Null),
            });
        }
        self.in_atomic = outer;
        if self.is_certain_since(before) && is_permutation(kind.item(), desired, live) {
            self.differences.truncate(before);
            self.displaces = displaced;
            self.differ_unless_default(&desired.into(), &live.into());
        }
        if self.differences.len() == before {
            live.to_vec()
        } else {
            desired.iter().map(|item| sendable(kind.item(), item)).collect()
        }
    }

    fn keyed_list(&mut self, kind: Type<'_>, desired: &[Value], previous: &[Value], live: &[Value]) -> Vec<Value> {
        let differences_before = self.differences.len();
        let (wanted_steps, live_steps) = (item_steps(kind, desired), item_steps(kind, live));
        let earlier: HashMap<Step, &Value> = item_steps(kind, previous).into_iter().zip(previous).collect();
        let found: HashMap<&Step, &Value> = live_steps.iter().zip(live).collect();
        let wanted: HashSet<&Step> = wanted_steps.iter().collect();
        let missing: Vec<&Value> = wanted_steps
            .iter()
            .zip(desired)
            .filter(|(step, _)| !found.contains_key(step))
            .map(|(_, item)| item)
            .collect();

        let mut declared = Vec::new();
        for (step, item) in wanted_steps.iter().zip(desired) {
            let before = earlier.get(step).copied().unwrap_or(&Value::Null);
            declared.push(self.step(step.clone(), |merger| match found.get(step) {
                Some(found) => merger.value(kind.item(), item, before, found),
                None => merger.change(&sendable(kind.item(), item)),
            }));
        }
        let is_reordered = !wanted_steps
            .iter()
            .filter(|step| found.contains_key(step))
            .eq(live_steps.iter().filter(|s| wanted.contains(s)));

        // Declared items fill the places that declared items had, in their new order; the items of others keep theirs.
        let mut declared = wanted_steps.iter().zip(declared).peekable();
        let mut merged = Vec::new();
        for (step, item) in live_steps.iter().zip(live) {
            if wanted.contains(step) {
                while let Some((_, new)) = declared.next_if(|(step, _)| !found.contains_key(step)) {
                    merged.push(new);
                }
                merged.extend(declared.next().map(|(_, item)| item));
            } else if earlier.contains_key(step) {
                self.step(step.clone(), |merger| merger.change(&Value::Null));
            } else if overrides(step, &wanted) || missing.iter().any(|lost| is_rekeyed(step, item, lost)) {
                self.displaces = true;
                self.step(step.clone(), |merger| merger.change(&Value::Null));
            } else if self.in_atomic {
                merged.push(self.step(step.clone(), |merger| merger.differ_unless_default(&Value::Null, item)));
            } else {
                merged.push(item.clone());
            }
        }
        merged.extend(declared.map(|(_, item)| item));
        if is_reordered && kind.identity() == Identity::Set && missing.is_empty() && merged.len() == live.len() {
            return live.to_vec();
        }
        if is_reordered && kind.identity() != Identity::Set {
            if self.is_certain_since(differences_before) {
                self.change(&Value::Null);
            } else {
                // The server or a webhook may sort the list.
                self.differ_unless_default(&desired.into(), &live.into());
            }
            if self.differences.len() == differences_before {
                return live.to_vec();
            }
        }
        merged
    }

    fn is_certain_since(&self, count: usize) -> bool {
        self.differences.get(count..).unwrap_or_default().iter().any(|found| found.possible_default.is_none())
    }

    fn field(&mut self, name: &str, merge: impl FnOnce(&mut Self) -> Value) -> Value {
        self.step(Step::Field(name.to_owned()), merge)
    }

    fn step(&mut self, step: Step, merge: impl FnOnce(&mut Self) -> Value) -> Value {
        self.path.push(step);
        let value = merge(self);
        self.path.pop();
        value
    }

    fn change(&mut self, desired: &Value) -> Value {
        self.differences.push(Difference { path: FieldPath(self.path.clone()), possible_default: None });
        desired.clone()
    }

    fn differ_unless_default(&mut self, desired: &Value, live: &Value) -> Value {
        let mut hasher = self.scope.clone();
        // List positions are left out, so that one answer serves every item.
        self.path.iter().filter(|step| matches!(step, Step::Field(_))).for_each(|step| step.hash(&mut hasher));
        (desired, live).hash(&mut hasher);
        let possible_default = PossibleDefault(hasher.finish());
        if (self.is_harmless)(possible_default) {
            return live.clone();
        }
        self.differences
            .push(Difference { path: FieldPath(self.path.clone()), possible_default: Some(possible_default) });
        desired.clone()
    }
}

/// Whether the server itself may have turned `desired` into `live`. It drops `hostNetwork: false` but keeps
/// `automountServiceAccountToken: false`, and its schema does not tell the two apart.
fn may_be_rewritten(kind: Type<'_>, desired: &Value, live: &Value) -> bool {
    let is_finer_than_stored =
        kind.scalar() == Scalar::Quantity && scalar::quantity(desired).is_some_and(|amount| amount % 1_000_000 != 0);
    let is_defaulted = kind.is_built_in() && !desired.is_boolean();
    desired.is_null() || is_finer_than_stored || (is_zero(desired) && (live.is_null() || is_defaulted))
}

/// A server-side apply that takes the last entry from a map or list leaves `null`, which a CRD's schema then refuses.
fn is_emptied_custom_field(parent: Type<'_>, live: &Value, merged: &Value) -> bool {
    let size = |value: &Value| value.as_object().map_or(items(value).len(), Map::len);
    !parent.is_built_in() && size(live) > 0 && size(merged) == 0
}

/// Whether the undeclared field `name` cannot stand beside the declared ones.
fn is_displaced(kind: Type<'_>, name: &str, desired: &Map<String, Value>, live: &Map<String, Value>) -> bool {
    let is_restored = |field: &&str| desired.contains_key(*field) && !live.contains_key(*field);
    let has_rival = ALTERNATIVES.iter().any(|group| group.contains(&name) && group.iter().any(is_restored));
    let is_retyped = desired.get("type").is_some_and(|wanted| live.get("type") != Some(wanted));
    let is_port_form =
        desired.len() == 1 && matches!(name, "name" | "number") && ["name", "number"].iter().any(is_restored);
    let belongs_to_type = is_retyped && matches!(name, "rollingUpdate" | "localhostProfile" | "externalName");
    kind.is_built_in() && !kind.is_map() && (has_rival || is_port_form || belongs_to_type)
}

/// Whether this undeclared item repeats a declared key, as a second env entry does to override the first.
fn overrides(step: &Step, wanted: &HashSet<&Step>) -> bool {
    matches!(step, Step::Item { key, .. } if wanted.contains(&Step::Item { key: key.clone(), repeat: 0 }))
}

/// Whether an undeclared item is the declared item `lost` with its key edited: a port with the same name and a new number.
fn is_rekeyed(step: &Step, item: &Value, lost: &Value) -> bool {
    let Step::Item { key, .. } = step else { return false };
    if !item.is_object() || key.iter().any(|(name, _)| name == "name") {
        return false;
    }
    let is_port = key.iter().any(|(name, _)| name == "protocol");
    item["name"] == lost["name"] && (is_port || !item["name"].is_null())
}
