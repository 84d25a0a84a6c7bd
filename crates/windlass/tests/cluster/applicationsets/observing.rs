//! Metrics and Events.

use super::*;

#[test]
fn metrics_and_events_follow_an_applicationset_and_refused_events_are_counted() {
    let settings = json!({"resource.includeEventLabelKeys": "team, env*", "resource.excludeEventLabelKeys": "env-key"});
    let case = Case::with_own_windlass("set-seen", &[("WINDLASS_METRICS_APPLICATIONSET_LABELS", "a.io/b")], settings);
    case.commit(&[objects::note("a", "1")]);
    case.create_project(json!({}));
    let of_project = json!({"metadata": {"labels": {"team": "project", "env": "prod"}}});
    case.kube.patch("AppProject", &case.control_namespace, &case.name, &of_project);
    let labels = json!({"team": "shop", "env-key": "x", "other": "y"});
    let template = json!({"metadata": {"labels": labels}, "spec": {"project": case.name}});
    let set = Set::create(&case, json!({"generators": [list(&["a", "b"])], "template": template}));
    set.patch(json!({"metadata": {"labels": {"a.io/b": "c"}}}));
    let await_metric = |name: &str, labels: &[(&str, &str)], value: Option<f64>| {
        let labels = [&[("namespace", &*case.control_namespace), ("name", &case.name)], labels].concat();
        wait::until(&format!("{name} to be {value:?}"), || case.metrics().sum(name, &labels) == value);
    };
    await_metric("argocd_appset_info", &[("resource_update_status", "ApplicationSetUpToDate")], Some(1.0));
    await_metric("argocd_appset_owned_applications", &[], Some(2.0));
    await_metric("argocd_appset_labels", &[("label_a_io_b", "c")], Some(1.0));

    set.change(json!({"generators": [list(&["a"])], "template": {"spec": {"revisionHistoryLimit": 3}}}));
    await_metric("argocd_appset_owned_applications", &[], Some(1.0));
    assert!(case.metrics().sum("argocd_appset_reconcile_count", &[("name", &case.name)]) >= Some(1.0));
    let await_event = |kind: &str, start: &str| {
        let is_it =
            |event: &Value| event["involvedObject"]["kind"] == kind && text(&event["message"]).starts_with(start);
        wait::until_some(start, || case.kube.list("Event", &case.control_namespace).into_iter().find(is_it))
    };
    for (reason, id) in [("created", "a"), ("created", "b"), ("updated", "a"), ("Deleted", "b")] {
        assert_eq!(await_event(KIND, &format!("{reason} Application \"{}-{id}\"", case.name))["reason"], reason);
    }
    set.app("a").start_sync(json!({}));
    assert_eq!(
        await_event("Application", "Sync operation")["metadata"]["labels"],
        json!({"team": "shop", "env": "prod"})
    );

    let dropped = || case.metrics().sum("windlass_events_dropped_total", &[]);
    assert_eq!(dropped(), Some(0.0));
    refuse_events(&case);
    let mut limit = 3;
    wait::until("a dropped Event", || {
        limit += 1;
        set.change(json!({"template": {"spec": {"revisionHistoryLimit": limit}}}));
        dropped() > Some(0.0)
    });
    set.delete();
    await_metric("argocd_appset_info", &[], None);
    await_metric("argocd_appset_reconcile_count", &[], None);
}

/// In the test's own control plane alone.
fn refuse_events(case: &Case) {
    let create = |kind, spec| {
        let object = objects::object("admissionregistration.k8s.io/v1", kind, &case.name);
        case.kube.create("", &object.with(json!({"spec": spec})));
    };
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["events"], "operations": ["CREATE"]});
    let here = json!({"matchLabels": {"kubernetes.io/metadata.name": case.control_namespace}});
    let constraints = json!({"resourceRules": [rule], "namespaceSelector": here});
    create(
        "ValidatingAdmissionPolicy",
        json!({"matchConstraints": constraints, "validations": [{"expression": "false"}]}),
    );
    create("ValidatingAdmissionPolicyBinding", json!({"policyName": case.name, "validationActions": ["Deny"]}));
}
