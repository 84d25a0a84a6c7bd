//! RollingSync: which Applications may sync now.
//!
//! Each Application learns of a commit by itself. A later step may see it first, while an earlier one still looks
//! Healthy at the commit before. So a step is done only for a revision that its Applications are known to have seen.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use windlass_api::{
    Application, ApplicationSetSpec, ApplicationTemplate, HealthCode, Initiator, IntOrString, NameValue, Operation,
    RetryStrategy, RolloutCode, RolloutEntry, RolloutStep, StringMap, SyncCode, SyncOperation, Time, names,
};

use super::Error;
use super::plan::{Live, Policy};
use crate::pause::Pause;
use crate::record::{EndReason, Record};
use crate::settings::parameters::ApplicationSetParameters;

/// The steps of a RollingSync, checked.
pub struct Steps<'a> {
    steps: &'a [RolloutStep],
    /// Whether the Applications are deleted last step first when the ApplicationSet is.
    pub reverse_deletion: bool,
}

/// The revisions for which each Application was already asked to look at its sources again.
pub type Asked = HashMap<String, BTreeSet<String>>;

#[derive(Debug, Default, PartialEq)]
pub struct Progress {
    pub entries: Vec<RolloutEntry>,
    /// The Applications to sync now.
    pub start: Vec<String>,
    /// The Applications to refresh, each with the revisions that it may have missed.
    pub refresh: BTreeMap<String, BTreeSet<String>>,
    /// The first step that is not done, counted from 1.
    pub step: Option<usize>,
    /// The Applications of that step which only a person may sync.
    pub held: Vec<(String, Hold)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Hold {
    #[error(
        "the rollout skips its sync, because that would prune every object; set allowEmpty if that is meant, or sync it by hand"
    )]
    WouldEmpty,
    /// Argo CD starts a rollout's sync by updating the Application.
    #[error("the rollout does not sync it, because the policy allows no updates; sync it by hand")]
    NoUpdates,
    #[error("the rollout does not sync it while it is paused")]
    Paused,
    #[error("the rollout does not sync it while it is rolled back")]
    RolledBack,
}

fn hold(generated: &ApplicationTemplate, application: &Application, policy: Policy, now: Time) -> Option<Hold> {
    let prunes_unless_empty = generated
        .spec
        .automated()
        .is_some_and(|automated| automated.prune == Some(true) && automated.allow_empty != Some(true));
    let declares_nothing = application.status.resources.iter().all(|one| one.hook || one.requires_pruning);
    let has_surplus = application.status.resources.iter().any(|one| one.requires_pruning);
    if Pause::of(application, now.timestamp()).is_some() {
        Some(Hold::Paused)
    } else if Record::of(application).releases.rollback.is_some() {
        Some(Hold::RolledBack)
    } else if !policy.update {
        Some(Hold::NoUpdates)
    } else if prunes_unless_empty && declares_nothing && has_surplus {
        Some(Hold::WouldEmpty)
    } else {
        None
    }
}

impl<'a> Steps<'a> {
    /// As [`Self::of`], unless the operator has turned progressive syncs off.
    pub fn in_force(
        spec: &'a ApplicationSetSpec,
        parameters: &ApplicationSetParameters,
    ) -> Result<Option<Self>, Error> {
        if parameters.progressive_syncs { Self::of(spec) } else { Ok(None) }
    }

    /// `None` where the Applications sync by themselves.
    pub fn of(spec: &'a ApplicationSetSpec) -> Result<Option<Self>, Error> {
        let Some(strategy) = &spec.strategy else { return Ok(None) };
        let choice = |field, found: &str, allowed| Error::Choice { field, found: found.into(), allowed };
        let steps = match strategy.kind.as_str() {
            "" | "AllAtOnce" => &[],
            "RollingSync" => strategy.rolling_sync.as_ref().map_or(&[][..], |rolling| &rolling.steps),
            other => return Err(choice("strategy.type", other, "AllAtOnce or RollingSync")),
        };
        let reverse_deletion = match strategy.deletion_order.to_lowercase().as_str() {
            "" | "allatonce" => false,
            "reverse" => true,
            _ => return Err(choice("strategy.deletionOrder", &strategy.deletion_order, "AllAtOnce or Reverse")),
        };
        for step in steps {
            max_update(step, 0)?;
            if let Some(odd) = step.match_expressions.iter().find(|one| !["In", "NotIn"].contains(&&*one.operator)) {
                return Err(choice("the operator of a RollingSync step", &odd.operator, "In or NotIn"));
            }
        }
        Ok((!steps.is_empty()).then_some(Self { steps, reverse_deletion }))
    }

