//! The triggers and templates that need no configuration. A key of the same name replaces one.
//!
//! A built-in template is no text with gaps: it gives a [`Card`], which each service encodes. So nothing that a commit
//! or an error says can become part of a payload's structure.

use serde::Serialize;
use serde_json::{Value, json};
use sha1::{Digest, Sha1};
use windlass_api::Application;
use windlass_core::conditions::{self, ConditionType};
use windlass_core::object::text;
use windlass_core::record::Record;
use windlass_core::redact;
use windlass_core::release::SetbackStage;
use windlass_reconcile::Hold;

use crate::Subject;
use crate::services::shortened;

const MAX_TEXT_CHARACTERS: usize = 2000;
const MAX_FACT_CHARACTERS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Created,
    Deleted,
    Deployed,
    Degraded,
    SyncFailed,
    SyncRunning,
    SyncUnknown,
    SyncSucceeded,
    ApprovalPending,
    PolicyDenied,
    DriftHealed,
    Held(Hold),
    RollbackDue,
    RollbackFailed,
    RollbackImpossible,
    Resumed,
}

const PER_REVISION: &str = "windlass.syncedRevision";

/// Each with its name, `when` and `oncePer`. The record of what was sent has a hash of `when`, so a change to that text
/// repeats the message for every Application.
pub const TRIGGERS: [(Topic, &str, &str, &str); 18] = [
    (Topic::Created, "on-created", "true", "app.metadata.name"),
    (Topic::Deleted, "on-deleted", "app.metadata.deletionTimestamp != nil", "app.metadata.name"),
    (
        Topic::Deployed,
        "on-deployed",
        "windlass.phase == 'Succeeded' && app.status?.health?.status == 'Healthy'",
        PER_REVISION,
    ),
    (Topic::Degraded, "on-health-degraded", "app.status?.health?.status == 'Degraded'", ""),
    (Topic::SyncFailed, "on-sync-failed", "windlass.phase in ['Error', 'Failed']", ""),
    (Topic::SyncRunning, "on-sync-running", "windlass.phase == 'Running'", PER_REVISION),
    (Topic::SyncUnknown, "on-sync-status-unknown", "app.status?.sync?.status == 'Unknown'", ""),
    (Topic::SyncSucceeded, "on-sync-succeeded", "windlass.phase == 'Succeeded'", PER_REVISION),
    (Topic::ApprovalPending, "on-approval-pending", "windlass.approval != nil", "windlass.approval.id"),
    (Topic::PolicyDenied, "on-policy-denied", "windlass.denial != nil", "windlass.denial.id"),
    (Topic::DriftHealed, "on-drift-healed", "len(windlass.drift) > 0", ""),
    (Topic::Held(Hold::Pause), "on-paused", "windlass.pause != nil", ""),
    (Topic::Held(Hold::Rollback), "on-rolled-back", "windlass.rollbackPhase == 'Succeeded'", ""),
    (Topic::RollbackDue, "on-rollback-due", "windlass.rollbackPhase == 'Due'", ""),
    (Topic::RollbackFailed, "on-rollback-failed", "windlass.rollbackPhase == 'Failed'", ""),
    (Topic::RollbackImpossible, "on-rollback-impossible", "windlass.rollbackPhase == 'Impossible'", ""),
    (Topic::Held(Hold::Dependency), "on-dependency-wait", "windlass.dependency != nil", ""),
    (Topic::Resumed, "on-resumed", "windlass.resumed", ""),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Good,
    Bad,
    Pending,
    Neutral,
}

/// A message as plain text.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Card {
    pub template: &'static str,
    pub application: String,
    pub namespace: String,
    pub title: String,
    pub text: String,
    pub tone: Tone,
    /// Empty where the installation's address is not known.
    pub url: String,
    #[serde(rename = "repoURL")]
    pub repo_url: String,
    pub revision: String,
    pub facts: Vec<Fact>,
}

#[derive(Debug, Serialize)]
pub struct Fact {
    pub name: &'static str,
    pub value: String,
}

fn synced_revisions(application: &Application) -> &[String] {
    let result = application.status.operation_state.as_ref().and_then(|state| state.sync_result.as_ref());
    result.map_or(&[], |result| result.all_revisions())
}

