//! Takes one scenario through both systems, a step at a time.

use serde_json::{Value, json};
use windlass_testbed::{GitServer, Repo};

use super::activity::{Activity, DELETION_APPROVED};
use super::cluster::Cluster;
use super::manifests::{self, Address, Names};
use super::report::{Failure, FailureKind, Outcome};
use super::scenario::{App, Edit, Manifest, Object, Restriction, Scenario, Step};
use super::settle::{Snapshot, Target, settle};
use super::verdict::{Comparison, Observation, Verdict};
use crate::bench::stand::CONTROL_NAMESPACE;
use crate::bench::workload;
use crate::error::Result;

/// Argo CD does not show that a held cascade has been looked at, so it gets more refreshes before Windlass is blamed.
const QUIET_REFRESHES_BEFORE_FAILING: u32 = 8;

/// In Windlass a confirmation covers only what is pending, so each wave and each Application may need its own.
const MAX_CONFIRMATIONS: usize = 6;

struct Run<'a> {
    /// Argo CD's, then Windlass's, as in every pair here.
    clusters: &'a [Cluster; 2],
    names: Names,
    repo: Repo,
    head: String,
    /// The URL paths of the Applications that have been created.
    applications: Vec<String>,
    objects: Vec<Address>,
    comparison: Comparison<Address>,
    outcome: Outcome,
}

/// A scenario ends at its first failure, since the clusters differ from then on.
pub fn scenario(scenario: &Scenario, clusters: &[Cluster; 2], git: &GitServer) -> Result<Outcome> {
    let mut run = Run::start(scenario, clusters, git)?;
    for (step, number) in scenario.steps.iter().zip(1..) {
        run.take(step)?;
        run.compare_and_confirm(step, number)?;
        if run.outcome.failure.is_some() {
            break;
        }
    }
    run.remove_applications()?;
    Ok(run.outcome)
}

fn collection(plural: &str) -> String {
    format!("/apis/argoproj.io/v1alpha1/namespaces/{CONTROL_NAMESPACE}/{plural}")
}

fn application_path(names: &Names, app: App) -> String {
    format!("{}/{}", collection("applications"), names.app(app))
}

impl<'a> Run<'a> {
    fn start(scenario: &Scenario, clusters: &'a [Cluster; 2], git: &GitServer) -> Result<Self> {
        let names = Names::new(scenario.number);
        let mut namespaces = vec![names.base.clone()];
        namespaces.extend(scenario.uses_second_namespace().then(|| names.second_namespace()));
        let mut objects = Vec::new();
        for object in scenario.objects() {
            objects.extend(namespaces.iter().map(|namespace| names.address(object, namespace)));
        }
        objects.dedup();
        for cluster in clusters {
            for name in &namespaces {
                cluster.create("/api/v1/namespaces", &workload::object("v1", "Namespace", name, json!({})))?;
            }
            cluster.create(&collection("appprojects"), &names.project(Restriction::Nothing))?;
        }
        let repo = git.repo(&names.base)?;
        for app in [App::Main, App::Other] {
            repo.write(&format!("{}/README", manifests::directory(app)), "Git keeps no empty directory.\n");
        }
        let (head, comparison, outcome) = (String::new(), Comparison::new(), Outcome::default());
        Ok(Self { clusters, names, repo, head, applications: Vec::new(), objects, comparison, outcome })
    }

    fn on_both(&self, action: impl Fn(&Cluster) -> Result<()>) -> Result<()> {
        self.clusters.iter().try_for_each(action)
    }

    fn take(&mut self, step: &Step) -> Result<()> {
        let (names, url) = (&self.names, self.repo.url());
        let patch = |path: String, patch: Value| self.on_both(|cluster| cluster.patch(&path, &patch));
        let create_by_hand = |cluster: &Cluster, object: Object, body: &Value| {
            cluster.create_if_possible(&names.address(object, &names.base).collection(), body)
        };
        match step {
            Step::Commit(edits) => {
                self.commit(edits);
                Ok(())
            }
            Step::CreateApp(app, spec) => {
                let mut application = names.application(*app, spec, url);
                application["metadata"]["finalizers"] = json!(spec.finalizer.as_slice());
                self.on_both(|cluster| cluster.create(&collection("applications"), &application))?;
                self.applications.push(application_path(names, *app));
                Ok(())
            }
            Step::UpdateApp(app, spec) => patch(application_path(names, *app), names.application(*app, spec, url)),
            Step::Sync(app, request) => patch(application_path(names, *app), names.operation(request, &self.head)),
            Step::DeleteApp(app) => self.on_both(|cluster| cluster.delete(&application_path(names, *app))),
            Step::CreateByHand(object) => {
                self.on_both(|cluster| create_by_hand(cluster, *object, &names.object(&Manifest::plain(*object))))
            }
            Step::EditLive(object, edit) => self.where_live_on_both(*object, |cluster, path, live| {
                cluster.patch(path, &names.live_patch(*edit, live, &cluster.owner))
            }),
            Step::CopyTracking(object) => self.where_live_on_both(*object, |cluster, _, live| {
                create_by_hand(cluster, Object::Copy, &names.copy_of(live))
            }),
            Step::Restrict(restriction) => {
                patch(format!("{}/{}", collection("appprojects"), names.base), names.project(*restriction))
            }
            Step::ExcludeWidgets => self.on_both(|cluster| cluster.exclude_group(&names.widget_group())),
        }
    }

