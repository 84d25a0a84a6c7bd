use serde_json::{Value, json};
use windlass_api::FieldDifference;
use windlass_core::object::ObjectKey;
use windlass_reconcile::Drift;

use super::{REVISION, SUBSCRIBE, application, config, findings, status, subject};
use crate::builtin::TRIGGERS;
use crate::worker::skipped_start;
use crate::{Config, Subject};

fn with_every_built_in_trigger() -> Config {
    let triggers = TRIGGERS.map(|(_, name, ..)| name);
    config(json!({"service.webhook.hook": {}, "subscriptions": [{"recipients": ["hook"], "triggers": triggers}]}))
}

/// The triggers that fire, but for `on-created`.
fn firing(subject: &Subject) -> String {
    let found = findings(&with_every_built_in_trigger(), subject);
    assert!(found.warnings.is_empty(), "{:?}", found.warnings);
    let triggers = found.letters.into_iter().map(|letter| letter.trigger);
    Vec::from_iter(triggers.filter(|trigger| trigger != "on-created")).join(" ")
}

#[test]
fn each_built_in_trigger_fires_in_its_own_state() {
    let mut dry_run = status("Succeeded", "Healthy", "");
    dry_run["operationState"]["operation"]["sync"]["dryRun"] = true.into();
    for (status, wanted) in [
        (json!({}), ""),
        (dry_run, ""),
        (status("Running", "Healthy", ""), "on-sync-running"),
        (status("Succeeded", "Progressing", ""), "on-sync-succeeded"),
        (status("Succeeded", "Healthy", ""), "on-deployed on-sync-succeeded"),
        (status("Error", "Degraded", ""), "on-health-degraded on-sync-failed"),
        (json!({"sync": {"status": "Unknown"}}), "on-sync-status-unknown"),
        (json!({"conditions": [{"type": "PolicyError", "message": "no"}]}), "on-policy-denied"),
        (json!({"conditions": [{"type": "PausedWarning", "message": "disk"}]}), "on-paused"),
        (json!({"conditions": [{"type": "DependencyWarning", "message": "soak"}]}), "on-dependency-wait"),
    ] {
        assert_eq!(firing(&subject(json!({}), status)), wanted);
    }
    assert_eq!(firing(&Subject { is_resumed: true, ..subject(json!({}), json!({})) }), "on-resumed");
}

#[test]
fn only_a_rollback_that_has_succeeded_counts_as_rolled_back() {
    let rollback = |phase| json!({"version": 1, "rollback": {"from": {}, "to": [], "cause": "bad", "phase": phase}});
    for (record, wanted) in [
        (rollback("Due"), "on-rollback-due"),
        (rollback("Running"), ""),
        (rollback("Succeeded"), "on-rolled-back"),
        (rollback("Failed"), "on-rollback-failed"),
        (json!({"version": 1, "trial": {"render": {}, "stage": {"stranded": "bad"}}}), "on-rollback-impossible"),
    ] {
        let status = json!({"conditions": [{"type": "RolledBackWarning", "message": "bad"}]});
        assert_eq!(firing(&subject(json!({"windlass.dev/record": record.to_string()}), status)), wanted);
    }
}

#[test]
fn a_built_in_message_has_the_facts_and_no_password() {
    let mut subject = subject(json!({}), status("Running", "Healthy", ""));
    let key =
        ObjectKey { group: "apps".into(), kind: "Deployment".into(), namespace: "shop".into(), name: "web".into() };
    let fields = vec![FieldDifference { path: "spec.replicas".into(), manager: "kubectl".into() }];
    subject.drift = vec![Drift { key, fields: Some(fields) }];
    let letters = findings(&with_every_built_in_trigger(), &subject).letters;
    let letter = letters.iter().find(|letter| letter.trigger == "on-drift-healed").unwrap();
    let body = letter.notification.fields["body"].as_str().unwrap();
    let card: Value = serde_json::from_str(body).unwrap();
    assert_eq!(card["text"], "apps/Deployment shop/web (spec.replicas changed by kubectl)");
    assert_eq!(card["url"], "https://cd.example/applications/argocd/shop");
    assert_eq!(card["facts"][3], json!({"name": "Commit", "value": "Raise it"}));
    assert!(card["revision"] == REVISION && !body.contains("hunter2") && !letter.is_known_to_argo_cd);
}

#[test]
fn keys_are_argo_cds_and_a_broken_trigger_or_template_costs_the_others_nothing() {
    let config = config(json!({
        "context": {"region": "north"},
        "service.slack": {},
        "trigger.on-deployed": [
            {"when": "false", "send": ["first"]},
            {"when": "true", "oncePer": "app.status.sync.revision", "send": ["first", "second"]},
            {"when": "true", "oncePer": "app.status.missing", "send": ["first"]},
        ],
        "trigger.fails": [{"when": "app.kind > 1"}],
        "trigger.sends-badly": [{"when": "true", "send": ["bad"]}, {"when": "false", "send": ["lost"]}],
        "template.first": {"message": "one", "slack": {"icon": "{{.context.region}}", "username": "one"}},
        "template.second": {"slack": {"username": "{{.serviceType}} {{.recipient}} {{.context.argocdUrl}}"}},
        "template.bad": {"message": "{{.app.kind.name}}"},
    }));
    let names = ["on-deployed.slack", "on-deployed.pager", "fails.slack", "sends-badly.slack", "unknown.slack"];
    let annotations = Value::from_iter(names.map(|name| (format!("{SUBSCRIBE}.{name}"), "web")));
    let found = findings(&config, &subject(annotations, status("Succeeded", "Healthy", "")));

    // The hash is the SHA-1 of `true`.
    let keys = Vec::from_iter(found.letters.iter().map(|letter| letter.key.as_str()));
    let hash = "X_5TO4MPCKAyY0ipFgr6_IraRNs";
    assert_eq!(
        keys,
        [format!("{REVISION}:on-deployed:[1].{hash}:slack:web"), format!("<nil>:on-deployed:[2].{hash}:slack:web")]
    );
    let message = &found.letters[0].notification;
    assert_eq!(message.message, "one");
    assert_eq!(message.fields, json!({"icon": "north", "username": "slack web https://cd.example"}));
    assert!(found.reset.iter().any(|key| key.starts_with("on-deployed:[0].")));

    let warnings = Vec::from_iter(found.warnings).join("\n");
    for part in
        ["service \"pager\"", "template \"lost\"", "trigger \"unknown\"", "template bad fails", "trigger fails fails"]
    {
        assert!(warnings.contains(part), "{warnings}");
    }
}

#[test]
fn a_sync_that_was_never_stored_as_running_is_still_seen_to_run() {
    let of = |status| application(json!({}), status);
    let (before, running, done) =
        (of(json!({})), of(status("Running", "Healthy", "")), of(status("Succeeded", "Healthy", "")));
    let skipped = Subject {
        application: skipped_start(&before, &done).unwrap().into(),
        project: None,
        drift: vec![],
        is_resumed: false,
    };
    assert_eq!(firing(&skipped), "on-sync-running");
    assert!(skipped_start(&running, &done).is_none() && skipped_start(&done, &done).is_none());
}

#[test]
fn a_project_serves_only_the_namespaces_that_it_admits() {
    let project = serde_json::from_value(json!({"spec": {"sourceNamespaces": ["team-*"]}})).unwrap();
    let admitted =
        ["argocd", "team-a", "other"].map(|namespace| crate::notifier::admits(&project, namespace, "argocd"));
    assert_eq!(admitted, [true, true, false]);
}
