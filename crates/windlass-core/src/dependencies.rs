//! `windlass.dev/depends-on` and `windlass.dev/soak`: automated sync waits for other Applications.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use windlass_api::names::annotation::{DEPENDS_ON, SOAK};
use windlass_api::{Application, ApplicationSource, HealthCode, SyncCode};

use crate::directives::split_list;
use crate::object::ApplicationKey;
use crate::pause::Pause;
use crate::record::Record;
use crate::status::last_revisions;
use crate::sync::lifecycle;
use crate::{duration, repo_url};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unmet {
    #[error("the Applications depend on one another in a cycle: {0}; remove one of them from {DEPENDS_ON}")]
    Cycle(String),
    #[error("automated sync waits for the Application {0}, which does not exist")]
    Missing(String),
    #[error("automated sync waits for the Application {name}, which is {sync} and {health}")]
    NotReady { name: String, sync: SyncCode, health: HealthCode },
    #[error("automated sync waits for the Application {0} to finish its sync")]
    Syncing(String),
    #[error("automated sync waits for the Application {0}, which is paused")]
    Paused(String),
    #[error("automated sync waits for the Application {0}, which is rolled back")]
    RolledBack(String),
    #[error(
        "automated sync waits for the Application {name} to stay Synced and Healthy until {until}, which is {left:#} more"
    )]
    Soaking { name: String, until: Timestamp, left: SignedDuration },
    #[error("automated sync waits, since {SOAK} must be a duration such as 30m")]
    InvalidSoak,
    /// One of the two has not seen the other's commit yet.
    #[error(
        "automated sync waits until the Application {name}, at {theirs}, is at the same commit as this one, at {ours}"
    )]
    OtherCommit { name: String, ours: String, theirs: String },
}

impl Unmet {
    /// Whether no wait can end it.
    pub fn is_error(&self) -> bool {
        matches!(self, Self::Cycle(_) | Self::InvalidSoak)
    }
}

/// Over a minute it is in whole minutes, so that the status need not be written more often.
fn time_left(until: Timestamp, now: Timestamp) -> SignedDuration {
    let seconds = until.duration_since(now).unsigned_abs().as_secs().max(1);
    let shown = if seconds > 60 { seconds.next_multiple_of(60) } else { seconds };
    SignedDuration::from_secs(shown.try_into().unwrap_or(i64::MAX))
}

/// A bare name means the Application's own namespace; `NAMESPACE/NAME` another.
pub fn of(application: &Application) -> Vec<ApplicationKey> {
    let reference = |entry: &str| {
        let (namespace, name) = entry.split_once('/').unwrap_or((&application.metadata.namespace, entry));
        ApplicationKey { namespace: namespace.to_owned(), name: name.to_owned() }
    };
    split_list(application.metadata.annotation(DEPENDS_ON).unwrap_or_default()).map(reference).collect()
}

/// Every Application that [`check`] looks up: the dependencies that exist, and theirs.
pub fn closure(
    application: &Application,
    mut find: impl FnMut(&ApplicationKey) -> Option<Arc<Application>>,
) -> HashMap<ApplicationKey, Arc<Application>> {
    let (mut open, mut found) = (of(application), HashMap::new());
    while let Some(key) = open.pop() {
        if !found.contains_key(&key)
            && let Some(other) = find(&key)
        {
            open.extend(of(&other));
            found.insert(key, other);
        }
    }
    found
}

/// `revisions` are what the Application's sources resolve to now.
pub fn check(
    application: &Application,
    revisions: &[String],
    find: impl Fn(&ApplicationKey) -> Option<Arc<Application>>,
    now: Timestamp,
) -> Result<(), Unmet> {
    check_cycle(application, &find)?;
    let soak = application.metadata.annotation(SOAK).map(|text| duration::parse(text.trim()));
    let soak = soak.transpose().map_err(|_| Unmet::InvalidSoak)?.filter(SignedDuration::is_positive);
    let mut last_to_soak = None;
    for reference in of(application) {
        let other = find(&reference).ok_or_else(|| Unmet::Missing(reference.name.clone()))?;
        let (name, releases) = (reference.name, Record::of(&other).releases);
        if Pause::of(&other, now).is_some() {
            return Err(Unmet::Paused(name));
        } else if releases.rollback.is_some() {
            return Err(Unmet::RolledBack(name));
        }
        let theirs = || other.spec.all_sources().iter().zip(last_revisions(&other));
        for (source, ours) in application.spec.all_sources().iter().zip(revisions) {
            if let Some((_, theirs)) =
                theirs().find(|(their_source, theirs)| is_same_line(source, their_source) && *theirs != ours)
            {
                return Err(Unmet::OtherCommit { name, ours: ours.clone(), theirs: theirs.clone() });
            }
        }
        // A status that is about an earlier spec says nothing.
        let sync = if last_revisions(&other).is_empty() { SyncCode::Unknown } else { other.status.sync_code() };
        match (sync, other.status.health_code()) {
            (SyncCode::Synced, HealthCode::Healthy) if other.operation.is_some() => return Err(Unmet::Syncing(name)),
            (SyncCode::Synced, HealthCode::Healthy) => {}
            (sync, health) => return Err(Unmet::NotReady { name, sync, health }),
        }
        if let Some(soak) = soak {
            let since = releases.steady_since(&other.status).or(other.metadata.creation_timestamp).unwrap_or_default();
            last_to_soak = last_to_soak.max(Some((lifecycle::end_of(since, soak), name)));
        }
    }
    match last_to_soak {
        Some((until, name)) if now < until => Err(Unmet::Soaking { name, until, left: time_left(until, now) }),
        _ => Ok(()),
    }
}

