//! The pure parts: the configuration, subscriptions, triggers and the ledger.

mod ledger;
mod triggers;

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use windlass_api::{AppProject, Application};
use windlass_template::{Answers, Question};

use crate::evaluate::Findings;
use crate::{Config, Evaluator, Subject, Subscriptions};

pub const TOKEN: &str = "s3same\"open";
pub const REVISION: &str = "0a1b2c";
const SUBSCRIBE: &str = "notifications.argoproj.io/subscribe";

/// A value that is no text is written as JSON. The Secret has the key `token`.
pub fn config(data: Value) -> Config {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let data = data.as_object().unwrap().iter().map(|(key, value)| (key.clone(), text(value))).collect();
    Config::read(&data, [("token".to_owned(), format!("{TOKEN}\n").into())].into(), "https://cd.example/")
}

fn application(annotations: Value, status: Value) -> Application {
    let application = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": "shop", "namespace": "argocd", "labels": {"team": "web"}, "annotations": annotations},
        "spec": {"project": "default", "source": {"repoURL": "https://me:hunter2@git.example/team/shop.git"}, "destination": {}},
        "status": status,
    });
    serde_json::from_value(application).unwrap()
}

/// The status after a sync to [`REVISION`].
pub fn status(phase: &str, health: &str, message: &str) -> Value {
    json!({
        "health": {"status": health},
        "sync": {"status": "Synced", "revision": REVISION},
        "operationState": {
            "phase": phase,
            "message": message,
            "startedAt": "2024-05-06T10:00:00Z",
            "operation": {"sync": {}},
            "syncResult": {"revision": REVISION},
        },
    })
}

pub fn subject(annotations: Value, status: Value) -> Subject {
    Subject {
        application: Arc::new(application(annotations, status)),
        project: None,
        drift: Vec::new(),
        is_resumed: false,
    }
}

pub fn commit(message: &str) -> Answers {
    [(Question::Commit(REVISION.into()), Ok(json!({"Message": message, "Author": message})))].into()
}

fn findings(config: &Config, subject: &Subject) -> Findings {
    let (subscriptions, answers) = (Subscriptions::of(config, &subject.application, None), commit("Raise it"));
    Evaluator::new(config, subject, &answers, Timestamp::UNIX_EPOCH).findings(&subscriptions, |_| true).unwrap()
}

fn listed(subscriptions: &Subscriptions) -> Vec<String> {
    let by_trigger = subscriptions.by_trigger.iter();
    by_trigger.flat_map(|(trigger, all)| all.iter().map(move |to| format!("{trigger} {to}"))).collect()
}

#[test]
fn subscriptions_come_from_selectors_the_project_and_every_form_of_annotation() {
    let config = config(json!({
        "defaultTriggers": ["usual"],
        "defaultTriggers.teams": ["for-teams"],
        "subscriptions": [
            {"recipients": ["slack:all", "hook"]},
            {"recipients": ["slack:web"], "triggers": ["chosen"], "selector": "team in (web)"},
            {"recipients": ["slack:data"], "selector": "team=data"},
        ],
    }));
    let list =
        json!([{"trigger": ["a", "b"], "destinations": [{"service": "email", "recipients": ["x@example.com"]}]}]);
    let annotations = json!({
        format!("{SUBSCRIBE}.chosen.slack"): "web; more;",
        format!("{SUBSCRIBE}.teams"): "room",
        "notifications.argoproj.io/subscriptions": list.to_string(),
    });
    let of_project = json!({
        format!("{SUBSCRIBE}.own.hook"): "",
        "old.recipients.argocd-notifications.argoproj.io": "slack:one, slack:two",
    });
    let project: AppProject =
        serde_json::from_value(json!({"metadata": {"name": "default", "annotations": of_project}, "spec": {}}))
            .unwrap();
    let found = Subscriptions::of(&config, &application(annotations, json!({})), Some(&project));
    assert_eq!(
        listed(&found).join(", "),
        "a email:x@example.com, b email:x@example.com, chosen slack:more, chosen slack:web, for-teams teams:room, \
         old slack:one, old slack:two, own hook, usual hook, usual slack:all"
    );
    assert_eq!(found.problems, [""; 0]);
}

#[test]
fn a_subscription_that_cannot_work_is_named_and_a_flood_spares_the_administrators() {
    let config = config(json!({"subscriptions": [{"recipients": ["hook"], "triggers": ["z"]}]}));
    let many = Vec::from_iter((0..999).map(|number| number.to_string())).join(";");
    let of = |annotations| Subscriptions::of(&config, &application(annotations, json!({})), None);
    for (name, value, problem) in [
        (format!("{SUBSCRIBE}.slack"), "web", "slack:web names no trigger"),
        ("notifications.argoproj.io/subscriptions".into(), "trigger: a", "subscriptions is invalid"),
        (format!("{SUBSCRIBE}.a.slack"), &many, "more than 200"),
    ] {
        let found = of(json!({name: value}));
        assert!(found.problems.concat().contains(problem), "{:?}", found.problems);
        assert!(listed(&found).len() <= 200 && listed(&found).contains(&"z hook".into()));
    }
}

#[test]
fn each_broken_key_is_named_and_the_others_are_read() {
    let config = config(json!({
        "service.webhook.good": {"url": "$token", "retryMax": 1, "maxIdleConns": 2, "colour": "red"},
        "service.webhook.typed": {"headers": "$token"},
        "service.slack": {"token": "$absent"},
        "service.webex": {},
        "trigger.on-typo": [{"when": "app =="}],
        "template.open": {"message": "{{.app"},
        "template.unquoted": "message: {{.app}}",
        "subscriptions": [{"selector": "a in"}],
        "config.yaml": "",
    }));
    let warnings = config.warnings();
    let wanted = [
        "service.webhook.typed of argocd-notifications-cm is invalid: headers has the wrong type",
        "the service webex is not supported",
        "trigger.on-typo of argocd-notifications-cm is invalid: [0].when",
        "template.open of",
        "template.unquoted of",
        "key subscriptions of",
        "config.yaml of argocd-notifications-cm is not supported",
        "service.slack of argocd-notifications-cm has a $NAME",
        "colour in the key service.webhook.good",
    ];
    assert_eq!(warnings.len(), wanted.len(), "{warnings:#?}");
    for (warning, part) in warnings.iter().zip(wanted) {
        assert!(warning.contains(part), "{warning}");
    }
    assert_eq!(config.problems().count(), 6);
    assert!(config.service("good").is_ok() && config.trigger("on-deployed").is_ok());
    assert!(!config.problems().any(|problem| problem.contains("s3same")));
}

#[test]
fn a_secret_that_an_error_quotes_is_masked() {
    let config = config(json!({
        "service.webhook.hook": {},
        "trigger.a": [{"when": "time.Parse(secrets.token).IsZero()"}, {"when": "true", "send": ["t"]}],
        "template.t": {"message": "{{fail (toJson .secrets.token)}}"},
    }));
    let warnings = findings(&config, &subject(json!({format!("{SUBSCRIBE}.a.hook"): ""}), json!({}))).warnings;
    assert_eq!(warnings.len(), 2);
    for warning in warnings {
        assert!(warning.contains("s3same") && !config.mask(&warning).contains("s3same"), "{warning}");
    }
}