    fn commit(&mut self, edits: &[Edit]) {
        let file = |app: App, object: Object| format!("{}/{object:?}.yaml", manifests::directory(app));
        for edit in edits {
            match edit {
                Edit::Declare(app, manifest) => {
                    self.repo.write_objects(&file(*app, manifest.object), &[self.names.object(manifest)])
                }
                Edit::Remove(app, object) => self.repo.remove(&file(*app, *object)),
            };
        }
        self.head = self.repo.commit();
    }

    /// An edit that only one system gets would be a difference of the run's own making.
    fn where_live_on_both(&self, object: Object, action: impl Fn(&Cluster, &str, &Value) -> Result<()>) -> Result<()> {
        let [argo_cd, windlass] = self.clusters;
        for path in self.objects.iter().filter(|address| address.object == object).map(Address::path) {
            if let (Some(on_argo_cd), Some(on_windlass)) = (argo_cd.get(&path)?, windlass.get(&path)?) {
                action(argo_cd, &path, &on_argo_cd)?;
                action(windlass, &path, &on_windlass)?;
            }
        }
        Ok(())
    }

    /// Compares while deletions wait for confirmation, and again once they have it. No wait lasts into the next step:
    /// there Windlass would replace the waiting sync with that of a newer commit, on purpose, and Argo CD would not.
    fn compare_and_confirm(&mut self, step: &Step, number: usize) -> Result<()> {
        for confirmations in 0..=MAX_CONFIRMATIONS {
            let (snapshots, lost) = self.compare(*step == Step::ExcludeWidgets)?;
            let is_waiting = snapshots.each_ref().map(|snapshot| snapshot.activity != Activity::Idle);
            let is_unsettled = snapshots.iter().any(|snapshot| snapshot.activity == Activity::Busy)
                || (confirmations == MAX_CONFIRMATIONS && is_waiting.contains(&true));
            if is_unsettled || !lost.is_empty() {
                let kind = if lost.is_empty() { FailureKind::Unsettled } else { FailureKind::Deleted(lost) };
                let states = self.clusters.iter().map(Cluster::name).zip(snapshots).collect();
                self.outcome.failure = Some(Failure { step: number, was_confirmed: confirmations > 0, kind, states });
                return Ok(());
            }
            if !is_waiting.contains(&true) {
                // Argo CD would take the annotation for a confirmation of a sync that starts within the same second.
                return if confirmations == 0 { Ok(()) } else { self.on_both(|cluster| self.confirm(cluster, None)) };
            }
            for (cluster, _) in self.clusters.iter().zip(is_waiting).filter(|(_, is_waiting)| *is_waiting) {
                self.confirm(cluster, Some(jiff::Timestamp::now().to_string()))?;
            }
        }
        Ok(())
    }

    fn confirm(&self, cluster: &Cluster, time: Option<String>) -> Result<()> {
        let patch = json!({"metadata": {"annotations": {DELETION_APPROVED: time}}});
        self.applications.iter().try_for_each(|path| cluster.patch(path, &patch))
    }

    /// Returns the state of both systems, and the objects that Windlass alone has deleted.
    fn compare(&mut self, awaits_exclusion: bool) -> Result<([Snapshot; 2], Vec<Address>)> {
        let [argo_cd, windlass] = self.clusters;
        let target =
            Target { applications: &self.applications, objects: &self.objects, head: &self.head, awaits_exclusion };
        let (on_argo_cd, on_windlass) = std::thread::scope(|scope| {
            let on_argo_cd = scope.spawn(|| settle(argo_cd, target, 1));
            let on_windlass = settle(windlass, target, 1);
            (super::join(on_argo_cd), on_windlass)
        });
        let mut snapshots = [on_argo_cd?, on_windlass?];
        let mut requests = Vec::new();
        for address in &self.objects {
            requests.push([argo_cd.take_delete_request(address)?, windlass.take_delete_request(address)?]);
        }
        let judge = |comparison: &mut Comparison<Address>, snapshots: &[Snapshot; 2]| -> Vec<Verdict> {
            let observe = |side: usize, index: usize| Observation {
                uid: snapshots[side].uids[index].clone(),
                was_delete_requested: requests[index][side],
            };
            let objects = self.objects.iter().cloned().enumerate();
            objects.map(|(index, address)| comparison.judge(address, &observe(0, index), &observe(1, index))).collect()
        };
        let is_suspect = judge(&mut self.comparison.clone(), &snapshots).contains(&Verdict::OnlyWindlassDeleted);
        if is_suspect && snapshots[0].activity != Activity::Busy {
            snapshots[0] = settle(argo_cd, target, QUIET_REFRESHES_BEFORE_FAILING)?;
        }
        // What an Argo CD that is still busy has not deleted yet is no evidence.
        if snapshots[0].activity == Activity::Busy {
            return Ok((snapshots, Vec::new()));
        }
        let mut lost = Vec::new();
        for (address, verdict) in self.objects.iter().zip(judge(&mut self.comparison, &snapshots)) {
            match verdict {
                Verdict::Same => {}
                Verdict::OnlyArgoCdDeleted => self.outcome.kept_by_windlass_alone += 1,
                Verdict::OnlyWindlassDeleted => lost.push(address.clone()),
            }
        }
        self.outcome.deletions = self.comparison.deletions();
        Ok((snapshots, lost))
    }

    /// Those that a failure leaves would take time from the other scenarios.
    fn remove_applications(&self) -> Result<()> {
        self.on_both(|cluster| {
            self.applications.iter().try_for_each(|path| {
                cluster.delete(path)?;
                cluster.patch(path, &json!({"metadata": {"finalizers": null}}))
            })
        })
    }
}
