//! An edit stores what was given, or says which field is at fault.

use super::Session;
use crate::harness::objects::{note, secret};
use crate::harness::{Value, With, json, wait};

const MERGE: &str = "&patchType=application/merge-patch%2Bjson";

#[test]
fn an_edit_is_the_users_and_stores_no_mask_no_invalid_value_and_nothing_stale() {
    let session = Session::start("services-typed", json!({}));
    session.synced(&[note("a", "1"), secret("login", json!({"password": "hush"}))], json!({}));
    let patch = |kind, name| session.object("", "", kind, name) + MERGE;
    let sync_status = || session.get(&session.at("?refresh=normal"))["status"]["sync"]["status"].clone();

    session.ok("POST", &patch("ConfigMap", "a"), json!({"data": {"value": "2"}}).to_string().into());
    wait::until("the user to be named", || {
        session.get(&session.at("/why")).to_string().contains("by admin via Windlass")
    });
    let ignored = json!([{"kind": "ConfigMap", "managedFieldsManagers": ["argocd-server"]}]);
    let of_application = |patch: Value| json!({"patchType": "merge", "patch": patch.to_string()});
    session.ok("PATCH", &session.at(""), of_application(json!({"spec": {"ignoreDifferences": ignored}})));
    wait::until("the server's name to cover the user", || sync_status() == "Synced");

    let escaped = format!(r#"{{"data": {{"renamed": "{}"}}}}"#, r"\u002b".repeat(8));
    assert!(session.refused(400, "POST", &patch("Secret", "login"), escaped.into()).contains("data.renamed"));
    let masked = session.get(&session.object("", "", "Secret", "login"))["manifest"].clone();
    assert!(session.refused(400, "POST", &session.at("/sync"), json!({"manifests": [masked]})).contains("the mask"));

    let read = session.get(&session.at(""));
    for (spec, named) in [
        (json!({"destination": {"namespace": "My Shop"}}), "spec.destination.namespace"),
        (json!({"syncPolicy": {"retry": {"backoff": {"duration": "soon"}}}}), "spec.syncPolicy.retry.backoff.duration"),
        (json!({"source": {"targetRevision": 1.1}}), "spec.source.targetRevision"),
        (json!({"project": "My Team"}), "My Team"),
    ] {
        let change = json!({"spec": spec});
        let whole = session.refused(400, "PUT", &session.at("?validate=false"), read.clone().with(change.clone()));
        let patched = session.refused(400, "PATCH", &session.at(""), of_application(change));
        assert!(whole.contains(named) && patched.contains(named), "{whole}\n{patched}");
    }

    session.ok("PATCH", &session.at(""), of_application(json!({"metadata": {"labels": {"by": "another"}}})));
    session.refused(409, "PUT", &session.at("?ifUnchanged=true"), read.clone());
    assert!(session.ok("PUT", &session.at(""), read)["metadata"]["labels"].is_null());
}
