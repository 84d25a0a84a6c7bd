use serde_json::json;

use super::*;
use crate::yaml;

/// Turns each condition that is written `TYPE=STATUS/REASON/SEVERITY` into an object.
fn spell_out(value: &mut Value) {
    match value {
        Value::Object(map) => map.values_mut().for_each(spell_out),
        Value::Array(items) => items.iter_mut().for_each(spell_out),
        Value::String(text) if text.contains('=') => {
            let fields = ["type", "status", "reason", "severity"].into_iter().zip(text.split(['=', '/']));
            *value = fields.collect();
        }
        _ => {}
    }
}

fn object(type_name: &str, mut fields: Value) -> Value {
    let (api_version, kind) = type_name.split_once(' ').unwrap();
    spell_out(&mut fields);
    (fields["apiVersion"], fields["kind"]) = (api_version.into(), kind.into());
    fields
}

/// The health's code, or the script's text.
fn verdict(checks: &Checks, type_name: &str, fields: Value) -> String {
    match checks.judge(&object(type_name, fields)) {
        Verdict::NoHealth => "NoHealth".into(),
        Verdict::Known(health) => health.status.to_string(),
        Verdict::RunScript(script) => format!("{}{}", script.source, if script.use_open_libs { "+libs" } else { "" }),
    }
}

fn checks(settings: &[(&str, &str)], files: &[(&str, &str)]) -> (Checks, Vec<String>) {
    let owned = |(key, value): &(&str, &str)| (key.to_string(), value.to_string());
    Checks::new(&settings.iter().map(owned).collect(), &ChecksDirectory::new(files.iter().map(owned)))
}

#[test]
fn built_in_checks_give_their_verdicts() {
    let files =
        [include_str!("cases.yaml"), include_str!("operator_cases.yaml")].map(|text| yaml::parse(text).unwrap());
    for (type_name, cases) in files.iter().flat_map(|cases| cases.as_object().unwrap()) {
        for (expected, fields) in items(cases).iter().flat_map(|case| case.as_object().unwrap()) {
            assert_eq!(&verdict(&Checks::default(), type_name, fields.clone()), expected, "{type_name}: {fields}");
        }
    }
}

/// An object with no health counts for nothing, so its Application would be `Healthy` whatever it reports.
#[test]
fn every_kind_that_argo_cd_checks_has_a_check_that_waits_for_a_report() {
    // These have no status before their first run, or ever.
    let silent = ["CronWorkflow", "ExecHook", "Schedule"];
    let lines = include_str!("../migration/checked_kinds.txt").lines().filter(|line| !line.starts_with('#'));
    for line in lines.map(|line| line.replace('*', "any")) {
        let (group, kinds) = line.split_once(' ').unwrap();
        for kind in kinds.split(' ') {
            let expected = if silent.contains(&kind) { "Healthy" } else { "Progressing" };
            assert_eq!(
                verdict(&Checks::default(), &format!("{group}/v1 {kind}"), json!({})),
                expected,
                "{group} {kind}"
            );
        }
    }
}

#[test]
fn a_message_comes_from_the_condition_or_field_that_decided() {
    let message = |type_name, fields| match Checks::default().judge(&object(type_name, fields)) {
        Verdict::Known(health) => health.message,
        other => panic!("{other:?}"),
    };
    let refused = json!({"status": {"conditions": [{"type": "Ready", "status": "False", "message": "no such key"}]}});
    assert_eq!(message("cert-manager.io/v1 Issuer", refused), "no such key");
    let failed = json!({"status": {"failedNamespaces": [{"namespace": "a"}, {"namespace": "b"}]}});
    assert_eq!(message("external-secrets.io/v1 ClusterExternalSecret", failed), "It failed in these namespaces: a; b");
    let lost = json!({"status": {"phase": "Lost", "message": "no backend"}});
    assert_eq!(message("trident.netapp.io/v1 TridentBackendConfig", lost), "Lost: no backend");
}

