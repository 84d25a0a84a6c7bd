//! Walks every route that the server publishes.

use super::*;
use crate::harness::{IN_CLUSTER, items};

const OPEN: [&str; 5] = [
    "SessionService_Create",
    "SessionService_Delete",
    "SessionService_GetUserInfo",
    "SettingsService_Get",
    "VersionService_Version",
];

#[test]
fn no_route_tells_or_changes_anything_for_a_stranger_or_an_account_without_rights() {
    let api = Api::start("access-routes", json!({"accounts.nobody": "apiKey"}));
    let (case, name) = (&api.case, api.case.name.as_str());
    case.commit(&[objects::note("a", "1")]);
    case.create_project(json!({"roles": [{"name": name}]}));
    let app = case.app(json!({"project": name}));
    app.sync(json!({}));
    let nobody = api.call("POST", "account/nobody/token", &api.admin(), json!({})).token();
    let before = app.get();

    let document = api.send("GET", "/swagger.json", &[], "").json();
    let paths = document["paths"].as_object().unwrap();
    assert!(paths.len() > 50, "{paths:?}");
    for (pattern, method, operation) in paths.iter().flat_map(|(pattern, operations)| {
        operations
            .as_object()
            .unwrap()
            .iter()
            .map(move |(method, operation)| (pattern, method.to_uppercase(), operation))
    }) {
        let id = text(&operation["operationId"]);
        if OPEN.contains(&id) {
            continue;
        }
        let value = |part: &str| match part {
            "{iat}" => "1".to_owned(),
            "{resource}" => "applications".to_owned(),
            "{action}" => "get".to_owned(),
            "{id.value}" => url::form_urlencoded::byte_serialize(IN_CLUSTER.as_bytes()).collect(),
            _ if part.starts_with('{') => name.to_owned(),
            _ => part.to_owned(),
        };
        let path = pattern.split('/').map(value).collect::<Vec<_>>().join("/");
        let body = match items(&operation["parameters"]).iter().find(|parameter| parameter["in"] == "body") {
            None => String::new(),
            Some(body) if body["schema"]["type"] == "string" => json!("{}").to_string(),
            Some(_) if ["ApplicationService_Create", "ApplicationService_Update"].contains(&id) => before.to_string(),
            Some(_) => json!({}).to_string(),
        };
        assert_eq!(api.send(&method, &path, &[], &body).status, 401, "{id} without a token");

        let reply = api.send(&method, &path, &[("authorization", &format!("Bearer {nobody}"))], &body);
        match (reply.status, id) {
            (400 | 403 | 404, _) => {}
            // That a stream holds nothing cannot be waited for here.
            (200, "ApplicationService_Watch" | "ApplicationSetService_Watch") => {}
            (200, "AccountService_CanI") => assert_eq!(reply.json()["value"], "no"),
            (200, "AccountService_ListAccounts") => assert_eq!(items(&reply.json()["items"]).len(), 1),
            (200, _) if method == "GET" => {
                let mut list = reply.json();
                list.as_object_mut().unwrap().retain(|key, value| match key.as_str() {
                    "items" => !items(value).is_empty(),
                    key => !["metadata", "apiVersion", "kind"].contains(&key),
                });
                assert!(!pattern.contains('{') && list == json!({}), "{id} answered {list}");
            }
            (status, _) => panic!("{id} answered {status} to an account without rights: {}", reply.json()),
        }
    }
    assert_eq!((&app.get()["spec"], &app.get()["status"]["history"]), (&before["spec"], &before["status"]["history"]));
    assert!(!case.log().contains("without asking the policy"));
}
