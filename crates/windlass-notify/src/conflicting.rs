//! Leaves the sending to Argo CD's notifications controller for as long as its Pod runs.

use std::collections::BTreeMap;

use tokio::sync::watch::Sender;
use windlass_cluster::Resource;
use windlass_cluster::watch::{self, Event, Watch};
use windlass_core::object::text;
use windlass_store::{Store, mirror};

const SELECTOR: &str = "app.kubernetes.io/name=argocd-notifications-controller";

/// `is_clear` is false until the Pods are known.
pub async fn follow_pods(store: &Store, is_clear: &Sender<bool>) {
    let watch = Watch { selector: SELECTOR.into(), ..Resource::core("pods", &store.namespaces.control_plane).into() };
    let parse = |json: &str| {
        let pod = watch::value(json)?;
        Ok(Some((text(&pod["metadata"]["name"]).to_owned(), pod["status"]["phase"] == "Running")))
    };
    let (mut pods, mut last): (Option<BTreeMap<String, bool>>, _) = (None, None);
    watch::follow(&store.api, &watch, parse, |event| {
        // Without the right to Pods, it still gives itself away by what it records.
        let is_forbidden = matches!(&event, Event::Failed(error) if error.code() == Some(403));
        if !is_forbidden && !mirror(&mut pods, event, "Pods") {
            return;
        }
        let running = pods.iter().flatten().find(|(_, is_running)| **is_running).map(|(name, _)| name.clone());
        match (&running, &last) {
            (Some(pod), None) => tracing::warn!(
                pod,
                "Argo CD's notifications controller is running, so Windlass sends no notifications until it stops"
            ),
            (None, Some(_)) => tracing::info!("Argo CD's notifications controller has stopped"),
            _ => {}
        }
        is_clear.send_if_modified(|is_clear| std::mem::replace(is_clear, running.is_none()) != running.is_none());
        last = running;
    })
    .await;
}