    /// The first step that selects these labels, counted from 0.
    pub fn position(&self, labels: &StringMap) -> Option<usize> {
        self.steps.iter().position(|step| {
            step.match_expressions.iter().all(|expression| {
                let listed = labels.get(&expression.key).is_some_and(|value| expression.values.contains(value));
                listed == (expression.operator == "In")
            })
        })
    }

    /// `live` holds the Applications that the ApplicationSet owns and has brought up to date. A generated one that
    /// is not among them holds up its step.
    pub fn progress(
        &self,
        desired: &[ApplicationTemplate],
        live: &Live,
        policy: Policy,
        previous: &[RolloutEntry],
        asked: &Asked,
        now: Time,
    ) -> Result<Progress, Error> {
        let previous: HashMap<_, _> = previous.iter().map(|entry| (&entry.application, entry)).collect();
        let mut members: Vec<Vec<Member>> = self.steps.iter().map(|_| Vec::new()).collect();
        let mut lacking = BTreeSet::new();
        let mut progress = Progress::default();
        for wanted in desired {
            let (name, step) = (&wanted.metadata.name, self.position(&wanted.metadata.labels));
            let step_text = step.map_or("-1".into(), |step| (step + 1).to_string());
            let Some(application) = live.get(name) else {
                lacking.extend(step);
                progress.entries.extend(previous.get(name).map(|&entry| entry.clone()));
                continue;
            };
            let mut entry = RolloutEntry { step: step_text, ..advance(application, previous.get(name).copied(), now) };
            let hold = hold(wanted, application, policy, now).filter(|_| entry.status == RolloutCode::Waiting);
            if let Some(hold) = hold {
                entry.message = hold.to_string();
            }
            match step {
                Some(step) => members[step].push(Member { application, entry, hold }),
                None => progress.entries.push(entry),
            }
        }
        let is_done = |step: &usize| !lacking.contains(step) && members[*step].iter().all(Member::is_done);
        // An Application that falls ill after the rollout holds up the next one, but does not reopen this one.
        let is_over =
            lacking.is_empty() && members.iter().flatten().all(|one| one.entry.status == RolloutCode::Healthy);
        if !is_over && let Some(step) = (0..members.len()).find(|step| !is_done(step)) {
            progress.step = Some(step + 1);
            let (earlier, later) = members.split_at_mut(step);
            progress.held =
                later[0].iter().filter_map(|one| Some((one.entry.application.clone(), one.hold?))).collect();
            let limit = max_update(&self.steps[step], later[0].len())?;
            start_step(earlier, &mut later[0], limit, asked, now, &mut progress);
        }
        progress.entries.extend(members.into_iter().flatten().map(|member| member.entry));
        progress.entries.sort_by(|a, b| a.application.cmp(&b.application));
        progress.entries.dedup_by(|a, b| a.application == b.application);
        Ok(progress)
    }
}

struct Member<'a> {
    application: &'a Application,
    entry: RolloutEntry,
    hold: Option<Hold>,
}

impl Member<'_> {
    fn is_done(&self) -> bool {
        self.entry.status == RolloutCode::Healthy && self.application.status.health_code() == HealthCode::Healthy
    }

    fn is_updating(&self) -> bool {
        matches!(self.entry.status, RolloutCode::Pending | RolloutCode::Progressing) || is_syncing(self.application)
    }

    fn is_refreshing(&self) -> bool {
        self.application.metadata.annotations.contains_key(names::annotation::REFRESH)
    }

    fn may_start(&self) -> bool {
        self.entry.status == RolloutCode::Waiting
            && self.hold.is_none()
            && is_compared(self.application)
            && !is_syncing(self.application)
            && !self.is_refreshing()
    }

    /// Each source, as its repository, chart and target, with the revision that it was last compared at.
    fn revisions(&self) -> impl Iterator<Item = (Tracked, &String)> {
        let sources = self.application.spec.all_sources().iter().map(|source| {
            let target = if source.target_revision.is_empty() { "HEAD" } else { &source.target_revision };
            (crate::repo_url::normalize(&source.repo_url), source.chart.clone(), target.to_owned())
        });
        sources.zip(&self.entry.target_revisions)
    }
}

