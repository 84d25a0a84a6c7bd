//! Lists that the server narrows.

use super::*;
use crate::harness::objects::{note, object, secret};
use crate::harness::{IN_CLUSTER, With};

#[test]
fn facets_count_what_each_choice_would_show_and_a_stream_tells_only_of_its_fields() {
    let web = Web::start("web-facets");
    let case = &web.api.case;
    case.commit(&[note("a", "1")]);
    let app = case.app(json!({}));
    app.sync(json!({}));
    case.repo.write_objects("other/objects.yaml", &[note("b", "1")]).commit();
    case.other_app("other", json!({})).await_sync("OutOfSync");
    app.await_sync("Synced");

    let list = web.get("applications?facets=true&limit=5&syncStatuses=Synced");
    assert_eq!(list["summary"]["total"], 1);
    assert_eq!(list["facets"]["sync"], json!({"Synced": 1, "OutOfSync": 1}));
    assert_eq!(
        (&list["facets"]["operations"], &list["facets"]["clusters"]),
        (&json!({"Succeeded": 1}), &json!({IN_CLUSTER: 1}))
    );
    assert_eq!(column(&web.get("applications?operations=None")["items"], &["/metadata/name"]), ["web-facets-other"]);

    let path = "stream/applications?name=web-facets&fields=result.application.metadata.labels";
    let mut events = web.api.get(path, &web.admin).lines();
    assert_eq!(events.next().unwrap()["result"]["type"], "ADDED");
    app.refresh();
    app.patch(json!({"metadata": {"labels": {"tier": "prod"}}}));
    assert_eq!(events.next().unwrap()["result"]["application"], json!({"metadata": {"labels": {"tier": "prod"}}}));
}

#[test]
fn a_chain_and_the_names_of_clusters_tell_only_what_the_caller_may_read() {
    let web = Web::start("web-chain");
    let case = &web.api.case;
    case.commit(&[note("a", "1")]);
    case.app(json!({})).await_sync("OutOfSync");
    let cluster = json!({"name": "east", "server": "https://127.0.0.1:1", "config": "{}"});
    let labels = json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": "cluster"}}});
    case.kube.create(&case.control_namespace, &secret("east", cluster).with(labels));
    for (name, after, cluster) in [("web-secret", "web-chain", "in-cluster"), ("web-last", "web-secret", "east")] {
        let annotations = json!({"windlass.dev/depends-on": after, "argocd.argoproj.io/skip-reconcile": "true"});
        let mut application = case.application().with(json!({"metadata": {"name": name, "annotations": annotations}}));
        application["spec"]["destination"] = json!({"name": cluster, "namespace": name});
        case.kube.create(&case.control_namespace, &application);
    }
    let clusters = json!({IN_CLUSTER: 2, "https://127.0.0.1:1": 1});
    wait::until("one value for each cluster", || web.get("applications?facets=true")["facets"]["clusters"] == clusters);
    assert_eq!(items(&web.get("applications?clusters=in-cluster")["items"]).len(), 2);
    let outline = |chain: Value| column(&chain["stages"], &["/name", "/state/sync"]);
    assert_eq!(outline(web.get("~/promotion")), ["web-chain OutOfSync", "web-secret Unknown", "web-last Unknown"]);

    web.allow_ann(&["applications, get, default/web-chain", "applications, get, default/web-last"]);
    let as_ann = |path| web.expect(200, &web.ann, "GET", path, Value::Null);
    assert!(outline(as_ann("~/promotion")).is_empty());
    assert_eq!(outline(as_ann("applications/web-last/promotion")), ["web-secret ", "web-last Unknown"]);
    let list = as_ann("applications?facets=true");
    assert_eq!(list["facets"]["clusters"], json!({IN_CLUSTER: 1, "east": 1}));
    assert_eq!(list["clusterNames"], json!({IN_CLUSTER: "in-cluster"}));
}

#[test]
fn every_list_of_the_settings_is_searched_sorted_paged_and_cut() {
    let web = Web::start("web-lists");
    let case = &web.api.case;
    case.commit(&[]);
    for name in ["listed-a", "listed-b", "listed-c"] {
        let typed = |kind: &str, data| {
            let labels = json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": kind}}});
            secret(&format!("{kind}-{name}"), data).with(labels)
        };
        let template = json!({"metadata": {"name": "none"}, "spec": case.application()["spec"]});
        let set = json!({"spec": {"generators": [{"list": {"elements": []}}], "template": template}});
        for object in [
            object("argoproj.io/v1alpha1", "AppProject", name).with(json!({"spec": {}})),
            object("argoproj.io/v1alpha1", "ApplicationSet", name).with(set),
            typed("repository", json!({"name": name, "url": format!("{}-{name}", case.repo.url())})),
            typed("cluster", json!({"name": name, "server": format!("https://127.0.0.1:1/{name}"), "config": "{}"})),
        ] {
            case.kube.create(&case.control_namespace, &object);
        }
    }
    let named = [
        ("projects", "metadata.name"),
        ("applicationsets", "metadata.name"),
        ("repositories", "name"),
        ("clusters", "name"),
    ];
    for (list, name) in named {
        wait::until(list, || items(&web.get(&format!("{list}?search=LISTED"))["items"]).len() == 3);
        let page = web.get(&format!("{list}?search=listed&sort=-{name}&limit=1&fields=items.{name}"));
        let only = name.rsplit('.').fold(json!("listed-c"), |inner, key| json!({key: inner}));
        assert_eq!((&page["items"], &page["metadata"]["remainingItemCount"]), (&json!([only]), &json!(2)), "{list}");
        assert_eq!(items(&web.get(&format!("{list}?filter={name}%3Dlisted-b"))["items"]).len(), 1, "{list}");
    }
}