fn compared_revisions(application: &Application) -> &[String] {
    application.status.sync.as_ref().map_or(&[], |sync| sync.all_revisions())
}

fn denials(application: &Application) -> Vec<&str> {
    let found = application.status.conditions.iter().filter(|condition| condition.kind == ConditionType::PolicyError);
    found.map(|condition| condition.message.as_str()).collect()
}

fn short_hash(of: Value) -> String {
    format!("{:.16}", format!("{:x}", Sha1::digest(of.to_string())))
}

/// The variable `windlass`, which every trigger and template may use.
pub fn variables(Subject { application, drift, is_resumed, .. }: &Subject) -> Value {
    let state = application.status.operation_state.as_ref();
    let is_dry_run = state.and_then(|state| state.operation.sync.as_ref()).is_some_and(|sync| sync.dry_run);
    let approval = Record::of(application).hold.map(|hold| {
        let id = short_hash(json!([hold.digest, state.map(|state| state.started_at)]));
        json!({"id": id, "digest": hold.digest, "changes": hold.changes})
    });
    let denial = Some(denials(application)).filter(|reasons| !reasons.is_empty()).map(|reasons| {
        json!({"id": short_hash(json!([compared_revisions(application), application.spec])), "reasons": reasons})
    });
    let drift =
        drift.iter().map(|one| json!({"object": one.key.to_string(), "fields": one.fields, "text": one.to_string()}));
    json!({
        "phase": state.filter(|_| !is_dry_run).map(|state| state.phase),
        "syncedRevision": synced_revisions(application).join(","),
        "approval": approval,
        "denial": denial,
        "pause": Hold::Pause.message(application),
        "rollback": Hold::Rollback.message(application),
        "rollbackPhase": Hold::Rollback.stage(application).map(SetbackStage::as_str),
        "dependency": Hold::Dependency.message(application),
        "resumed": is_resumed,
        "drift": Vec::from_iter(drift),
    })
}

