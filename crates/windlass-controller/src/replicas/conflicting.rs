//! Keeps Windlass from reconciling beside Argo CD's controller.
//!
//! Its Pod in the same namespace gives it away. One that runs anywhere else is found by a probe: Windlass asks for a
//! refresh of an Application that it holds, leaves that alone, and sees whether someone serves it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{Notify, watch as channel};
use tokio::time::sleep;
use windlass_api::Application;
use windlass_api::names::annotation::REFRESH;
use windlass_cluster::watch::{self, Event, Watch};
use windlass_cluster::{ApiError, Resource};
use windlass_core::object::{ApplicationKey, text};
use windlass_core::{conflicting_controller, spec};

use crate::Controller;
use crate::tasks::Task;
use windlass_core::shards::shard_of;
use windlass_store::leases::Kind;
use windlass_store::{applications_in, mirror};

const ARGO_CD_CONTROLLER: &str = "app.kubernetes.io/name=argocd-application-controller";

/// How long an answer is waited for. One that has answered before gets longer, since it may only be busy.
const PATIENCE: Duration = Duration::from_secs(3);
const PATIENCE_ONCE_FOUND: Duration = Duration::from_secs(15);
const LOOK_INTERVAL: Duration = Duration::from_millis(250);
const PROBE_INTERVAL: Duration = Duration::from_secs(5);

/// Longer than it takes to get a dead controller's shards.
const WAIT_FOR_A_SHARD: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct ConflictingController {
    is_ruled_out: AtomicBool,
    is_found: AtomicBool,
    suspected: Mutex<Option<ApplicationKey>>,
    suspicion: Notify,
}

/// What one way of looking has shown.
#[derive(Clone, Default, PartialEq)]
enum Evidence {
    #[default]
    Pending,
    None,
    Found(String),
}

impl ConflictingController {
    pub fn is_ruled_out(&self) -> bool {
        self.is_ruled_out.load(Ordering::Relaxed)
    }

    pub fn is_found(&self) -> bool {
        self.is_found.load(Ordering::Relaxed)
    }

    /// Someone else has stored a comparison in this Application.
    pub fn suspect(&self, key: &ApplicationKey) {
        *self.suspected.lock() = Some(key.clone());
        self.suspicion.notify_one();
    }
}

pub fn start(controller: &Arc<Controller>) {
    let last_at_work = {
        let leases = controller.store.leases.known();
        leases.of(Kind::Controller).filter(|lease| !lease.notes.is_wary).filter_map(|lease| lease.renewed_at).max()
    };
    let applications = controller.store.applications.all();
    let is_suspected = conflicting_controller::may_be_at_work(applications.iter().map(Arc::as_ref), last_at_work);
    let controller = controller.clone();
    tokio::spawn(async move {
        let (pods, answers) = (channel::Sender::default(), channel::Sender::default());
        tokio::join!(
            follow_pods(&controller, &pods),
            keep_asking(&controller, is_suspected, &answers),
            judge(&controller, pods.subscribe(), answers.subscribe()),
        );
    });
}

async fn judge(
    controller: &Controller,
    mut pods: channel::Receiver<Evidence>,
    mut answers: channel::Receiver<Evidence>,
) {
    let conflicting = &controller.replicas.conflicting;
    loop {
        let evidence = (pods.borrow_and_update().clone(), answers.borrow_and_update().clone());
        let sign = match &evidence {
            (Evidence::Found(sign), _) | (_, Evidence::Found(sign)) => Some(sign),
            _ => None,
        };
        match (sign, conflicting.is_found.swap(sign.is_some(), Ordering::Relaxed)) {
            (Some(sign), false) => tracing::error!(
                "Windlass reconciles nothing while Argo CD's application controller is running: {sign}; stop that controller, and Windlass begins by itself"
            ),
            (None, true) => tracing::info!("Argo CD's application controller has stopped"),
            _ => {}
        }
        conflicting.is_ruled_out.store(evidence == (Evidence::None, Evidence::None), Ordering::Relaxed);
        controller.store.shards.changed.notify_one();
        tokio::select! { _ = pods.changed() => {}, _ = answers.changed() => {} }
    }
}

