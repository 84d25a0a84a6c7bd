//! `windlass.dev/depends-on`: automated sync waits for other Applications.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use windlass_api::names::annotation::DEPENDS_ON;
use windlass_api::{Application, ApplicationSource, HealthCode, SyncCode};

use crate::directives::split_list;
use crate::object::ApplicationKey;
use crate::repo_url;
use crate::status::last_revisions;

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
    /// One of the two has not seen the other's commit yet.
    #[error(
        "automated sync waits until the Application {name}, at {theirs}, is at the same commit as this one, at {ours}"
    )]
    OtherCommit { name: String, ours: String, theirs: String },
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
) -> Result<(), Unmet> {
    check_cycle(application, &find)?;
    for reference in of(application) {
        let other = find(&reference).ok_or_else(|| Unmet::Missing(reference.name.clone()))?;
        let name = reference.name;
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
    }
    Ok(())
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
        let verdict = |db: Arc<Application>| check(&web, &["c2".into()], |key| (key.name == "db").then(|| db.clone()));
        assert_eq!(verdict(application("db", "", "c2", "Healthy")), Ok(()));
        assert!(matches!(verdict(application("db", "", "c1", "Healthy")), Err(Unmet::OtherCommit { .. })));
        assert!(matches!(verdict(application("db", "", "c2", "Progressing")), Err(Unmet::NotReady { .. })));
        assert_eq!(
            verdict(application("db", "cache, web", "c2", "Healthy")),
            Err(Unmet::Cycle("web -> db -> web".into()))
        );
    }
}
