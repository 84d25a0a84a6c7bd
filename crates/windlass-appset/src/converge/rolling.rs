//! Starts the syncs and refreshes that a RollingSync calls for.

use std::collections::{BTreeSet, HashMap};

use serde_json::json;
use windlass_api::{ApplicationSet, RolloutCode, names};
use windlass_core::applicationset::rollout::{self, Hold, Progress, Steps};
use windlass_core::applicationset::status::{Fault, Rollout, Stage};
use windlass_core::applicationset::{Error, plan};

use super::{Converger, Outcome, about, all};
use crate::generate::Generated;

impl Converger {
    /// The Applications that are `behind` their template are not synced, and hold up their step.
    pub(super) async fn roll(
        &mut self,
        set: &ApplicationSet,
        steps: &Steps<'_>,
        generated: &Generated,
        behind: &[String],
        outcome: &mut Outcome,
    ) -> Result<(), Error> {
        let (mut live, behind) = (self.owned(set), BTreeSet::from_iter(behind));
        live.retain(|name, found| !behind.contains(name) && found.metadata.deletion_timestamp.is_none());
        let now = jiff::Timestamp::now().into();
        let policy = self.shared.options.rules.policy(&set.spec)?;
        let progress = steps.progress(&generated.applications, &live, policy, &self.entries, &self.asked, now)?;
        let Progress { mut entries, start, refresh, step, held } = progress;
        let emptied = held.iter().filter(|(_, hold)| *hold == Hold::WouldEmpty);
        outcome.faults.extend(emptied.map(|(name, hold)| Fault::new(Stage::Sync, about(name, hold))));

        let wanted: HashMap<_, _> = generated.applications.iter().map(|one| (&one.metadata.name, one)).collect();
        // Each write is guarded, so that it is made only to the state that the decision was about.
        let write = async |name: &String, patch| {
            self.patch(set, name, Stage::Sync, &plan::guarded(patch, &live[name].metadata)).await
        };
        let sync = |name| write(name, json!({"operation": rollout::operation(wanted[name], &live[name])}));
        for (name, result) in start.iter().zip(all(start.iter().map(sync).collect()).await) {
            if outcome.note(result) {
                tracing::info!("the rollout syncs the Application {name}");
            } else if let Ok(place) = entries.binary_search_by(|entry| entry.application.cmp(name)) {
                entries[place].status = RolloutCode::Waiting;
            }
        }
        // A refresh that is under way may have begun before the commit, so the request waits for its end.
        let mut refresh = refresh;
        refresh.retain(|name, _| !live[name].metadata.annotations.contains_key(names::annotation::REFRESH));
        let request = json!({"metadata": {"annotations": {names::annotation::REFRESH: "normal"}}});
        let results = all(refresh.keys().map(|name| write(name, request.clone())).collect()).await;
        for ((name, revisions), result) in refresh.into_iter().zip(results) {
            if outcome.note(result) {
                self.asked.entry(name).or_default().extend(revisions);
            }
        }
        if step.is_none() {
            self.asked.clear();
        }
        self.entries.clone_from(&entries);
        outcome.rollout = Rollout::Rolling { entries, step };
        Ok(())
    }
}