type Tracked = (String, String, String);

/// Starts those of the step's Applications whose revisions the earlier steps, which all look done, have been through.
fn start_step(
    earlier: &[Vec<Member>],
    step: &mut [Member],
    limit: usize,
    asked: &Asked,
    now: Time,
    progress: &mut Progress,
) {
    let earlier = || earlier.iter().flatten();
    let mut proven: HashMap<Tracked, BTreeSet<&String>> = HashMap::new();
    for (tracked, revision) in earlier().flat_map(Member::revisions) {
        proven.entry(tracked).or_default().insert(revision);
    }
    let mut ask = |member: &Member, revision: &String| {
        let name = &member.entry.application;
        if !asked.get(name).is_some_and(|revisions| revisions.contains(revision)) {
            progress.refresh.entry(name.clone()).or_default().insert(revision.clone());
        }
    };
    let rolling_out: BTreeSet<_> =
        step.iter().filter(|member| member.may_start()).flat_map(|member| &member.entry.target_revisions).collect();
    for member in earlier() {
        let unseen = rolling_out.iter().filter(|revision| !member.entry.target_revisions.contains(revision));
        unseen.for_each(|revision| ask(member, revision));
    }
    // Where the steps follow one branch and disagree, it may be the later step that is behind.
    let mut ready = Vec::new();
    for (place, member) in step.iter().enumerate().filter(|(_, member)| member.may_start()) {
        let others = member
            .revisions()
            .flat_map(|(tracked, own)| proven.get(&tracked).into_iter().flatten().filter(move |other| **other != own));
        if others.inspect(|other| ask(member, other)).count() == 0 {
            ready.push(place);
        }
    }
    if earlier().any(|member| member.is_refreshing() || progress.refresh.contains_key(&member.entry.application)) {
        return;
    }
    let room = limit.saturating_sub(step.iter().filter(|member| member.is_updating()).count());
    for place in ready.into_iter().take(room) {
        let entry = &mut step[place].entry;
        set_state(entry, RolloutCode::Pending, "The sync is requested", now);
        progress.start.push(entry.application.clone());
    }
}

fn max_update(step: &RolloutStep, members: usize) -> Result<usize, Error> {
    let limit = match &step.max_update {
        None => Some(usize::MAX),
        Some(IntOrString::Int(count)) => usize::try_from(*count).ok(),
        Some(IntOrString::String(text)) => match text.strip_suffix('%').map(str::parse::<usize>) {
            Some(Ok(0)) => Some(0),
            Some(percent) => percent.ok().map(|percent| (members.saturating_mul(percent) / 100).max(1)),
            None => text.parse().ok(),
        },
    };
    limit.ok_or_else(|| Error::Choice {
        field: "maxUpdate",
        found: super::to_json(&step.max_update).to_string().replace('"', ""),
        allowed: "a number or a percentage, such as 2 or 25%",
    })
}

fn is_running(application: &Application) -> bool {
    application.status.operation_state.as_ref().is_some_and(|state| !state.phase.is_finished())
}

fn is_syncing(application: &Application) -> bool {
    application.operation.is_some() || is_running(application)
}

/// Whether the status is the result of a comparison of the present spec.
fn is_compared(application: &Application) -> bool {
    let Application { spec, status, .. } = application;
    let sync = status.sync.as_ref().filter(|sync| sync.status != SyncCode::Unknown);
    sync.and_then(|sync| sync.compared_to.as_ref()).is_some_and(|compared| {
        let sources = if compared.sources.is_empty() { compared.source.as_slice() } else { &compared.sources };
        let (was, is) = (&compared.destination, &spec.destination);
        sources == spec.all_sources()
            && was.namespace == is.namespace
            && if is.name.is_empty() { was.server == is.server } else { was.name == is.name }
    })
}

