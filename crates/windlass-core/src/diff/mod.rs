//! Comparing a declared object with a live one, and working out the write that closes the gap.
//!
//! Lists are matched by the keys in the cluster's schema and values by their type. Where the schema cannot tell a
//! server's default from drift, the difference is a [`PossibleDefault`], which the caller settles with one dry run.

mod assigned;
mod contention;
mod ignore;
mod known_types;
mod managed_fields;
mod merge;
mod normalize;
mod nulls;
mod order;
mod path;
mod preview;
mod scalar;
mod schema;
#[cfg(test)]
mod tests;
mod write;

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;
use windlass_api::FieldDifference;

pub use self::assigned::without_held_addresses;
pub use self::ignore::{IgnoreRules, JqPath};
pub use self::known_types::{KnownTypeField, UnknownType};
use self::merge::Previous;
pub use self::merge::{Difference, PossibleDefault};
pub(crate) use self::normalize::fold_string_data;
pub use self::normalize::{ServerOwned, last_declared, normalize};
pub(crate) use self::nulls::{json_patch as json_patch_steps, without_nulls};
use self::path::FieldPath;
pub use self::preview::Preview;
pub use self::scalar::parse_quantity;
pub use self::schema::{KindSchema, Schemas};
pub use self::write::{Method, Write, Writer, merge_patch};
use crate::object::remove_field;

/// How many differing fields of one object are reported.
const MAX_REPORTED_FIELDS: usize = 10;

/// The three sides of one object.
pub struct Sides<'a> {
    schema: &'a KindSchema,
    desired: Value,
    previous: Previous,
    live: &'a Value,
    owned: ServerOwned,
    /// The ignored fields of each side, in the order of [`Sides::documents`].
    ignored: [Vec<FieldPath>; 3],
}

impl<'a> Sides<'a> {
    /// `desired` must have been through [`normalize()`].
    pub fn new(schema: &'a KindSchema, desired: &Value, live: &'a Value, method: &Method, owned: ServerOwned) -> Self {
        let root = schema.root();
        let previous = normalize::previous(root, live, method, owned);
        Self {
            schema,
            desired: write::as_stored(root, desired, method),
            previous,
            live,
            owned,
            ignored: Default::default(),
        }
    }

    pub fn documents(&self) -> [&Value; 3] {
        [&self.desired, &self.previous.object, self.live]
    }

    /// Hides fields. `jq_paths` holds what the rules' jq expressions selected in each of [`Sides::documents`].
    pub fn ignore(&mut self, rules: &IgnoreRules, jq_paths: &[Vec<JqPath>]) {
        let locate = |side: usize| {
            let selected = jq_paths.get(side).map_or(&[][..], Vec::as_slice);
            rules.locate(self.schema.root(), self.documents()[side], selected, self.live)
        };
        self.ignored = [locate(0), locate(1), locate(2)];
    }

    /// The declaration with every ignored field as it is live.
    pub fn respected(&self) -> Value {
        let mut respected =
            ignore::respect(self.schema.root(), &self.desired, &self.ignored[0], self.live, &self.ignored[2]);
        // What was copied may include the last-applied annotation, which would then come to contain itself.
        normalize(&mut respected, self.owned);
        respected
    }

    pub fn compare(&self, options: &CompareOptions<'_>) -> Result<Vec<Difference>, UnknownType> {
        let [desired, previous, live] = [0, 1, 2].map(|side| self.visible(self.documents()[side], side, options));
        let previous = Previous { object: previous?, is_exact: self.previous.is_exact };
        Ok(merge::merge(self.schema.root(), &desired?, &previous, &live?, options.is_harmless).differences)
    }

    fn visible(&self, object: &Value, side: usize, options: &CompareOptions<'_>) -> Result<Value, UnknownType> {
        let mut visible = ignore::without(self.schema.root(), object, &self.ignored[side]);
        if options.ignores_status {
            remove_field(&mut visible, &["status"]);
        }
        options.known_types.iter().try_for_each(|known| known.canonicalize(&mut visible, options.core))?;
        Ok(visible)
    }

    /// Whether the server's answer to a dry run shows that writing would change this field.
    pub fn is_confirmed(&self, difference: &Difference, predicted: &Value) -> bool {
        let root = self.schema.root();
        difference.path.find(root, predicted) != difference.path.find(root, self.live)
    }

    /// Every field in which the answer to a dry run differs from the live object, what webhooks added included.
    pub fn compare_predicted(&self, predicted: &Value, owned: ServerOwned) -> Vec<Difference> {
        let root = self.schema.root();
        let [predicted, live] = [predicted, self.live].map(|object| {
            let mut visible = ignore::without(root, object, &self.ignored[2]);
            normalize(&mut visible, ServerOwned { status: true, ..owned });
            visible
        });
        merge::merge(root, &predicted, &Previous { object: live.clone(), is_exact: true }, &live, &|_| false)
            .differences
    }

    /// The first differences as the status reports them: the field and who wrote it, never the value.
    pub fn report(&self, differences: &[Difference]) -> Vec<FieldDifference> {
        let describe = |difference: &Difference| FieldDifference {
            path: difference.path.to_string(),
            manager: managed_fields::last_writer(self.live, &difference.path).unwrap_or_default().to_owned(),
        };
        differences.iter().take(MAX_REPORTED_FIELDS).map(describe).collect()
    }
}

pub struct CompareOptions<'a> {
    pub ignores_status: bool,
    pub known_types: &'a [KnownTypeField],
    /// The cluster's schema of the core group, where there are known types.
    pub core: &'a Schemas,
    pub is_harmless: &'a (dyn Fn(PossibleDefault) -> bool + Sync),
}

/// A hash of the fields of a live object whose change calls for a new comparison. `rules` are the `ignoreResourceUpdates`.
pub fn fingerprint(
    schema: &KindSchema,
    live: &Value,
    ignores_status: bool,
    rules: &IgnoreRules,
    jq_paths: &[JqPath],
) -> u64 {
    let mut compared = ignore::without(schema.root(), live, &rules.locate(schema.root(), live, jq_paths, live));
    for field in ["resourceVersion", "generation", "managedFields"] {
        remove_field(&mut compared, &["metadata", field]);
    }
    if ignores_status {
        remove_field(&mut compared, &["status"]);
    }
    // Taking over a field changes what was declared before, though no value changes.
    let ours = managed_fields::entries(live).filter(|entry| entry["manager"] == windlass_api::names::FIELD_MANAGER);
    let mut hasher = DefaultHasher::new();
    (compared, managed_fields::union(ours)).hash(&mut hasher);
    hasher.finish()
}