#[test]
fn the_general_check_is_for_custom_kinds_that_report_anything() {
    let (checks, _) = checks(&[(GENERIC_SETTING, "true")], &[]);
    for (expected, status) in [
        ("Healthy", json!({"conditions": ["Ready=True"]})),
        ("Degraded", json!({"conditions": ["Ready=False"]})),
        ("Progressing", json!({"conditions": ["Ready=Unknown"]})),
        ("Progressing", json!({"observedGeneration": 1, "conditions": ["Ready=True"]})),
        ("Progressing", json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]})),
        ("Healthy", json!({"observedGeneration": 2})),
        ("NoHealth", json!(null)),
    ] {
        let fields = json!({"metadata": {"generation": 2}, "status": status});
        assert_eq!(verdict(&checks, "example.com/v1 Gadget", fields), expected, "{status}");
    }
    assert!(!checks.covers("", "Node"));
}

#[test]
fn settings_come_before_the_directory_and_exact_names_before_wildcards() {
    let combined = "\
        a.io/Old: {health.lua: combined, health.lua.useOpenLibs: true}\n\
        a.io/New: {health.lua: overridden}\n\
        '*.a.io/*': {health.lua: wide}\n\
        'x.a.io/Gad*': {health.lua: narrow}\n";
    let settings = [
        ("resource.customizations", combined),
        ("resource.customizations.health.a.io_New", "split"),
        ("resource.customizations.health.Service", "core"),
        ("resource.customizations.useOpenLibs.Service", "true"),
    ];
    let files = [
        ("x.a.io/Gadget/health.lua", "hidden"),
        ("apps/Deployment/health.lua", "file"),
        ("_.b.io/_/health.lua", "any"),
    ];
    let (checks, warnings) = checks(&settings, &files);
    assert!(warnings.is_empty(), "{warnings:?}");
    for (type_name, expected) in [
        ("a.io/v1 Old", "combined+libs"),
        ("a.io/v1 New", "split"),
        ("v1 Service", "core+libs"),
        ("y.a.io/v1 Gadget", "wide"),
        ("x.a.io/v1 Gadget", "narrow"),
        ("apps/v1 Deployment", "file+libs"),
        ("x.y.b.io/v1 Gadget", "any+libs"),
        ("b.io/v1 Gadget", "NoHealth"),
    ] {
        assert_eq!(verdict(&checks, type_name, json!({})), expected, "{type_name}");
    }
}

#[test]
fn a_bad_setting_is_named_and_costs_no_other() {
    let settings = [
        ("resource.customizations", "a.io/Bad: {health.lua: [1]}\na.io/Good: {health.lua: good}"),
        ("resource.customizations.actions.a.io_Good", "definitions: 3"),
        ("resource.customizations.useOpenLibs.a.io_Good", "perhaps"),
        ("resource.customizations.health.a_io_Good", "x"),
    ];
    let (checks, warnings) = checks(&settings, &[]);
    assert_eq!(verdict(&checks, "a.io/v1 Good", json!({})), "good");
    for name in ["a.io/Bad", "`actions`", "useOpenLibs", "a_io_Good"] {
        assert!(warnings.iter().any(|warning| warning.contains(name)), "{name}: {warnings:?}");
    }
}

#[test]
fn the_directories_actions_are_offered_beside_configured_ones_only_when_merged() {
    let files = [("a.io/G/actions/discovery.lua", "directory"), ("a.io/G/actions/stop/action.lua", "stop")];
    let gadget = object("a.io/v1 G", json!({}));
    for (merge, expected) in [(false, vec!["own"]), (true, vec!["own", "directory"])] {
        let actions = format!(
            "{{discovery.lua: own, mergeBuiltinActions: {merge}, definitions: [{{name: go, action.lua: go}}]}}"
        );
        let (checks, _) = checks(&[("resource.customizations.actions.a.io_G", &actions)], &files);
        let scripts = checks.action_discovery(&gadget);
        assert_eq!(scripts.iter().map(|script| &*script.source).collect::<Vec<_>>(), expected);
        for name in ["go", "stop"] {
            assert_eq!(&*checks.action(&gadget, name).unwrap().source, name);
        }
    }
}
