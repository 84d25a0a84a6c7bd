use std::sync::Arc;

use serde_json::{Value, json};
use windlass_api::{ApplicationStatus, StringMap};

use super::*;
use crate::health::ChecksDirectory;
use crate::settings::{Installation, Settings};

fn gaps_of(config: &[(&str, &str)], application: Value, workloads: &[Value]) -> Vec<Gap> {
    let config = config.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    let installation =
        Installation { namespace: "", allowed_commands: &[], checks_directory: &ChecksDirectory::default() };
    gaps(&Inventory {
        namespace: "",
        settings: &Settings::read(&config, &[], &installation),
        applications: &[Arc::new(serde_json::from_value(application).unwrap())],
        secrets: &[],
        notifications: &StringMap::from([("service.slack".into(), "token: $a".into())]),
        workloads,
    })
}

#[test]
fn a_bundled_script_is_missed_only_where_nothing_stands_in() {
    let kinds = [
        ("apps", "Deployment"),
        ("sql.cnrm.cloud.google.com", "SQLUser"),
        ("argoproj.io", "Rollout"),
        ("numaflow.numaproj.io", "Pipeline"),
        ("promoter.argoproj.io", "PullRequest"),
        ("a.example", "B"),
    ];
    let resources = kinds.map(|(group, kind)| json!({"group": group, "kind": kind}));
    let application = json!({"metadata": {"name": "shop"}, "status": {"resources": resources}});
    let scripted = [("resource.customizations.actions.promoter.argoproj.io_PullRequest", "discovery.lua: return {}")];
    let found = gaps_of(&scripted, application, &[]);
    assert!(
        found.len() == 1 && found[0].message.contains("Pipeline") && found[0].used_by == ["Application shop"],
        "{found:?}"
    );
}

#[test]
fn flags_are_named_without_their_values() {
    let containers = json!([
        {
            "args": ["/usr/local/bin/argocd-repo-server", "--port=8081", "--otlp-headers=key=hush"],
            "env": [{"name": "ARGOCD_EXEC_TIMEOUT", "value": "hush"}, {"name": "ARGOCD_LOG_LEVEL", "valueFrom": {}}],
        },
        {"name": "vault", "command": ["/var/run/argocd/argocd-cmp-server"]},
        {"args": ["proxy", "--upstream", "http://argocd-server"]},
    ]);
    let found = gaps_of(&[], json!({}), &[json!({"spec": {"template": {"spec": {"containers": containers}}}})]);
    assert_eq!(found.iter().map(|gap| gap.topic).collect::<Vec<_>>(), [Topic::Flags]);
    assert!(found[0].message.starts_with("--otlp-headers, ARGOCD_EXEC_TIMEOUT is"), "{found:?}");
}

#[test]
fn values_from_elsewhere_and_confined_listeners_are_named() {
    let from = |name: &str, map: &str| json!({"name": name, "valueFrom": {"configMapKeyRef": {"name": map}}});
    let container = json!({
        "args": ["argocd-applicationset-controller", "--metrics-addr", "127.0.0.1:8080", "--webhook-addr=:7000"],
        "env": [from("ARGOCD_A", "argocd-cmd-params-cm"), from("ARGOCD_B", "ours")],
        "envFrom": [{"secretRef": {"name": "ours"}}],
    });
    let found = gaps_of(&[], json!({}), &[json!({"spec": {"template": {"spec": {"containers": [container]}}}})]);
    assert!(found[0].message.starts_with("--metrics-addr, ARGOCD_B, envFrom is"), "{found:?}");
}

#[test]
fn notifications_extensions_and_dex_are_named_only_where_something_would_change() {
    let workload = |container: Value| json!({"spec": {"template": {"spec": {"containers": [container]}}}});
    let controller = || workload(json!({"args": ["argocd-application-controller"]}));
    let notifier = |flag: &str| workload(json!({"args": ["/usr/local/bin/argocd-notifications", flag]}));
    let topics = |dex, workloads: &[Value]| -> Vec<_> {
        let config =
            [("url", "https://cd.example"), ("dex.config", dex), ("exec.enabled", "true"), ("ui.bannercontent", "a")];
        gaps_of(&config, json!({}), workloads).iter().map(|gap| gap.topic).collect()
    };
    assert_eq!(topics("connectors: []", &[controller(), notifier("--secret-name=argocd-notifications-secret")]), []);
    assert_eq!(topics("", &[controller()]), [Topic::Notifications]);
    let server = workload(json!({"args": ["argocd-server"], "volumeMounts": [{"mountPath": "/tmp/extensions/"}]}));
    assert_eq!(
        topics("connector: []", &[server, notifier("--app-label-selector=a")]),
        [Topic::Notifications, Topic::Extensions, Topic::Access]
    );
}

