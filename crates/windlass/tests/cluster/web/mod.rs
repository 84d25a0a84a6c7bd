//! What the server does for the web UI. The UI's own tests, in a browser, are in `ui/e2e`.

mod confirmations;
mod insight;
mod lists;
mod logs;
mod plans;
mod readers;
mod site;

use crate::access::Api;
use crate::harness::{Value, items, json, text, wait};

/// A Windlass of the test's own, with the tokens of admin and of `ann`, who has no rights at first.
struct Web {
    api: Api,
    admin: String,
    ann: String,
}

impl Web {
    fn start(name: &str) -> Self {
        let api = Api::start(name, json!({"accounts.ann": "apiKey"}));
        let admin = api.admin();
        Self { ann: api.call("POST", "account/ann/token", &admin, json!({})).token(), admin, api }
    }

    /// `~` in the path stands for the test's Application.
    #[track_caller]
    fn expect(&self, status: u16, token: &str, method: &str, path: &str, body: Value) -> Value {
        let reply =
            self.api.call(method, &path.replace('~', &format!("applications/{}", self.api.case.name)), token, body);
        let (found, body) = (reply.status, reply.json());
        assert_eq!(found, status, "{method} {path}: {body}");
        body
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.expect(200, &self.admin, "GET", path, Value::Null)
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.expect(200, &self.admin, "POST", path, body)
    }

    /// Each rule is `RESOURCE, ACTION, OBJECT`. Returns once they are in force.
    fn allow_ann(&self, rules: &[&str]) {
        let marker = format!("gpgkeys, get, marker-{}", rules.len());
        let lines =
            rules.iter().chain([&marker.as_str()]).map(|rule| format!("p, ann, {rule}, allow\n")).collect::<String>();
        self.api.set_rbac(json!({"policy.csv": lines}));
        wait::until("the policy", || self.api.can(&self.ann, &marker.replace(", ", "/")));
    }
}

/// For each item of a list, the texts at these JSON pointers, joined by spaces.
fn column(list: &Value, pointers: &[&str]) -> Vec<String> {
    let row = |item: &Value| pointers.iter().map(|at| item.pointer(at).map_or("", text)).collect::<Vec<_>>().join(" ");
    items(list).iter().map(row).collect()
}
