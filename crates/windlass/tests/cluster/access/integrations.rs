//! Badges, the banner, deep links, proxy extensions and the names for notifications.

use windlass_testbed::{JsonReply, WebServer};

use super::*;
use crate::harness::{IN_CLUSTER, items};

#[test]
fn badges_the_banner_and_deep_links_show_only_what_they_are_set_to() {
    let links = |url: &str| json!([{"title": "t", "url": url}]).to_string();
    let settings = json!({
        "application.links": links("https://a/{{.app.metadata.name}}/{{.cluster.name}}/{{.project.metadata.name}}"),
        "resource.links": links("https://r/{{.resource.metadata.name}}/{{.resource.data.key}}"),
        "project.links": links("https://p/{{.project.metadata.name}}"),
        "ui.bannercontent": "Freeze",
        "resource.includeEventLabelKeys": "team",
    });
    let api = Api::start("access-links", settings);
    let (case, admin) = (&api.case, api.admin());
    let commit = case.commit(&[objects::secret("s", json!({"key": "hush"}))]);
    let app = case.create_app(json!({"metadata": {"labels": {"team": "shop", "other": "x"}}}));
    assert_eq!(api.call("POST", "applications/access-links/sync", &admin, json!({})).status, 200);
    app.await_deployed(&commit);
    let events = api.get("applications/access-links/events", &admin).json();
    let by_admin = items(&events["items"]).iter().find(|event| text(&event["message"]).starts_with("admin"));
    assert_eq!(by_admin.unwrap()["metadata"]["labels"], json!({"team": "shop"}));

    let url = |path: &str| api.get(path, &admin).json()["items"][0]["url"].clone();
    assert_eq!(url("applications/access-links/links"), "https://a/access-links/in-cluster/default");
    let secret =
        "applications/access-links/resource/links?version=v1&kind=Secret&namespace=access-links&resourceName=s";
    assert_eq!(url(secret), "https://r/s/++++++++");
    assert_eq!(url("projects/default/links"), "https://p/default");
    assert_eq!(api.get("settings", &admin).json()["uiBannerContent"], "Freeze");
    assert!(api.get("settings", "").json()["uiBannerContent"].is_null());
    assert!(
        items(&api.get("notifications/triggers", &admin).json()["items"]).contains(&json!({"name": "on-deployed"}))
    );

    let badge = |query: &str| api.send("GET", &format!("/api/badge?{query}"), &[], "").body.read_to_string().unwrap();
    assert_eq!(badge("name=access-links&revision=true"), badge("name=missing"));
    case.change_settings(json!({"statusbadge.enabled": "true"}));
    wait::until("the badge", || {
        ["Healthy", "Synced", &commit[..7]].iter().all(|part| badge("name=access-links&revision=true").contains(part))
    });
    assert!(badge("name=missing").contains("Not Found") && badge("project=none&project=default").contains("Synced"));
}

#[test]
fn an_extension_learns_who_calls_and_neither_their_token_nor_what_they_claim() {
    let backend =
        WebServer::start(|_| JsonReply::new(201, json!("made")).header("Set-Cookie", "argocd.token=x")).unwrap();
    let service = json!({"services": [{"url": backend.url(), "headers": [{"name": "X-Key", "value": "$costs.key"}]}]});
    let case = Case::with_own_windlass("access-extension", &[("WINDLASS_ENABLE_PROXY_EXTENSION", "true")], json!({}));
    let api = Api::of(case);
    let (case, admin) = (&api.case, api.admin());
    case.kube.patch("Secret", &case.control_namespace, "argocd-secret", &json!({"stringData": {"costs.key": "k"}}));
    case.change_settings(json!({"extension.config.costs": service.to_string()}));
    case.app(json!({}));
    let (bearer, cookie) = (format!("Bearer {admin}"), format!("argocd.token={admin}"));
    let call = |path: &str, project: &str| {
        let application = format!("{}:{}", case.control_namespace, case.name);
        let headers = [
            ("authorization", &*bearer),
            ("cookie", &cookie),
            ("token", &admin),
            ("argocd-application-name", &application),
            ("argocd-project-name", project),
            ("argocd-user-groups", "claimed"),
        ];
        api.send("POST", path, &headers, "body")
    };
    assert_eq!(api.send("GET", "/extensions/costs/total", &[], "").status, 401);
    assert_eq!(call("/extensions/costs/total", "default").status, 403, "not even admin may until the policy says so");
    assert!(backend.requests().is_empty());

    api.set_rbac(json!({"policy.csv": "p, admin, extensions, invoke, costs, allow"}));
    let reply = wait::until_some("the extension", || {
        Some(call("/extensions/costs/total?days=7", "default")).filter(|reply| reply.status == 201)
    });
    assert_eq!([reply.header("set-cookie"), reply.header("content-security-policy")], ["", "sandbox"]);
    assert_eq!(reply.json(), "made");
    let [request] = &backend.requests()[..] else { panic!("one request") };
    assert_eq!((&*request.path, &*request.query, &*request.body), ("/total", "days=7", &b"body"[..]));
    let told = ["argocd-username", "argocd-target-cluster-url", "x-key"].map(|name| &*request.headers[name]);
    assert_eq!(told, ["admin", IN_CLUSTER, "k"]);
    assert!(!request.headers.values().any(|value| value.contains(&admin) || value == "claimed"));
    assert_eq!(call("/extensions/costs/total", "other").status, 404);
    assert_eq!(call("/extensions/costs/%2E%2E/other", "default").status, 400);
}
