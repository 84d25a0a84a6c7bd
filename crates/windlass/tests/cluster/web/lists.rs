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
