//! Everything that one pass knows, as plain data.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use jiff::{SignedDuration, Timestamp};
use windlass_api::{Application, Condition};
use windlass_core::approval::ApprovalKey;
use windlass_core::desired::Desired;
use windlass_core::item::Item;
use windlass_core::namespaces::Namespaces;
use windlass_core::object::ApplicationKey;
use windlass_core::settings::Settings;
use windlass_core::status::Comparison;
use windlass_policy::{Policies, Verdict};

use crate::ownership::Ruling;
use crate::plan::Changes;
use crate::{Admitted, Answer, PlanError, ReconcileError};

/// A moment on both clocks. What is stored has the time of day, and what is only compared has the steady one.
#[derive(Clone, Copy, Debug)]
pub struct Now {
    pub time: Timestamp,
    pub instant: Instant,
}

/// What stays the same for as long as the process runs.
pub struct Installation {
    pub namespaces: Namespaces,
    pub approval_key: ApprovalKey,
    pub sync_timeout: Option<SignedDuration>,
}

pub struct Snapshot {
    pub installation: Arc<Installation>,
    pub settings: Arc<Settings>,
    pub policies: Arc<Policies>,
    pub application: Arc<Application>,
    /// When someone else's last change to the Application arrived.
    pub changed_at: Instant,
    /// The operation's timeout and retries go by this, so that they do not change what the pass is about halfway.
    pub taken_at: Timestamp,
    /// A random number, from which a new operation takes its id.
    pub nonce: u64,
    pub sources: SourceState,
    /// None while the notifier has not looked at the Application.
    pub notification_warnings: Option<Vec<String>>,
    pub(crate) answers: Answers,
}

/// How far the spec's sources have been read. It is known even where the cluster is not.
#[derive(Clone, Default)]
pub struct SourceState {
    /// What the last good render declares.
    pub desired: Option<Arc<Desired>>,
    /// The revisions of that render, one for each source.
    pub revisions: Vec<String>,
    /// The last attempt to fetch began after this.
    pub fetched_since: Option<Instant>,
    /// When a poll fell due that has not been served.
    pub poll_due: Option<Instant>,
    pub has_error: bool,
    /// Whether that error says nothing of what the sources hold.
    pub is_unread: bool,
    /// The commits at which the sources began to fail.
    pub broke_at: Vec<String>,
    /// When they were seen to, unless that was before this process began.
    pub broke_when: Option<Instant>,
}

/// The sources beside the cluster.
pub struct Compared {
    pub admitted: Admitted,
    /// What the spec's sources hold.
    pub head: Version,
    /// What the running operation syncs to, where that is something else.
    pub pinned: Option<Version>,
}

pub struct Version {
    pub desired: Option<Arc<Desired>>,
    /// Why `desired` is not what the sources hold now.
    pub error: Option<Condition>,
    pub comparison: Comparison,
}

/// Each is absent until it has been asked for.
#[derive(Default)]
pub(crate) struct Answers {
    pub compared: Option<Result<Compared, ReconcileError>>,
    pub ruling: Option<Ruling>,
    pub manifest_verdicts: Option<(Vec<Verdict>, bool)>,
    pub has_same_manifests: bool,
    pub dependencies: Option<HashMap<ApplicationKey, Arc<Application>>>,
    pub deployed: Option<Option<Arc<Desired>>>,
    pub deployed_items: Option<Option<Vec<Item>>>,
    pub has_namespace: Option<bool>,
    pub safeguards: Option<Result<Vec<Verdict>, PlanError>>,
    pub changes: Option<Result<Changes, PlanError>>,
}

impl SourceState {
    /// The commits that it last rendered, and those that it could not.
    pub fn commits(&self) -> Vec<String> {
        [self.revisions.as_slice(), &self.broke_at].concat()
    }
}

impl Version {
    pub fn items(&self) -> &[Item] {
        self.comparison.items.as_deref().unwrap_or_default()
    }

    /// Empty where nothing could be rendered.
    pub fn revisions(&self) -> &[String] {
        self.comparison.rendered.as_ref().map_or(&[], |rendered| &rendered.revisions)
    }
}

impl Snapshot {
    /// The sources count as unread, the Application as just changed, and the nonce as zero, until those fields are set.
    pub fn new(
        installation: Arc<Installation>,
        settings: Arc<Settings>,
        policies: Arc<Policies>,
        application: Arc<Application>,
        now: Now,
    ) -> Self {
        let (sources, notification_warnings, answers) = Default::default();
        let (changed_at, taken_at) = (now.instant, now.time);
        Self {
            installation,
            settings,
            policies,
            application,
            changed_at,
            taken_at,
            nonce: 0,
            sources,
            notification_warnings,
            answers,
        }
    }

    /// The items of the spec's sources or of the operation's, once they have been compared.
    pub fn items(&self, of_pinned: bool) -> &[Item] {
        let Some(Ok(Compared { head, pinned, .. })) = &self.answers.compared else { return &[] };
        pinned.as_ref().filter(|_| of_pinned).unwrap_or(head).items()
    }

    /// Adds the answer to a [`crate::Request`].
    pub fn add(&mut self, answer: Answer) {
        let answers = &mut self.answers;
        let compared = answers.compared.as_mut().and_then(|compared| compared.as_mut().ok());
        match answer {
            Answer::Compared(compared) => answers.compared = Some(*compared),
            Answer::Ruling(ruling) => {
                let versions = compared.into_iter().flat_map(|both| both.pinned.iter_mut().chain([&mut both.head]));
                for item in versions.flat_map(|version| version.comparison.items.iter_mut().flatten()) {
                    item.note_claims(|key| ruling.claims.get(key).cloned());
                }
                answers.ruling = Some(ruling);
            }
            Answer::ManifestVerdicts { verdicts, awaits_quota } => {
                answers.manifest_verdicts = Some((verdicts, awaits_quota));
            }
            Answer::SameManifests(is_same) => {
                compared.into_iter().for_each(|compared| compared.head.comparison.is_as_last_synced = is_same);
                answers.has_same_manifests = true;
            }
            Answer::Dependencies(found) => answers.dependencies = Some(found),
            Answer::Deployed(desired) => answers.deployed = Some(desired),
            Answer::DeployedItems(items) => answers.deployed_items = Some(items),
            Answer::HasNamespace(exists) => answers.has_namespace = Some(exists),
            Answer::Safeguards(verdicts) => answers.safeguards = Some(verdicts),
            Answer::Changes(changes) => answers.changes = Some(changes),
        }
    }
}