/// Whether both follow the same revision of the same repository.
fn is_same_line(a: &ApplicationSource, b: &ApplicationSource) -> bool {
    let line = |source: &ApplicationSource| {
        let revision = source.target_revision.trim_start_matches("refs/heads/");
        (
            repo_url::identity(&source.repo_url),
            source.chart.clone(),
            if revision.is_empty() { "HEAD" } else { revision }.to_owned(),
        )
    };
    line(a) == line(b)
}

fn check_cycle(
    application: &Application,
    find: &impl Fn(&ApplicationKey) -> Option<Arc<Application>>,
) -> Result<(), Unmet> {
    let own = ApplicationKey::of(&application.metadata);
    let mut open: Vec<(ApplicationKey, String)> =
        of(application).into_iter().map(|next| (next, own.name.clone())).collect();
    let mut seen = HashSet::new();
    while let Some((reference, path)) = open.pop() {
        let path = format!("{path} -> {}", reference.name);
        if reference == own {
            return Err(Unmet::Cycle(path));
        }
        if let Some(other) = find(&reference).filter(|_| seen.insert(reference)) {
            open.extend(of(&other).into_iter().map(|next| (next, path.clone())));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use windlass_api::names::annotation;

    use super::*;

    fn application(name: &str, depends_on: &str, revision: &str, health: &str) -> Arc<Application> {
        let source = json!({"repoURL": "https://host/shop.git", "path": name});
        serde_json::from_value(json!({
            "metadata": {"name": name, "annotations": {DEPENDS_ON: depends_on}},
            "spec": {"source": source},
            "status": {"sync": {"status": "Synced", "revision": revision, "comparedTo": {"source": source}}, "health": {"status": health}},
        }))
        .unwrap()
    }

    #[test]
    fn a_dependency_must_be_healthy_at_the_same_commit_and_not_lead_back() {
        let web = application("web", "db", "c2", "Missing");
        let verdict = |db: Arc<Application>| {
            check(&web, &["c2".into()], |key| (key.name == "db").then(|| db.clone()), Timestamp::UNIX_EPOCH)
        };
        assert_eq!(verdict(application("db", "", "c2", "Healthy")), Ok(()));
        assert!(matches!(verdict(application("db", "", "c1", "Healthy")), Err(Unmet::OtherCommit { .. })));
        assert!(matches!(verdict(application("db", "", "c2", "Progressing")), Err(Unmet::NotReady { .. })));
        assert_eq!(
            verdict(application("db", "cache, web", "c2", "Healthy")),
            Err(Unmet::Cycle("web -> db -> web".into()))
        );
    }

    #[test]
    fn a_soak_counts_from_the_last_change_or_break_and_a_paused_dependency_holds() {
        let at = |minute: i64| Timestamp::from_second(minute * 60).unwrap();
        let verdict = |soak: &str, edit: &dyn Fn(&mut Application), minute| {
            let [mut web, mut db] = [application("web", "db", "c2", "Missing"), application("db", "", "c2", "Healthy")]
                .map(Arc::unwrap_or_clone);
            web.metadata.annotations.insert(SOAK.into(), soak.into());
            db.status.history = serde_json::from_value(json!([{"id": 1, "deployedAt": at(10)}])).unwrap();
            edit(&mut db);
            check(&web, &["c2".into()], |_| Some(db.clone().into()), at(minute)).err().map(|unmet| unmet.to_string())
        };
        let annotated = |name: &'static str, value: String| {
            move |db: &mut Application| drop(db.metadata.annotations.insert(name.into(), value.clone()))
        };
        assert!(verdict("30m", &|_| {}, 20).unwrap().ends_with("until 1970-01-01T00:40:01Z, which is 21m more"));
        assert_eq!(verdict("30m", &|_| {}, 41), None);
        let recovered =
            |db: &mut Application| db.status.health.as_mut().unwrap().last_transition_time = Some(at(15).into());
        assert!(verdict("30m", &recovered, 41).is_some());
        let synced_again = annotated(annotation::RECORD, json!({"version": 1, "changedAt": at(1)}).to_string());
        assert_eq!(verdict("30m", &synced_again, 32), None);
        assert!(
            verdict("30m", &annotated(annotation::PAUSED_UNTIL, "resumed".into()), 99).unwrap().ends_with("paused")
        );
        assert!(verdict("half an hour", &|_| {}, 99).unwrap().contains("must be a duration"));
    }
}
