//! Walks every route that the server publishes.

use super::*;
use crate::harness::{IN_CLUSTER, With, items};

const OPEN: [&str; 5] = [
    "SessionService_Create",
    "SessionService_Delete",
    "SessionService_GetUserInfo",
    "SettingsService_Get",
    "VersionService_Version",
];

struct Route {
    id: String,
    method: String,
    pattern: String,
    target: String,
    body: String,
}

/// For each route, a request about objects that exist, and valid enough to reach the policy.
fn routes(api: &Api) -> Vec<Route> {
    let (case, name) = (&api.case, api.case.name.as_str());
    let encode = |text: &str| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
    let (repo, application) = (case.repo.url(), case.application().with(json!({"spec": {"project": name}})));
    let project = case.kube.get("AppProject", &case.control_namespace, name).unwrap();
    let set = application_set(case);
    let in_path = |part: &str| match part {
        "{iat}" => "1".to_owned(),
        "{resource}" => "applications".to_owned(),
        "{action}" => "get".to_owned(),
        "{id.value}" => encode(IN_CLUSTER),
        "{repo}" | "{repo.repo}" | "{creds.url}" | "{url}" => encode(repo),
        _ if part.starts_with('{') => name.to_owned(),
        _ => part.to_owned(),
    };
    let object = json!({"namespace": name, "version": "v1", "kind": "ConfigMap", "resourceName": "a"});
    let query =
        format!("namespace={name}&version=v1&kind=ConfigMap&resourceName=a&patchType=application/merge-patch%2Bjson");
    let query = |id: &str| match id {
        "PlanService_Get" => format!("repo={}&revision=main", encode(repo)),
        "ApplicationService_ListLinks" => String::new(),
        _ => format!("{query}&hostNamePattern=none"),
    };
    let body = |id: &str, schema: &Value| match text(&schema["$ref"]).trim_start_matches("#/definitions/") {
        "" if id.ends_with("ValidateAccess") => json!(repo),
        "" => json!("{}"),
        "Application" => application.clone(),
        "ApplicationSpec" => application["spec"].clone(),
        "ApplicationSet" => set.clone(),
        "Cluster" => json!({"server": IN_CLUSTER, "name": "home"}),
        "Repository" | "RepoCreds" => json!({"repo": repo, "url": repo}),
        "account.UpdatePasswordRequest" => json!({"name": name}),
        "application.ResourceActionRunRequestV2" => object.clone().with(json!({"action": "restart"})),
        "application.ApplicationPatchRequest" => json!({"patchType": "merge", "patch": "{}"}),
        "application.ApplicationManifestQueryWithFilesWrapper" => json!({"query": {"name": name}}),
        "applicationset.ApplicationSetGenerateRequest" => json!({"applicationSet": set}),
        "project.ProjectCreateRequest" | "project.ProjectUpdateRequest" => json!({"project": project}),
        _ => json!({}),
    };
    let mut routes = Vec::new();
    for (pattern, operations) in api.send("GET", "/swagger.json", &[], "").json()["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let (id, parameters) = (text(&operation["operationId"]), items(&operation["parameters"]));
            let given = parameters.iter().find(|parameter| parameter["in"] == "body");
            routes.push(Route {
                id: id.to_owned(),
                method: method.to_uppercase(),
                pattern: pattern.clone(),
                target: format!("{}?{}", pattern.split('/').map(in_path).collect::<Vec<_>>().join("/"), query(id)),
                body: given.map(|given| body(id, &given["schema"]).to_string()).unwrap_or_default(),
            });
        }
    }
    routes.retain(|route| !OPEN.contains(&route.id.as_str()));
    // What is deleted last is still there for every other call.
    routes.sort_by_key(|route| (route.method == "DELETE", std::cmp::Reverse(route.pattern.split('/').count())));
    routes
}

fn application_set(case: &Case) -> Value {
    let template = json!({"metadata": {"name": "none"}, "spec": case.application()["spec"]});
    let spec = json!({"generators": [{"list": {"elements": []}}], "template": template});
    objects::object("argoproj.io/v1alpha1", "ApplicationSet", &case.name).with(json!({"spec": spec}))
}

/// A refusal proves the check only if it is the policy's, so the same request must get past it for admin.
#[test]
fn no_route_tells_or_changes_anything_for_a_stranger_or_an_account_without_rights() {
    let api = Api::start("access-routes", json!({"accounts.nobody": "apiKey", "accounts.access-routes": "apiKey"}));
    let (case, admin) = (&api.case, api.admin());
    case.commit(&[objects::note("a", "1")]);
    case.create_project(json!({"roles": [{"name": case.name}]}));
    case.kube.create(&case.control_namespace, &application_set(case));
    let app = case.app(json!({"project": case.name}));
    app.sync(json!({}));
    assert_eq!(api.call("POST", "repositories", &admin, json!({"repo": case.repo.url()})).status, 200);
    assert_eq!(api.call("POST", "agents", &admin, json!({"name": case.name})).status, 200);
    let nobody = api.call("POST", "account/nobody/token", &admin, json!({})).token();
    let (before, routes, mut faults) = (app.get(), routes(&api), Vec::new());
    assert!(routes.len() > 70);
    let send = |route: &Route, token: &str| {
        api.send(&route.method, &route.target, &[("authorization", &format!("Bearer {token}"))], &route.body)
    };

    let mut refused = Vec::new();
    for route in &routes {
        let id = route.id.as_str();
        assert_eq!(api.send(&route.method, &route.target, &[], &route.body).status, 401, "{id} without a token");
        let reply = send(route, &nobody);
        match (reply.status, id) {
            (403, _) => refused.push(route),
            // It leaves out the Applications that the caller may not see, and then none reads the repository.
            (404, "PlanService_Get") => refused.push(route),
            // That a stream holds nothing cannot be waited for here.
            (200, "ApplicationService_Watch" | "ApplicationSetService_Watch") => {}
            // Whoever may write an annotation needs these names.
            (200, _) if id.starts_with("NotificationService_") => {}
            (200, "AccountService_CanI") => assert_eq!(reply.json()["value"], "no"),
            (200, "AccountService_ListAccounts") => assert_eq!(items(&reply.json()["items"]).len(), 1),
            (200, "PermissionService_Check") => assert_eq!(reply.json(), json!({"answers": [], "somewhere": []})),
            (200, _) if route.method == "GET" && !route.pattern.contains('{') => {
                let mut list = reply.json();
                list.as_object_mut().unwrap().retain(|key, value| match key.as_str() {
                    "items" => !items(value).is_empty(),
                    "total" => *value != 0,
                    key => !["metadata", "apiVersion", "kind"].contains(&key),
                });
                assert_eq!(list, json!({}), "{id}");
            }
            (status, _) => faults.push(format!("{id} answered {status} without rights: {}", reply.json())),
        }
    }
    assert_eq!((&app.get()["spec"], &app.get()["status"]["history"]), (&before["spec"], &before["status"]["history"]));
    for route in refused {
        let reply = send(route, &admin);
        if reply.status == 403 || (reply.status, route.id.as_str()) == (404, "PlanService_Get") {
            faults.push(format!("{} refuses admin too: {}", route.id, reply.json()));
        }
    }
    assert!(faults.is_empty(), "give these a request in routes() that reaches the policy:\n{}", faults.join("\n"));
    assert!(!case.log().contains("without asking the policy"));
}