impl Topic {
    pub fn template(self) -> &'static str {
        match self {
            Self::Created => "app-created",
            Self::Deleted => "app-deleted",
            Self::Deployed => "app-deployed",
            Self::Degraded => "app-health-degraded",
            Self::SyncFailed => "app-sync-failed",
            Self::SyncRunning => "app-sync-running",
            Self::SyncUnknown => "app-sync-status-unknown",
            Self::SyncSucceeded => "app-sync-succeeded",
            Self::ApprovalPending => "app-approval-pending",
            Self::PolicyDenied => "app-policy-denied",
            Self::DriftHealed => "app-drift-healed",
            Self::Held(Hold::Pause) => "app-paused",
            Self::Held(Hold::Rollback) => "app-rolled-back",
            Self::RollbackDue => "app-rollback-due",
            Self::RollbackFailed => "app-rollback-failed",
            Self::RollbackImpossible => "app-rollback-impossible",
            Self::Held(Hold::Dependency) => "app-dependency-wait",
            Self::Resumed => "app-resumed",
        }
    }

    /// The revision of the first source that the message is about.
    pub fn revision(self, application: &Application) -> &str {
        let (synced, compared) = (synced_revisions(application).first(), compared_revisions(application).first());
        let is_about_newest = matches!(self, Self::PolicyDenied | Self::SyncUnknown | Self::Held(_) | Self::Resumed);
        let is_about_bad_release = matches!(self, Self::RollbackDue | Self::RollbackFailed | Self::RollbackImpossible);
        synced.filter(|_| !is_about_newest && !is_about_bad_release).or(compared).map_or("", String::as_str)
    }

    /// `commit` is what the repository says of [`Self::revision`], or null.
    pub fn card(self, Subject { application, drift, .. }: &Subject, commit: &Value, base_url: &str) -> Card {
        let (metadata, status) = (&application.metadata, &application.status);
        let operation = || status.operation_state.iter().map(|state| state.message.clone()).collect::<Vec<_>>();
        let rollback = || Vec::from_iter(Hold::Rollback.message(application).map(Into::into));
        let (predicate, tone, lines): (_, _, Vec<String>) = match self {
            Self::Created => ("was created", Tone::Neutral, Vec::new()),
            Self::Deleted => ("is being deleted", Tone::Neutral, Vec::new()),
            Self::Deployed => ("is deployed and Healthy", Tone::Good, Vec::new()),
            Self::Held(hold) => {
                let (predicate, tone) = match hold {
                    Hold::Pause => ("is paused", Tone::Pending),
                    Hold::Rollback => ("is rolled back", Tone::Bad),
                    Hold::Dependency => ("waits for a dependency", Tone::Pending),
                };
                (predicate, tone, Vec::from_iter(hold.message(application).map(Into::into)))
            }
            Self::RollbackDue => ("has a bad release, and is due to be rolled back", Tone::Bad, rollback()),
            Self::RollbackFailed => ("could not be rolled back", Tone::Bad, rollback()),
            Self::RollbackImpossible => ("has a bad release, and nothing to roll back to", Tone::Bad, rollback()),
            Self::Resumed => ("follows its sources again", Tone::Good, Vec::new()),
            Self::SyncRunning => ("is syncing", Tone::Pending, Vec::new()),
            Self::SyncSucceeded => ("has synced", Tone::Good, Vec::new()),
            Self::SyncFailed => ("failed to sync", Tone::Bad, operation()),
            Self::Degraded => ("is Degraded", Tone::Bad, degraded(application)),
            Self::SyncUnknown => {
                let errors = status.conditions.iter().filter(|condition| conditions::is_error(condition));
                ("cannot be compared", Tone::Bad, errors.map(|condition| condition.message.clone()).collect())
            }
            Self::ApprovalPending => (
                "waits for an approval",
                Tone::Pending,
                Record::of(application).hold.map(|hold| hold.changes).unwrap_or_default(),
            ),
            Self::PolicyDenied => {
                ("is denied by a policy", Tone::Bad, denials(application).into_iter().map(Into::into).collect())
            }
            Self::DriftHealed => {
                ("had drifted, and was healed", Tone::Neutral, drift.iter().map(ToString::to_string).collect())
            }
        };
        let url = match self {
            _ if base_url.is_empty() => String::new(),
            Self::ApprovalPending => format!("{}/approvals", base_url.trim_end_matches('/')),
            _ => format!("{}/applications/{}/{}", base_url.trim_end_matches('/'), metadata.namespace, metadata.name),
        };
        let repo_url =
            application.spec.all_sources().first().map(|source| redact::url(&source.repo_url)).unwrap_or_default();
        let revision = self.revision(application).to_owned();
        let facts = [
            ("Project", application.spec.project_name()),
            ("Repository", &repo_url),
            ("Revision", &revision),
            ("Commit", text(&commit["Message"]).lines().next().unwrap_or_default()),
            ("Author", text(&commit["Author"])),
        ];
        let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
        Card {
            template: self.template(),
            application: metadata.name.clone(),
            namespace: metadata.namespace.clone(),
            title: format!("{} {predicate}", metadata.name),
            text: shortened(&lines.join("\n"), MAX_TEXT_CHARACTERS),
            facts: facts.map(|(name, value)| Fact { name, value: shortened(value, MAX_FACT_CHARACTERS) }).collect(),
            tone,
            url,
            repo_url,
            revision,
        }
    }
}

fn degraded(application: &Application) -> Vec<String> {
    let lines = application.status.resources.iter().filter_map(|resource| {
        let health = resource.health.as_ref().filter(|health| health.status == windlass_api::HealthCode::Degraded)?;
        Some(format!("{} {}: {}", resource.kind, resource.name, health.message))
    });
    lines.collect()
}

impl Card {
    /// All but the title, with each text passed through `escape`.
    pub fn body(&self, escape: impl Fn(&str) -> String) -> String {
        let facts = self.facts.iter().map(|Fact { name, value }| format!("{name}: {value}"));
        let lines = [self.text.clone()].into_iter().chain(facts).chain([self.url.clone()]);
        lines.filter(|line| !line.is_empty()).map(|line| escape(&line)).collect::<Vec<_>>().join("\n")
    }

    pub fn color(&self) -> &'static str {
        match self.tone {
            Tone::Good => "#2e9e5b",
            Tone::Bad => "#d64545",
            Tone::Pending => "#e0a020",
            Tone::Neutral => "#6b7a8c",
        }
    }
}
