use super::User;
use crate::harness::objects::{config_map, note};
use crate::harness::{Case, json};
use crate::notifications::{Receiver, TOKEN, configure};

#[test]
fn one_notification_is_shown_without_its_secrets_or_sent() {
    let (case, receiver) = (Case::with_own_windlass("notify-test", &[], json!({})), Receiver::start());
    let closed = windlass_testbed::ClosedPort::reserve().unwrap();
    let dead = json!({"url": format!("http://{}/$token", closed.address())});
    configure(&case, json!({"service.webhook.hook": receiver.service(), "service.webhook.dead": dead}));
    let (commit, app) = (case.commit(&[note("motto", "1")]), case.app(json!({})));
    app.sync(json!({}));
    let user = User::with_kubeconfig(&case.control_namespace);
    let run = |arguments: &str| user.run(&format!("notifications test notify-test {arguments}"));

    run("--trigger on-sync-failed --to hook").shows(0, &["on-sync-failed does not hold", "failed to sync", "Author"]);
    let draft =
        json!({"service.slack": "{}", "template.t": "message: '{{.app.kind}} {{.secrets.token}}'", "trigger.x": "["});
    let arguments = "notifications test notify-test --template t --to slack:web --config-map -";
    let shown = user.feed(arguments, &config_map("draft", draft).to_string());
    assert!(!shown.shows(0, &["message: Application ", "trigger.x"]).out.contains(TOKEN));
    assert!(receiver.messages().is_empty());

    run("--trigger on-sync-succeeded --to hook --send").shows(0, &["holds now", "Sent to hook."]);
    assert_eq!(receiver.receives("app-sync-succeeded")["revision"], commit);
    run("--template app-created --to dead --send").shows(1, &["dead did not take it"]);
    run("--template lost --to hook").shows(2, &["has no template \"lost\""]);
    assert!(app.get()["metadata"]["annotations"]["notified.notifications.argoproj.io"].is_null());
}
