//! From rendered manifests to the objects that one Application declares in one cluster.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use sha2::{Digest, Sha256};
use windlass_api::Condition;

use crate::catalog::Catalog;
use crate::cluster::ClusterSpec;
use crate::conditions::{self, ConditionType};
use crate::decrypted::Decrypted;
use crate::diff::{ServerOwned, normalize};
use crate::directives::{Directives, Role};
use crate::manifest::{Manifest, Mistake};
use crate::object::{GroupKind, ObjectKey, items, remove_field, set_field, split_api_version, text};
use crate::settings::Settings;

/// Where, and under whose name, objects are deployed.
#[derive(Clone, Copy)]
pub struct Placement<'a> {
    pub instance: &'a str,
    pub namespace: &'a str,
    pub cluster: &'a ClusterSpec,
    pub catalog: &'a Catalog,
    pub settings: &'a Settings,
}

#[derive(Clone, Debug)]
pub struct Declared {
    /// The name is empty for a hook with `generateName`.
    pub key: ObjectKey,
    pub version: String,
    pub generate_name: String,
    pub directives: Directives,
    pub manifest: Manifest,
    /// Changes with the manifest, so that a new commit compares only what it changed.
    pub digest: u64,
    pub images: Vec<String>,
    /// Whether the cluster serves this kind in this version.
    pub is_served: bool,
    /// Whether a CRD among the same manifests defines this kind.
    pub has_declared_kind: bool,
    /// The name of that CRD.
    pub crd_name: String,
    crd: Option<Arc<Manifest>>,
}

/// What a CRD among the manifests says of its kind.
struct Definition {
    name: String,
    is_namespaced: bool,
    manifest: Arc<Manifest>,
}

#[derive(Debug, Default)]
pub struct Desired {
    pub objects: Vec<Arc<Declared>>,
    pub warnings: Vec<Condition>,
    /// Of all its manifests.
    pub decrypted: Decrypted,
    digest: OnceLock<String>,
}

impl Desired {
    /// An error is the condition to report. Nothing may be synced or pruned from such manifests.
    pub fn new(manifests: &[Manifest], placement: Placement<'_>) -> Result<Self, Condition> {
        let declared_kinds = declared_kinds(manifests);
        let decrypted = Decrypted::union(manifests.iter().map(|manifest| &manifest.decrypted));
        let mut desired = Self { decrypted, ..Self::default() };
        let mut positions: BTreeMap<ObjectKey, usize> = BTreeMap::new();
        for manifest in manifests {
            let Some(declared) = desired.declare(manifest, &declared_kinds, placement)? else { continue };
            let earlier = positions.get(&declared.key).and_then(|position| desired.objects.get_mut(*position));
            if let Some(earlier) = earlier {
                let (key, first, last) = (&declared.key, &earlier.manifest.origin, &manifest.origin);
                let message = format!("{key} is declared in {first} and again in {last}, which counts");
                desired.warnings.push(conditions::new(ConditionType::RepeatedResourceWarning, message));
                *earlier = Arc::new(declared);
                continue;
            }
            if !declared.key.name.is_empty() {
                positions.insert(declared.key.clone(), desired.objects.len());
            }
            desired.objects.push(Arc::new(declared));
        }
        Ok(desired)
    }

    pub fn of_objects(objects: Vec<Arc<Declared>>) -> Self {
        Self { objects, ..Self::default() }
    }

    /// Of what it declares, whatever the order and the generated values. It is the same in every release of Windlass.
    pub fn digest(&self) -> &str {
        self.digest.get_or_init(|| {
            let each: BTreeSet<_> = self.objects.iter().map(|one| Sha256::digest(one.manifest.stable_json())).collect();
            hex::encode(each.iter().fold(Sha256::new(), Sha256::chain_update).finalize())
        })
    }

