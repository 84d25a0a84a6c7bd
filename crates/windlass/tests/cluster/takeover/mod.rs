//! Taking over from Argo CD: its `argocd-cmd-params-cm`, and `windlass migrate check`.

mod check;
mod params;
mod safeguards;

use crate::harness::objects::{automated, note};
use crate::harness::{Case, json};

#[test]
fn what_a_discovered_plugin_rendered_is_not_overwritten() {
    let case = Case::new("discovered-plugin");
    let commit = case.commit(&[note("login", "<placeholder>")]);
    case.create(&note("login", "filled in"));
    let app = case.create_app(json!({"spec": automated(), "status": {"sourceType": "Plugin"}}));
    assert!(app.await_condition("ComparisonError").contains("plugin"));
    app.refresh_as("hard");
    assert_eq!(case.live("ConfigMap", "login")["data"]["value"], "filled in");

    app.patch(json!({"status": {"sourceType": null}}));
    app.refresh();
    app.await_deployed(&commit);
}
