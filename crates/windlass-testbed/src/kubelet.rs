//! A stand-in for the kubelet. No container runs: a Pod gets the status that its first image's tag asks for.
//!
//! | tag | a Pod that restarts | a Pod that runs once, such as a Job's |
//! |---|---|---|
//! | `held` | is not ready until [`release`] | runs until [`release`] |
//! | `crashing` | is in `CrashLoopBackOff` | fails |
//! | `unpullable` | is in `ImagePullBackOff` | is in `ImagePullBackOff` |
//! | any other | is ready | succeeds |

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use serde_json::{Value, json};

use crate::Kube;
use crate::kube::{items, text};

const RELEASED: &str = "testbed.windlass.example/released";
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// Lets a `held` Pod become ready, or succeed.
#[track_caller]
pub fn release(kube: &Kube, namespace: &str, pod: &str) {
    kube.patch("Pod", namespace, pod, &json!({"metadata": {"annotations": {RELEASED: "true"}}}));
}

/// Reports on Pods until it is dropped and the API server has gone.
pub(crate) struct Kubelet {
    _running: Sender<()>,
}

impl Kubelet {
    pub fn start(kube: Kube) -> Self {
        let (running, stopped) = mpsc::channel();
        std::thread::spawn(move || {
            while stopped.recv_timeout(RETRY_PAUSE) == Err(RecvTimeoutError::Timeout) {
                for event in kube.watch("/api/v1/pods").into_iter().flatten() {
                    if event["type"] == "ADDED" || event["type"] == "MODIFIED" {
                        report(&kube, &event["object"]);
                    }
                }
            }
        });
        Self { _running: running }
    }
}

fn report(kube: &Kube, pod: &Value) {
    let (current, wanted, metadata) = (&pod["status"], status_of(pod), &pod["metadata"]);
    let has_ended = current["phase"] == "Succeeded" || current["phase"] == "Failed";
    let is_current = ["/phase", "/containerStatuses/0/ready", "/containerStatuses/0/state"]
        .iter()
        .all(|field| current.pointer(field) == wanted.pointer(field));
    if !has_ended && !is_current {
        let path =
            format!("/api/v1/namespaces/{}/pods/{}/status", text(&metadata["namespace"]), text(&metadata["name"]));
        // If the Pod has gone there is nothing to report. If the server has, the next watch lists the Pod again.
        let _ = kube.request("PATCH", &path, Some(&json!({"metadata": {"uid": metadata["uid"]}, "status": wanted})));
    }
}

fn status_of(pod: &Value) -> Value {
    let (metadata, containers) = (&pod["metadata"], &pod["spec"]["containers"]);
    let since = &metadata["creationTimestamp"];
    let runs_once = pod["spec"]["restartPolicy"] != "Always";
    let running = json!({"running": {"startedAt": since}});
    let waiting = |reason, message| json!({"waiting": {"reason": reason, "message": message}});
    let exited = |code, reason| json!({"terminated": {"exitCode": code, "reason": reason, "startedAt": since, "finishedAt": since}});

    let (phase, ready, state) = match text(&containers[0]["image"]).rsplit(':').next() {
        Some("held") if metadata["annotations"][RELEASED].is_null() => ("Running", false, running),
        Some("unpullable") => ("Pending", false, waiting("ImagePullBackOff", "the image cannot be pulled")),
        Some("crashing") if runs_once => ("Failed", false, exited(1, "Error")),
        Some("crashing") => ("Running", false, waiting("CrashLoopBackOff", "the container keeps exiting")),
        _ if runs_once => ("Succeeded", false, exited(0, "Completed")),
        _ => ("Running", true, running),
    };
    let containers: Vec<_> = items(containers)
        .iter()
        .map(|container| {
            json!({
                "name": container["name"],
                "image": container["image"],
                "imageID": "",
                "restartCount": 0,
                "ready": ready,
                "state": state,
            })
        })
        .collect();
    let ready = json!({"type": "Ready", "status": if ready { "True" } else { "False" }, "lastTransitionTime": since});
    json!({"phase": phase, "conditions": [ready], "containerStatuses": containers})
}
