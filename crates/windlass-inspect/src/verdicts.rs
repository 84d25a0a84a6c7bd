//! Puts a render before the Manifest rules.

use std::sync::{Arc, Weak};

use serde_json::Value;
use windlass_api::Application;
use windlass_core::desired::Desired;
use windlass_core::directives::Role;
use windlass_policy::{Policies, Requests, Stage, Verdict};

use crate::AppContext;

/// The verdicts of the Manifest rules, kept while nothing that they can see changes.
#[derive(Default)]
pub struct ManifestVerdicts {
    basis: Option<(Weak<Policies>, Weak<Desired>, Arc<Application>)>,
    requests: Option<Requests>,
    verdicts: Vec<Verdict>,
}

impl ManifestVerdicts {
    pub fn check(
        &mut self,
        app: &AppContext,
        desired: Option<Arc<Desired>>,
        requests: Option<&Requests>,
    ) -> &[Verdict] {
        let (application, selected) = (&app.application, app.policies.select(&app.application, &app.spec));
        let Some(desired) = desired.filter(|_| selected.has(Stage::Manifest)) else {
            *self = Self::default();
            return &[];
        };
        let holds = |(policies, known, old): &(Weak<Policies>, Weak<Desired>, Arc<Application>)| {
            let (before, now) = (&old.metadata, &application.metadata);
            policies.as_ptr() == Arc::as_ptr(&app.policies)
                && known.as_ptr() == Arc::as_ptr(&desired)
                && (&old.spec, &before.labels, &before.annotations)
                    == (&application.spec, &now.labels, &now.annotations)
        };
        if !self.basis.as_ref().is_some_and(holds) || self.requests.as_ref() != requests {
            let applied = desired.objects.iter().filter(|declared| declared.directives.role != Role::Skipped);
            let name = |declared: &windlass_core::desired::Declared| {
                [&declared.key.name, &declared.generate_name]
                    .into_iter()
                    .find(|name| !name.is_empty())
                    .cloned()
                    .unwrap_or_default()
            };
            let objects: Vec<Value> =
                applied.map(|declared| declared.object(&name(declared), app.placement())).collect();
            self.verdicts = selected.with_requests(requests).check_manifests(&objects);
            self.requests = requests.cloned();
            self.basis = Some((Arc::downgrade(&app.policies), Arc::downgrade(&desired), application.clone()));
        }
        &self.verdicts
    }
}