async fn follow_pods(controller: &Controller, evidence: &channel::Sender<Evidence>) {
    let watch = Watch {
        selector: ARGO_CD_CONTROLLER.into(),
        ..Resource::core("pods", &controller.store.namespaces.control_plane).into()
    };
    let parse = |json: &str| {
        let pod = watch::value(json)?;
        Ok(Some((text(&pod["metadata"]["name"]).to_owned(), pod["status"]["phase"] == "Running")))
    };
    let mut pods: Option<BTreeMap<String, bool>> = None;
    watch::follow(&controller.store.api, &watch, parse, |event| {
        match event {
            // The probe finds it all the same.
            Event::Failed(error) if error.code() == Some(403) => pods = None,
            event => {
                if !mirror(&mut pods, event, "Pods") {
                    return;
                }
            }
        }
        let running = pods.iter().flatten().find(|(_, is_running)| **is_running);
        evidence
            .send_replace(running.map_or(Evidence::None, |(name, _)| Evidence::Found(format!("see the Pod {name}"))));
    })
    .await;
}

async fn keep_asking(controller: &Controller, mut is_suspected: bool, evidence: &channel::Sender<Evidence>) {
    let conflicting = &controller.replicas.conflicting;
    loop {
        if !is_suspected {
            evidence.send_replace(Evidence::None);
            conflicting.suspicion.notified().await;
        }
        let was_found = matches!(*evidence.borrow(), Evidence::Found(_));
        let Some((task, application)) = subject(controller).await else {
            is_suspected = false;
            continue;
        };
        task.is_left_alone.store(true, Ordering::Relaxed);
        let answer = ask(controller, &application, if was_found { PATIENCE_ONCE_FOUND } else { PATIENCE }).await;
        is_suspected = answer != Ok(Some(false));
        if answer == Ok(Some(true)) && !was_found {
            controller.store.events.emit(&application, &[windlass_reconcile::Event::ConflictingController]);
            let sign = format!("something else has served a refresh of the Application {}", task.key.name);
            evidence.send_replace(Evidence::Found(sign));
        } else if let Err(error) = &answer {
            tracing::warn!(%error, "cannot find out whether Argo CD is running; trying again");
        } else if !is_suspected {
            evidence.send_replace(Evidence::None);
        }
        task.is_left_alone.store(false, Ordering::Relaxed);
        task.wake();
        sleep(if answer == Ok(None) { LOOK_INTERVAL } else { PROBE_INTERVAL }).await;
    }
}

/// Whether no other Windlass would serve the Application.
fn is_leased(controller: &Controller, application: &Application) -> bool {
    let shard = controller.store.shards.get(shard_of(application, &controller.store.settings.borrow().clone()));
    shard.is_some_and(|shard| shard.is_leased.load(Ordering::Relaxed))
}

/// The Application that gave cause, or else the one that was compared last.
async fn subject(controller: &Controller) -> Option<(Arc<Task>, Arc<Application>)> {
    let (suspected, started) = (controller.replicas.conflicting.suspected.lock().take(), Instant::now());
    loop {
        let clusters = controller.store.settings.borrow().clusters.clone();
        let all =
            controller.tasks.all().into_iter().filter_map(|task| Some((task.clone(), task.stored()?.application)));
        let served: Vec<_> = all.filter(|(_, application)| !spec::is_skipped(application, &clusters)).collect();
        let is_hopeless = served.is_empty() || started.elapsed() > WAIT_FOR_A_SHARD;
        let found = served.into_iter().filter(|(_, application)| is_leased(controller, application)).max_by_key(
            |(task, application)| (Some(&task.key) == suspected.as_ref(), application.status.reconciled_at),
        );
        if found.is_some() || is_hopeless {
            return found;
        }
        sleep(LOOK_INTERVAL).await;
    }
}

/// Whether the refresh was served. None where the Application went, or passed to another controller.
async fn ask(controller: &Controller, application: &Application, patience: Duration) -> Result<Option<bool>, ApiError> {
    let (key, metadata) = (ApplicationKey::of(&application.metadata), &application.metadata);
    let kind = metadata.annotation(REFRESH).unwrap_or("normal");
    let patch = json!({"metadata": {"uid": metadata.uid, "annotations": {REFRESH: kind}}});
    match controller.store.api.merge_patch(&applications_in(&key.namespace), &key.name, &patch).await {
        Err(error) if matches!(error.code(), Some(404 | 409 | 422)) => return Ok(None),
        outcome => drop(outcome?),
    }
    let started = Instant::now();
    while started.elapsed() < patience {
        sleep(LOOK_INTERVAL).await;
        let found = controller.store.api.get(&applications_in(&key.namespace), &key.name).await?;
        let Some(found) = found.filter(|found| found["metadata"]["uid"] == metadata.uid) else { return Ok(None) };
        if found["metadata"]["annotations"][REFRESH].is_null() {
            return Ok((found["spec"]["destination"] == json!(application.spec.destination)
                && is_leased(controller, application))
            .then_some(true));
        }
    }
    Ok(Some(false))
}