    fn declare(
        &mut self,
        manifest: &Manifest,
        declared_kinds: &HashMap<GroupKind, Definition>,
        placement: Placement<'_>,
    ) -> Result<Option<Declared>, Condition> {
        let object = manifest.object();
        let mut key = ObjectKey::of(&object);
        let (group_kind, version) = (key.group_kind(), split_api_version(text(&object["apiVersion"])).1);
        let known_scope = placement.catalog.kinds.get(&group_kind).map(|kind| kind.is_namespaced);
        let definition = declared_kinds.get(&group_kind);
        let is_namespaced = known_scope.or(definition.map(|definition| definition.is_namespaced));
        if is_namespaced == Some(false) {
            key.namespace.clear();
        } else if key.namespace.is_empty() {
            key.namespace = placement.namespace.to_owned();
        }
        let condition =
            |kind: ConditionType, what: &str| conditions::new(kind, format!("{key} ({}) {what}", manifest.origin));
        if placement.settings.filter.excludes(&key.group, &key.kind, &placement.cluster.server) {
            let what = "is left out, because resource.exclusions or resource.inclusions rules out its kind";
            self.warnings.push(condition(ConditionType::ExcludedResourceWarning, what));
            return Ok(None);
        }
        let (directives, notes) = Directives::read(&object);
        let warn = |note: &String| {
            condition(ConditionType::UnsupportedSettingWarning, &format!("has an annotation without effect: {note}"))
        };
        self.warnings.extend(notes.iter().map(warn));
        if directives.role != Role::Skipped {
            if crate::sops::is_encrypted(&object) {
                return Err(condition(
                    ConditionType::ComparisonError,
                    &format!("cannot be deployed: {}", Mistake::Encrypted),
                ));
            }
            if key.name.is_empty() && directives.role == Role::Resource {
                return Err(condition(
                    ConditionType::ComparisonError,
                    "has no name; only a hook may have generateName alone",
                ));
            }
            if is_namespaced == Some(true) && key.namespace.is_empty() {
                return Err(condition(
                    ConditionType::InvalidSpecError,
                    "has no namespace; set it, or spec.destination.namespace",
                ));
            }
            if !placement.cluster.covers(&key.namespace) {
                let fix = if key.namespace.is_empty() { "set clusterResources" } else { "add it to namespaces" };
                let what = format!(
                    "is outside what may be managed in {}; {fix} in the cluster's Secret",
                    placement.cluster.server
                );
                return Err(condition(ConditionType::ComparisonError, &what));
            }
        }

        Ok(Some(Declared {
            version: version.to_owned(),
            generate_name: text(&object["metadata"]["generateName"]).to_owned(),
            directives,
            manifest: manifest.clone(),
            digest: digest(&key, manifest),
            images: images(&object, &manifest.decrypted),
            is_served: placement.catalog.served(&group_kind, version).is_some(),
            has_declared_kind: definition.is_some(),
            crd_name: definition.map(|definition| definition.name.clone()).unwrap_or_default(),
            crd: definition.map(|definition| definition.manifest.clone()),
            key,
        }))
    }
}

fn digest(key: &ObjectKey, manifest: &Manifest) -> u64 {
    let mut digest = DefaultHasher::new();
    (key, manifest.packed()).hash(&mut digest);
    digest.finish()
}

impl Declared {
    /// The same declaration, with other generated values.
    pub(crate) fn with_object(&self, object: &Value) -> Self {
        let manifest = self.manifest.with_object(object);
        Self { digest: digest(&self.key, &manifest), manifest, ..self.clone() }
    }

    /// The CRD among the same manifests that defines this kind.
    pub fn crd_key(&self) -> Option<ObjectKey> {
        self.has_declared_kind
            .then(|| ObjectKey::new("apiextensions.k8s.io", "CustomResourceDefinition", "", &self.crd_name))
    }

    /// Whether that CRD gives it another schema than the live one does, so that the server cannot judge it yet.
    pub fn awaits_schema(&self, live_crd: &Value) -> bool {
        let schema = |crd: &Value| {
            let served = items(&crd["spec"]["versions"]).iter().find(|served| served["name"] == *self.version);
            served.map(|served| served["schema"].clone())
        };
        self.crd.as_ref().is_some_and(|crd| schema(&crd.object()) != schema(live_crd))
    }

    /// The object as it is compared and written, under the name `name`.
    pub fn object(&self, name: &str, placement: Placement<'_>) -> Value {
        let mut object = self.manifest.object();
        set_field(&mut object, &["metadata", "name"], name.into());
        match self.key.namespace.as_str() {
            "" => drop(remove_field(&mut object, &["metadata", "namespace"])),
            namespace => set_field(&mut object, &["metadata", "namespace"], namespace.into()),
        }
        normalize(&mut object, placement.server_owned(&self.key, &self.version));
        placement.settings.tracking.mark(&mut object, placement.instance, placement.namespace);
        object
    }
}

impl Placement<'_> {
    pub fn server_owned(self, key: &ObjectKey, version: &str) -> ServerOwned {
        // Without the subresource a status is a field like any other, and is written as declared.
        let has_status = self.catalog.served(&key.group_kind(), version).is_some_and(|(_, served)| served.has_status);
        let comparison = &self.settings.comparison;
        ServerOwned {
            status: has_status && comparison.ignores_status(key),
            aggregated_rules: comparison.options.ignore_aggregated_roles,
        }
    }
}

/// The kinds that CRDs among the manifests define.
fn declared_kinds(manifests: &[Manifest]) -> HashMap<GroupKind, Definition> {
    let candidates = manifests.iter().filter(|manifest| manifest.json().contains("\"CustomResourceDefinition\""));
    let definition = |manifest: &Manifest| {
        let crd = Some(manifest.object()).filter(|object| ObjectKey::of(object).is_crd())?;
        let (spec, name) = (&crd["spec"], text(&crd["metadata"]["name"]).to_owned());
        Some((
            GroupKind::new(text(&spec["group"]), text(&spec["names"]["kind"])),
            Definition { name, is_namespaced: spec["scope"] != "Cluster", manifest: Arc::new(manifest.clone()) },
        ))
    };
    candidates.filter_map(definition).collect()
}

fn images(object: &Value, decrypted: &Decrypted) -> Vec<String> {
    let spec = &object["spec"];
    let pods = [spec, &spec["template"]["spec"], &spec["jobTemplate"]["spec"]["template"]["spec"]];
    let containers =
        pods.into_iter().flat_map(|pod| items(&pod["containers"]).iter().chain(items(&pod["initContainers"])));
    let distinct: BTreeSet<&str> = containers.filter_map(|container| container["image"].as_str()).collect();
    let masker = decrypted.masker();
    distinct.into_iter().map(|image| masker.text(image)).collect()
}
