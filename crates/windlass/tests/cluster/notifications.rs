//! Notifications, from a running Windlass to receivers on loopback.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use windlass_testbed::{JsonReply, WebServer};

use crate::harness::objects::{automated, config_map, containers, deployment, note, object, secret};
use crate::harness::{App, Case, Value, With, items, json, text, wait};

pub const TOKEN: &str = "s3same-open";
const NOTIFIED: &str = "notified.notifications.argoproj.io";

/// A webhook's receiver, which takes built-in messages.
pub struct Receiver(WebServer);

impl Receiver {
    pub fn start() -> Self {
        Self(WebServer::start(|_| JsonReply::new(200, json!({}))).unwrap())
    }

    pub fn service(&self) -> Value {
        json!({"url": format!("{}/$token", self.0.url())})
    }

    pub fn messages(&self) -> Vec<Value> {
        // Another test's Windlass may still poll a service that once had this port.
        let own = self.0.requests().into_iter().filter(|request| request.path.contains(TOKEN));
        own.map(|request| {
            serde_json::from_slice(&request.body).unwrap_or_else(|_| panic!("{} {:?}", request.method, request.headers))
        })
        .collect()
    }

    pub fn templates(&self) -> Vec<String> {
        self.messages().iter().map(|message| text(&message["template"]).to_owned()).collect()
    }

    /// Returns the first message from this template.
    #[track_caller]
    pub fn receives(&self, template: &str) -> Value {
        wait::until_some(template, || self.messages().into_iter().find(|message| message["template"] == template))
    }
}

/// Sets the ConfigMap, and a Secret with the key `token`.
pub fn configure(case: &Case, data: Value) {
    let data = data.as_object().unwrap().iter().map(|(key, value)| (key, value.to_string())).collect();
    for object in
        [secret("argocd-notifications-secret", json!({"token": TOKEN})), config_map("argocd-notifications-cm", data)]
    {
        case.kube.apply("test", &case.control_namespace, &object);
    }
}

/// Each subscription is `TRIGGER.SERVICE`.
pub fn subscribed(subscriptions: &[&str], spec: Value) -> Value {
    let annotations = subscriptions.iter().map(|one| (format!("notifications.argoproj.io/subscribe.{one}"), ""));
    json!({"metadata": {"annotations": Value::from_iter(annotations)}, "spec": spec})
}

#[track_caller]
pub fn await_record(app: &App, part: &str) {
    app.until(&format!("a record of {part}"), |app| text(&app["metadata"]["annotations"][NOTIFIED]).contains(part));
}

fn warnings(app: &Value) -> Vec<&str> {
    let conditions = items(&app["status"]["conditions"]).iter();
    conditions.filter(|one| one["type"] == "NotificationWarning").map(|one| text(&one["message"])).collect()
}

