//! Turns what happens to an Application or an ApplicationSet into log lines, Kubernetes Events and counts.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{self, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{self as meta, Time};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use windlass_api::{Application, ObjectMeta, StringMap, names};
use windlass_cluster::{Api, Resource};
use windlass_core::object::text;
use windlass_core::settings::Settings;
use windlass_policy::Verdict;
use windlass_reconcile::Event;

use crate::{Change, Observers, Projects, Role, StatusWriter, Store};

/// Events beyond this backlog are logged and counted only. A sync never waits for one.
const BACKLOG: usize = 4096;
const MAX_MESSAGE_BYTES: usize = 1024;

/// One rule may match thousands of objects, whose Events would crowd out those of all other Applications.
const MAX_VERDICTS_AT_ONCE: usize = 50;

pub struct Events {
    queue: mpsc::Sender<String>,
    verdicts: Family<[(&'static str, String); 3], Counter>,
    dropped: Counter,
    settings: watch::Receiver<Arc<Settings>>,
    projects: Arc<Projects>,
    observers: Observers,
}

/// What a Kubernetes Event says.
pub struct Note<'a> {
    pub reason: &'a str,
    pub message: String,
    pub is_warning: bool,
}

impl Events {
    pub(crate) fn start(
        api: Api,
        writer: StatusWriter,
        settings: watch::Receiver<Arc<Settings>>,
        projects: Arc<Projects>,
        observers: Observers,
    ) -> Self {
        let ((queue, mut queued), dropped) = (mpsc::channel::<String>(BACKLOG), Counter::default());
        let refused = dropped.clone();
        tokio::spawn(async move {
            while let Some(event) = queued.recv().await {
                let event: Value = serde_json::from_str(&event).unwrap_or_default();
                let _turn = writer.turn().await;
                if let Err(error) =
                    api.create(&Resource::core("events", text(&event["metadata"]["namespace"])), &event).await
                {
                    refused.inc();
                    tracing::warn!(%error, "cannot create an Event");
                }
            }
        });
        Self { queue, verdicts: Family::default(), dropped, settings, projects, observers }
    }

    pub fn register_metrics(&self, registry: &mut Registry) {
        registry.register("windlass_policy_verdicts", "The verdicts of ChangePolicy rules", self.verdicts.clone());
        registry.register(
            "windlass_events_dropped",
            "Kubernetes Events that could not be created",
            self.dropped.clone(),
        );
    }

    pub fn emit(&self, application: &Application, events: &[Event]) {
        let mut verdicts = Vec::new();
        for event in events {
            self.observers.notify(Change::Event(application, event));
            let Event::Verdict(Verdict { policy, rule, action, .. }) = event else {
                self.record(application, event);
                continue;
            };
            let labels = [("policy", policy.clone()), ("rule", rule.clone()), ("action", action.as_str().to_owned())];
            self.verdicts.get_or_create(&labels).inc();
            verdicts.push((action, event));
        }
        // The strictest come first.
        verdicts.sort_by_key(|(action, _)| **action);
        verdicts.into_iter().take(MAX_VERDICTS_AT_ONCE).for_each(|(_, event)| self.record(application, event));
    }

    /// The labels of an Application's Events.
    pub fn labels(&self, application: &Application) -> StringMap {
        let (settings, project) = (self.settings.borrow().clone(), self.projects.get(application.spec.project_name()));
        settings.event_labels(
            project.iter().flat_map(|project| &project.metadata.labels).chain(&application.metadata.labels),
        )
    }

    fn record(&self, application: &Application, event: &Event) {
        let (metadata, reason, message) = (&application.metadata, event.reason(), event.to_string());
        if event.is_warning() {
            tracing::warn!(application = metadata.name, namespace = metadata.namespace, reason, "{message}");
        } else {
            tracing::info!(application = metadata.name, namespace = metadata.namespace, reason, "{message}");
        }
        self.create(
            "Application",
            metadata,
            self.labels(application),
            Note { reason, message, is_warning: event.is_warning() },
        );
    }

    pub fn create(&self, kind: &str, metadata: &ObjectMeta, labels: StringMap, note: Note<'_>) {
        let Note { reason, mut message, is_warning } = note;
        message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
        let (now, namespace) = (Some(Time(Timestamp::now())), Some(metadata.namespace.clone()));
        let component = if kind == "ApplicationSet" { "applicationset-controller" } else { names::STATUS_MANAGER };
        let event = v1::Event {
            metadata: meta::ObjectMeta {
                generate_name: Some(format!("{}-", metadata.name)),
                namespace: namespace.clone(),
                labels: Some(labels).filter(|labels| !labels.is_empty()),
                ..meta::ObjectMeta::default()
            },
            involved_object: ObjectReference {
                api_version: Some(names::API_VERSION.into()),
                kind: Some(kind.into()),
                name: Some(metadata.name.clone()),
                namespace,
                uid: Some(metadata.uid.clone()),
                resource_version: Some(metadata.resource_version.clone()),
                field_path: None,
            },
            source: Some(EventSource { component: Some(component.into()), host: None }),
            type_: Some(if is_warning { "Warning" } else { "Normal" }.into()),
            reason: Some(reason.to_owned()),
            message: Some(message),
            count: Some(1),
            first_timestamp: now.clone(),
            last_timestamp: now,
            ..v1::Event::default()
        };
        // As text, a backlog takes a tenth of the memory.
        if self.queue.try_send(serde_json::to_string(&event).unwrap_or_default()).is_err() {
            self.dropped.inc();
        }
    }
}

impl Store {
    /// For the verdicts on a call to the API. A command leaves no record of them.
    pub fn report_verdicts(&self, application: &Application, verdicts: &[Verdict]) {
        if self.role != Role::Command {
            self.events.emit(application, &Vec::from_iter(verdicts.iter().cloned().map(Event::Verdict)));
        }
    }
}