/// Whether its sync was cut short by a pause, or rolled back. It is then owed another once that ends.
fn was_undone(application: &Application) -> bool {
    let record = Record::of(application);
    !is_syncing(application)
        && (record.end_reason() == Some(EndReason::Superseded) || record.releases.rollback.is_some())
}

fn set_state(entry: &mut RolloutEntry, status: RolloutCode, message: &str, now: Time) {
    if entry.status != status || entry.last_transition_time.is_none() {
        entry.last_transition_time = Some(now);
    }
    (entry.status, entry.message) = (status, message.to_owned());
}

/// The Application's entry, brought up to date with what has happened to the Application.
fn advance(application: &Application, previous: Option<&RolloutEntry>, now: Time) -> RolloutEntry {
    use RolloutCode::{Healthy, Pending, Progressing, Waiting};
    let status = &application.status;
    let mut entry = previous.cloned().unwrap_or_default();
    entry.application = application.metadata.name.clone();
    let revisions = status.sync.as_ref().map_or(&[][..], |sync| sync.all_revisions());
    let revisions_changed = std::mem::replace(&mut entry.target_revisions, revisions.to_vec()) != revisions;

    let last_sync = status.operation_state.as_ref();
    let last_result = last_sync.and_then(|state| state.sync_result.as_ref());
    let spec_changed = last_result.is_some_and(|result| result.all_sources() != application.spec.all_sources());
    let never_asked = application.operation.is_none() && last_sync.map(|s| s.started_at) < entry.last_transition_time;
    let synced = status.sync_code() == SyncCode::Synced && !is_syncing(application);
    let (code, message) = match entry.status {
        _ if !is_compared(application) => (Waiting, "The Application has not been compared with its sources yet"),
        _ if synced && status.health_code() == HealthCode::Healthy => {
            (Healthy, "The Application is Synced and Healthy")
        }
        Healthy if !revisions_changed && (synced || !spec_changed) => return entry,
        _ if synced => (Progressing, "The Application is Synced, and not yet Healthy"),
        _ if revisions_changed => (Waiting, "The Application has pending changes"),
        Waiting | Healthy => (Waiting, "The Application has pending changes"),
        _ if was_undone(application) => (Waiting, "The Application has pending changes"),
        Pending if never_asked => (Waiting, "The Application has pending changes"),
        Pending if application.operation.is_some() && !is_running(application) => return entry,
        Pending | Progressing => (Progressing, "The sync has started; the Application is not yet Synced and Healthy"),
    };
    set_state(&mut entry, code, message, now);
    entry
}

/// Turns automated sync off, since the rollout decides when to sync. Its `prune` still says whether those syncs prune.
pub fn hold_automation(application: &mut ApplicationTemplate) {
    if let Some(automated) = application.spec.sync_policy.as_mut().and_then(|policy| policy.automated.as_mut()) {
        automated.enabled = Some(false);
    }
}

/// The sync of one Application, as it was `generated`. It is pinned to the revisions that the earlier steps passed, and
/// to the sources that were found not to be empty.
pub fn operation(generated: &ApplicationTemplate, application: &Application) -> Operation {
    let spec = &generated.spec;
    let (revision, revisions) = application
        .status
        .sync
        .as_ref()
        .map(|sync| (sync.revision.clone(), sync.revisions.clone()))
        .unwrap_or_default();
    let retry = spec.sync_policy.as_ref().and_then(|policy| policy.retry.clone());
    Operation {
        sync: Some(SyncOperation {
            revision,
            revisions,
            source: application.spec.source.clone().filter(|_| application.spec.sources.is_empty()),
            sources: application.spec.sources.clone(),
            prune: spec.automated().is_some_and(|automated| automated.prune == Some(true)),
            sync_options: spec.sync_options().to_vec(),
            ..SyncOperation::default()
        }),
        initiated_by: Initiator { username: "applicationset-controller".into(), automated: true },
        info: vec![NameValue { name: "Reason".into(), value: "The RollingSync has reached this step".into() }],
        // A retry at the newest revision would skip the earlier steps.
        retry: RetryStrategy {
            refresh: false,
            ..retry.unwrap_or(RetryStrategy { limit: 5, ..RetryStrategy::default() })
        },
    }
}