#[test]
fn a_rollout_is_new_unless_argo_cd_rolls_it_or_the_operator_has_decided() {
    let is_new = |status: Value, value: &str, flag: &str| {
        let strategy = json!({"type": "RollingSync", "rollingSync": {"steps": [{}]}});
        let set = serde_json::from_value(json!({"spec": {"strategy": strategy}, "status": status})).unwrap();
        let parameters = [(crate::settings::parameters::PROGRESSIVE_SYNCS.into(), value.into())].into();
        let workload = json!({"spec": {"template": {"spec": {"containers": [{"args": ["argocd-applicationset-controller", flag]}]}}}});
        new_rollout(&set, &parameters, &[workload]).is_some()
    };
    assert!(is_new(json!({}), "", "") && is_new(json!({}), "", "--enable-progressive-syncs=false"));
    assert!(!is_new(json!({}), "false", "") && !is_new(json!({}), "true", ""));
    assert!(!is_new(json!({}), "", "--enable-progressive-syncs"));
    assert!(!is_new(json!({"applicationStatus": [{"application": "a"}]}), "", ""));
    assert_eq!(new_rollout(&Default::default(), &StringMap::new(), &[]), None);
}

#[test]
fn objects_are_compared_in_what_the_stored_status_records() {
    let status = |health: &str, source: &str, resources: Value| -> ApplicationStatus {
        let (sync, health) = (json!({"status": "Synced"}), json!({"status": health}));
        serde_json::from_value(
            json!({"sync": sync, "health": health, "resourceHealthSource": source, "resources": resources}),
        )
        .unwrap()
    };
    let entry = |name: &str, health: Option<&str>| json!({"kind": "A", "name": name, "status": "Synced", "health": health.map(|code| json!({"status": code}))});
    let told = |stored: &ApplicationStatus, ours: &ApplicationStatus| -> Vec<String> {
        let line =
            |one: Difference| format!("{}: {} > {}", one.object.unwrap_or_default().name, one.stored, one.windlass);
        differences(stored, ours).into_iter().map(line).collect()
    };
    let stored =
        status("Healthy", "appTree", json!([entry("a", None), entry("b", None), {"name": "job", "hook": true}]));
    assert!(told(&stored, &status("Healthy", "", json!([entry("a", Some("Healthy")), entry("b", None)]))).is_empty());

    let ours = status(
        "Degraded",
        "",
        json!([entry("a", Some("Degraded")), entry("b", None), {"kind": "A", "name": "c", "requiresPruning": true}]),
    );
    assert_eq!(
        told(&stored, &ours),
        [": Healthy > Degraded", "a: not recorded > Degraded", "c: not its object > to be pruned"]
    );
    let inline = status("Degraded", "", json!([entry("a", Some("Degraded")), entry("b", Some("Healthy"))]));
    assert_eq!(told(&inline, &ours)[0], "b: Healthy > no health");
}

#[test]
fn whatever_stands_above_the_application_that_deploys_argo_cd_is_named() {
    let application = |name: &str, owner: &str, group: &str, kind: &str, child: &str| {
        let resources = json!([{"group": group, "kind": kind, "namespace": "cd", "name": child}]);
        let spec = json!({"destination": {"name": if name == "hub" { "spoke" } else { "in-cluster" }}});
        let metadata = json!({"name": name, "namespace": "cd", "ownerReferences": [{"kind": owner, "name": "addons"}]});
        Arc::new(
            serde_json::from_value(json!({"metadata": metadata, "spec": spec, "status": {"resources": resources}}))
                .unwrap(),
        )
    };
    let applications = [
        application("argocd", "ApplicationSet", "apps", "StatefulSet", "argocd-application-controller"),
        application("hub", "", "apps", "StatefulSet", "argocd-application-controller"),
        application("platform", "", "argoproj.io", "ApplicationSet", "addons"),
        application("root", "", "argoproj.io", "Application", "platform"),
        application("circle", "", "argoproj.io", "Application", "circle"),
    ];
    let installation =
        Installation { namespace: "", allowed_commands: &[], checks_directory: &ChecksDirectory::default() };
    let (settings, notifications) = (&Settings::read(&StringMap::new(), &[], &installation), &StringMap::new());
    let inventory = Inventory {
        namespace: "cd",
        settings,
        applications: &applications,
        secrets: &[],
        notifications,
        workloads: &[],
    };
    let found: Vec<_> = parents::gaps(&inventory).map(|gap| gap.used_by.join(", ")).collect();
    let above = "ApplicationSet addons, Application platform (at its next sync), Application root (at its next sync)";
    assert_eq!(found, [format!("Application argocd, {above}")]);
}
