//! The services, through REST and the stock `argocd` program.

mod applications;
mod bounds;
mod diffs;
mod edits;
mod guardrails;
mod objects;
mod registrations;

use super::Api;
use crate::harness::{App, Value, json, text, wait};

/// A Windlass of the test's own, to which `argocd` is logged in as admin.
struct Session {
    api: Api,
    token: String,
}

impl Session {
    fn start(name: &str, settings: Value) -> Self {
        let api = Api::start(name, settings);
        api.argocd(&["login", &api.address, "--insecure", "--username=admin", "--password", &api.password()]).unwrap();
        Self { token: api.admin(), api }
    }

    #[track_caller]
    fn synced(&self, objects: &[Value], spec: Value) -> App {
        self.api.case.commit(objects);
        let app = self.api.case.app(spec);
        self.argocd(&["app", "sync", &self.api.case.name]);
        app
    }

    #[track_caller]
    fn argocd(&self, arguments: &[&str]) -> String {
        self.api.argocd(arguments).unwrap()
    }

    #[track_caller]
    fn ok(&self, method: &str, path: &str, body: Value) -> Value {
        let reply = self.api.call(method, path, &self.token, body);
        let (status, body) = (reply.status, reply.json());
        assert_eq!(status, 200, "{method} {path}: {body}");
        body
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.ok("GET", path, Value::Null)
    }

    /// The message of a call that must fail with this status.
    #[track_caller]
    fn refused(&self, status: u16, method: &str, path: &str, body: Value) -> String {
        let reply = self.api.call(method, path, &self.token, body);
        let (found, body) = (reply.status, reply.json());
        assert_eq!(found, status, "{method} {path}: {body}");
        text(&body["message"]).to_owned()
    }

    /// The path of the test's Application, with `rest` after it.
    fn at(&self, rest: &str) -> String {
        format!("applications/{}{rest}", self.api.case.name)
    }

    /// The path under the Application that names one of its objects.
    fn object(&self, under: &str, group: &str, kind: &str, name: &str) -> String {
        let namespace = &self.api.case.name;
        self.at(&format!(
            "/resource{under}?namespace={namespace}&group={group}&version=v1&kind={kind}&resourceName={name}"
        ))
    }

    /// The token of the account `ann`, once she may read every Application and do these things to them.
    fn ann(&self, actions: &[&str]) -> String {
        let lines =
            actions.iter().chain(&["get"]).map(|action| format!("p, ann, applications, {action}, */*, allow\n"));
        let marker = actions.concat().replace(['/', '*'], "");
        let policy: String = lines.chain([format!("p, ann, projects, get, has-{marker}, allow")]).collect();
        self.api.set_rbac(json!({"policy.csv": policy}));
        let token = text(&self.ok("POST", "account/ann/token", json!({}))["token"]).to_owned();
        wait::until("the policy", || self.api.can(&token, &format!("projects/get/has-{marker}")));
        token
    }
}

fn merge_patch(patch: &Value) -> Value {
    json!({"patchType": "merge", "patch": patch.to_string()})
}
