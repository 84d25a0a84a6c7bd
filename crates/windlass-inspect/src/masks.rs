//! What is masked before an Application's objects are shown.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use windlass_api::{ResourceNode, StringMap};
use windlass_core::decrypted::{Decrypted, Masker};
use windlass_core::desired::{Declared, Desired};
use windlass_core::mask;
use windlass_core::object::ObjectKey;
use windlass_core::record::Record;
use windlass_source::Freshness;

use crate::{InspectError, Inspected, Inspector, Version};

/// The values of Secrets, and whatever was decrypted for the Application.
pub struct Masks<'a> {
    argocd_cm: &'a StringMap,
    pub decrypted: Masker,
    /// The newest declaration of each object that has held a decrypted value.
    declared: HashMap<ObjectKey, Arc<Declared>>,
}

impl Inspector {
    /// `shown` is the version that is about to be shown, if any. Live objects may hold the values of any version that
    /// was deployed, so those count too. It fails if none of them can be rendered, since nothing could be masked.
    pub async fn masks(&self, shown: Option<&Arc<Desired>>) -> Result<Masks<'_>, InspectError> {
        let application = &self.app.application;
        let mut versions: Vec<Arc<Desired>> = shown.into_iter().cloned().collect();
        if Record::of(application).has_decrypted {
            let deployed = application.status.history.iter().rev().map(|entry| Version {
                sources: entry.all_sources().to_vec(),
                revisions: entry.all_revisions().to_vec(),
                freshness: Freshness::Cached,
                bypasses_cache: false,
            });
            let (mut failure, mut is_known) = (None, false);
            for version in [self.reported()].into_iter().chain(deployed).collect::<Vec<_>>() {
                match self.render(&version).await {
                    Ok(render) => {
                        is_known = true;
                        versions.push(render.desired);
                    }
                    Err(error) => failure = failure.or(Some(error)),
                }
            }
            if let Some(cause) = failure.filter(|_| !is_known) {
                return Err(InspectError::Unmaskable(Box::new(cause)));
            }
        }
        let holders = versions.iter().rev().flat_map(|desired| &desired.objects);
        let holders = holders.filter(|declared| !declared.manifest.decrypted.is_empty());
        Ok(Masks {
            argocd_cm: &self.app.settings.argocd_cm,
            decrypted: Decrypted::union(versions.iter().map(|desired| &desired.decrypted)).masker(),
            declared: holders.map(|declared| (declared.key.clone(), declared.clone())).collect(),
        })
    }
}

impl Masks<'_> {
    /// Masks several versions of one object together.
    pub fn objects<'v>(&self, key: &ObjectKey, versions: impl IntoIterator<Item = &'v mut Value>) {
        let mut versions: Vec<&mut Value> = versions.into_iter().collect();
        mask::secrets(versions.iter_mut().map(|version| &mut **version), self.argocd_cm);
        let declared = self.declared.get(key).map(|declared| declared.manifest.object());
        self.decrypted.objects(declared.as_ref(), versions);
    }

    pub fn inspected(&self, Inspected { item, desired, live, preview }: &mut Inspected) {
        self.objects(&item.key, desired.iter_mut().chain(live).chain([&mut preview.live, &mut preview.predicted]));
    }

    /// Whether this live object, or a declaration of it, has anything to mask.
    pub fn conceals(&self, key: &ObjectKey, live: &Value) -> bool {
        key.is_secret() || self.declared.contains_key(key) || self.decrypted.touches(live)
    }

    pub fn node(&self, node: &mut ResourceNode) {
        let mut texts: Vec<&mut String> = node.images.iter_mut().collect();
        texts.extend(node.info.iter_mut().map(|note| &mut note.value));
        texts.extend(node.health.iter_mut().map(|health| &mut health.message));
        if let Some(networking) = &mut node.networking_info {
            networking.external_urls.retain(|url| self.decrypted.text(url) == *url);
            texts.extend(networking.labels.values_mut().chain(networking.target_labels.values_mut()));
            texts.extend(networking.ingress.iter_mut().flat_map(|address| [&mut address.ip, &mut address.hostname]));
        }
        texts.into_iter().for_each(|text| *text = self.decrypted.text(text));
    }
}