#[test]
fn each_state_is_told_once_across_a_kill_and_not_while_argo_cds_controller_runs() {
    let (case, receiver) =
        (Case::with_own_windlass("notify-once", &[], json!({"url": "https://cd.example"})), Receiver::start());
    configure(&case, json!({"service.webhook.hook": receiver.service()}));
    let first = case.commit(&[deployment("web", "held")]);
    let triggers = ["on-sync-running.hook", "on-sync-succeeded.hook", "on-deployed.hook", "on-deleted.hook"];
    let finalizers = json!({"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}});
    let app = case.create_app(subscribed(&triggers, automated()).with(finalizers));
    await_record(&app, "on-sync-succeeded");
    assert_eq!(receiver.templates(), ["app-sync-running", "app-sync-succeeded"]);
    case.release_pod("web");
    let message = receiver.receives("app-deployed");
    assert_eq!(message["revision"], first);
    assert_eq!(message["url"], "https://cd.example/applications/notify-once-control/notify-once");
    assert!(items(&message["facts"]).iter().any(|fact| fact["name"] == "Author"), "{message}");
    await_record(&app, "on-deployed");
    let delivered = case.metrics().sum("argocd_notifications_deliveries_total", &[("succeeded", "true")]);
    assert_eq!(delivered, Some(3.0));

    case.windlass().kill();
    let labels = json!({"app.kubernetes.io/name": "argocd-notifications-controller"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": containers("1")}});
    case.kube.create(&case.control_namespace, &object("v1", "Pod", "argo").with(pod));
    wait::until("the Pod", || {
        case.kube.get("Pod", &case.control_namespace, "argo").unwrap()["status"]["phase"] == "Running"
    });
    case.start_windlass();
    let second = case.commit(&[deployment("web", "2")]);
    app.refresh();
    app.await_deployed(&second);
    wait::until("the warning", || case.log().contains("notifications controller is running"));
    assert_eq!(receiver.templates().len(), 3);

    case.kube.delete("Pod", &case.control_namespace, "argo");
    await_record(&app, &format!("{second}:on-sync-succeeded"));
    app.delete();
    receiver.receives("app-deleted");
    assert_eq!(receiver.templates()[3..], ["app-deployed", "app-sync-succeeded", "app-deleted"]);
}

#[test]
fn a_receiver_that_is_down_or_hangs_and_a_broken_trigger_cost_the_others_nothing() {
    let (case, good, is_up) =
        (Case::with_own_windlass("notify-down", &[], json!({})), Receiver::start(), Arc::new(AtomicBool::new(false)));
    let is_taken = is_up.clone();
    let answer = move |_: &_| JsonReply::new(if is_taken.load(Ordering::Relaxed) { 200 } else { 503 }, json!(TOKEN));
    let (down, hanging) =
        (Receiver(WebServer::start(answer).unwrap()), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let settings = json!({
        "service.webhook.good": good.service(),
        "service.webhook.down": down.service().with(json!({"retryWaitMin": 50_000_000})),
        "service.webhook.hangs": {"url": format!("http://{}", hanging.local_addr().unwrap())},
        "trigger.on-typo": [{"when": "time.Parse(secrets.token).IsZero()"}],
    });
    configure(&case, settings.clone());
    let commit = case.commit(&[note("motto", "1")]);
    let triggers =
        ["on-deployed.good", "on-deployed.hangs", "on-deployed.down", "on-sync-running.down", "on-typo.good"];
    let app = case.create_app(subscribed(&triggers, automated()));
    app.await_deployed(&commit);
    good.receives("app-deployed");
    let seen = app.until("two warnings", |app| warnings(app).len() == 2);
    let said = warnings(&seen).join("\n");
    assert!(
        said.contains("on-typo fails")
            && said.contains("down did not take the message of on-sync-running: it answered 503"),
        "{said}"
    );

    is_up.store(true, Ordering::Relaxed);
    configure(&case, settings.with(json!({"trigger.on-typo": [{"when": "false"}]})));
    await_record(&app, ":down:");
    app.until("no warning", |app| warnings(app).is_empty());
    let mut order = down.templates();
    order.dedup();
    assert_eq!(order, ["app-sync-running", "app-deployed"]);
    assert_eq!(good.templates(), ["app-deployed"]);
    assert!(!said.contains(TOKEN) && !case.log().contains(TOKEN));
}

#[test]
fn healed_drift_a_pending_approval_and_a_denial_are_told() {
    let (case, receiver) =
        (Case::with_own_windlass("notify-own", &[], json!({"url": "https://cd.example"})), Receiver::start());
    let triggers = ["on-drift-healed", "on-approval-pending", "on-policy-denied"];
    configure(
        &case,
        json!({"service.webhook.hook": receiver.service(), "subscriptions": [{"recipients": ["hook"], "triggers": triggers}]}),
    );
    let rules = json!([
        {"name": "ask", "stage": "Change", "when": "verb == 'delete'", "action": "Confirm", "message": "ask first"},
        {"name": "no-secrets", "stage": "Change", "when": "verb == 'create' && object.kind == 'Secret'", "action": "Deny", "message": "not in Git"},
    ]);
    let policy = object("windlass.dev/v1alpha1", "ChangePolicy", "rules").with(json!({"spec": {"rules": rules}}));
    case.kube.create(&case.control_namespace, &policy);
    let commit = case.commit(&[note("motto", "1"), note("old", "1")]);
    let app = case.app(automated());
    app.await_deployed(&commit);

    case.kube.patch_as("night-shift", "ConfigMap", &case.name, "motto", &json!({"data": {"value": "2"}}));
    let healed = receiver.receives("app-drift-healed");
    assert!(text(&healed["text"]).contains("motto (data.value changed by night-shift)"), "{healed}");

    case.commit(&[note("motto", "1")]);
    app.refresh();
    let pending = receiver.receives("app-approval-pending");
    assert!(text(&pending["text"]).contains("old") && pending["url"] == "https://cd.example/approvals", "{pending}");
    app.refresh();

    let denied = case.commit(&[note("motto", "1"), note("old", "1"), secret("key", json!({"a": TOKEN}))]);
    app.refresh();
    let denial = receiver.receives("app-policy-denied");
    assert!(text(&denial["text"]).contains("not in Git") && denial["revision"] == denied, "{denial}");
    await_record(&app, "on-policy-denied");
    app.refresh();
    assert_eq!(receiver.templates(), ["app-drift-healed", "app-approval-pending", "app-policy-denied"]);
}
