//! Self-heal while something newer waits: for an approval, for other Applications, or for a dependency.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use windlass_api::{OperationState, RevisionHistory};
use windlass_core::autosync::{self, Decision};
use windlass_core::heal;
use windlass_core::object::ObjectKey;
use windlass_core::record::EndReason;
use windlass_core::sync::Action;

use super::{Checked, Pass, Writer};
use crate::{Drift, OperationSources, Purpose, Request};

/// None where the entry may not be rendered any more.
fn sources_of(entry: &RevisionHistory, checked: &Checked<'_>) -> Option<Box<OperationSources>> {
    let (sources, revisions) = (entry.all_sources().to_vec(), entry.all_revisions().to_vec());
    let bounds = checked.compared.admitted.bounds();
    let is_permitted = sources.iter().all(|source| bounds.check_repository(&source.repo_url).is_ok());
    (is_permitted && !revisions.is_empty())
        .then(|| Box::new(OperationSources { sources, revisions, ..OperationSources::default() }))
}

impl Pass<'_> {
    /// The objects that self-heal may put back although this operation waits.
    pub(super) fn drift(&self, checked: &Checked<'_>, state: &OperationState) -> Result<HashSet<ObjectKey>, Request> {
        let (application, items) = (self.application, checked.version.items());
        let is_dry_run = state.operation.sync.as_ref().is_some_and(|sync| sync.dry_run);
        if is_dry_run || !autosync::heals(application) || !items.iter().any(heal::differs) {
            return Ok(HashSet::new());
        }
        let deployed = match application.status.history.last().and_then(|entry| sources_of(entry, checked)) {
            Some(sources) => self.snapshot.answers.deployed.as_ref().ok_or(Request::Deployed(sources))?.as_deref(),
            None => None,
        };
        let declared = deployed.iter().flat_map(|desired| &desired.objects);
        Ok(heal::drift(items, state, &declared.map(|declared| (declared.key.clone(), declared.digest)).collect()))
    }

    /// Keeps how the objects differ, which nothing can tell once they have been put back.
    pub(super) fn note_drift(&mut self, checked: &Checked<'_>) {
        let drifted = checked.version.items().iter().filter(|item| heal::differs(item));
        self.decision.memory.drift = drifted.map(Drift::of).collect();
    }

    /// Puts drift back beside the operation, or returns when the back-off allows that.
    pub(super) fn heal_beside(&mut self, writer: &Writer, actions: Vec<Action>) -> Result<(), Timestamp> {
        let heals = &mut self.decision.memory.heals;
        *heals = heals.next(&self.snapshot.settings.self_heal(), self.now.time)?;
        // These writes were left out of the review.
        let writer = Writer { gate: Arc::new(writer.gate.distrusting()), ..writer.clone() };
        for action in actions {
            self.add_work(Purpose::SelfHeal, &writer, vec![vec![action]]);
        }
        Ok(())
    }

    /// Self-heal at the deployed revision, for an Application whose newer one waits for a dependency or is rolled back.
    pub(super) fn heal_deployed(&self, checked: &Checked<'_>, ended: Option<EndReason>) -> Result<Decision, Request> {
        let entry = autosync::deployed(self.application, ended);
        let Some((entry, sources)) = entry.and_then(|entry| Some((entry, sources_of(entry, checked)?))) else {
            return Ok(Decision::Nothing);
        };
        let items = self.snapshot.answers.deployed_items.as_ref().ok_or(Request::DeployedItems(sources))?;
        let (self_heal, bounds) = (self.snapshot.settings.self_heal(), checked.compared.admitted.bounds());
        Ok(items.as_ref().map_or(Decision::Nothing, |items| {
            autosync::heal_deployed(self.application, entry, items, &self_heal, bounds, self.now.time)
        }))
    }
}
