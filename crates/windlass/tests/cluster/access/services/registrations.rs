use super::Session;
use crate::harness::objects::note;
use crate::harness::{GIT, REMOTE, Value, items, json, remote, text};

const GPG_KEY: &str = include_str!("../../../../../windlass-server/testdata/release.asc");

#[test]
fn a_project_keeps_its_applications_valid_and_its_tokens_end_with_their_entry() {
    let session = Session::start("services-project", json!({}));
    let (api, name) = (&session.api, session.api.case.name.as_str());
    session.argocd(&["proj", "create", name, "--src=*", "--dest=*,*"]);
    session.synced(&[note("a", "1")], json!({"project": name}));
    assert!(api.argocd(&["proj", "remove-source", name, "*"]).unwrap_err().contains("no longer permit 1"));
    assert!(api.argocd(&["proj", "delete", name]).unwrap_err().contains("still has 1"));

    session.argocd(&["proj", "role", "create", name, "ci"]);
    session.argocd(&["proj", "role", "add-policy", name, "ci", "--action=get", "--object=*"]);
    let token = session.argocd(&["proj", "role", "create-token", name, "ci", "--id=build", "--token-only"]);
    // Revoking one of two tokens of the same second never takes the other.
    let mut project = session.get(&format!("projects/{name}"));
    let twins = ["one", "two"].map(|id| json!({"id": id, "iat": 1000}));
    project["spec"]["roles"][0]["jwtTokens"].as_array_mut().unwrap().extend(twins);
    session.ok("PUT", &format!("projects/{name}"), json!({"project": project}));
    let revoke = |query: &str| format!("projects/{name}/roles/ci/token/1000{query}");
    assert!(session.refused(400, "DELETE", &revoke(""), Value::Null).contains("one, two"));
    session.ok("DELETE", &revoke("?id=one"), Value::Null);
    session.refused(404, "DELETE", &revoke("?id=one"), Value::Null);
    session.ok("DELETE", &revoke(""), Value::Null);

    let stale = session.get(&format!("projects/{name}"));
    assert_eq!(api.get(&session.at(""), token.trim()).status, 200);
    session.ok("DELETE", &format!("projects/{name}/roles/ci/token/0?id=build"), Value::Null);
    session.refused(409, "PUT", &format!("projects/{name}"), json!({"project": stale}));
    assert_eq!(api.get(&session.at(""), token.trim()).status, 401);

    session.argocd(&[
        "proj",
        "windows",
        "add",
        name,
        "--kind=deny",
        "--schedule=* * * * *",
        "--duration=1h",
        "--applications=*",
    ]);
    assert_eq!(session.get(&session.at("/syncwindows"))["canSync"], false);
    session.refused(403, "POST", &session.at("/sync"), json!({}));
}

#[test]
fn repositories_and_clusters_are_tried_before_they_are_stored_and_keep_their_credentials() {
    let session = Session::start("services-register", json!({}));
    let (api, case) = (&session.api, &session.api.case);
    case.commit(&[note("a", "1")]);
    let add = |password| api.argocd(&["repo", "add", case.repo.url(), "--username=ann", "--password", password]);
    GIT.set_available(&case.repo, false);
    assert!(add("hunter-one").is_err());
    GIT.set_available(&case.repo, true);
    add("hunter-one").unwrap();
    assert!(add("hunter-two").unwrap_err().contains("upsert"));
    session.argocd(&["repocreds", "add", "https://git.example/", "--username=ann", "--password=hunter-three"]);
    assert_eq!(session.get("repositories")["items"][0]["connectionState"]["status"], "Successful");
    let escaped: String = url::form_urlencoded::byte_serialize(case.repo.url().as_bytes()).collect();
    assert_eq!(session.get(&format!("repositories/{escaped}/refs"))["branches"], json!(["main"]));

    let cluster =
        |token| json!({"name": "remote", "server": REMOTE.url(), "config": remote::with_token(&REMOTE, token)});
    session.refused(400, "POST", "clusters", cluster("hunter-wrong"));
    let created = session.ok("POST", "clusters", cluster(REMOTE.windlass_token()));
    assert_eq!(created["info"]["connectionState"]["status"], "Successful");
    session.argocd(&["cluster", "set", "remote", "--label=tier=test"]);
    assert_eq!(session.get("clusters/remote?id.type=name")["labels"], json!({"tier": "test"}));
    case.app(remote::to_cluster("remote")).await_sync("OutOfSync");

    let shown = json!([created, session.get("clusters"), session.get("repositories"), session.get("repocreds")])
        .to_string()
        + &case.log();
    assert!(!shown.contains("hunter") && !shown.contains(REMOTE.windlass_token()));
    session.ok("DELETE", "clusters/remote?id.type=name", Value::Null);
    session.argocd(&["repo", "rm", case.repo.url()]);
    session.argocd(&["repocreds", "rm", "https://git.example/"]);
    assert_eq!(
        ["clusters", "repositories", "repocreds"].map(|list| items(&session.get(list)["items"]).len()),
        [1, 0, 0]
    );
}

#[test]
fn certificates_host_keys_and_gpg_keys_are_added_listed_and_removed() {
    let session = Session::start("services-trust", json!({}));
    let file = |name: &str, content: &str| {
        let path = session.api.home.join(name);
        std::fs::write(&path, content).unwrap();
        format!("--from={}", path.display())
    };
    let certificate = super::super::stored(&session.api.case, "argocd-secret", "tls.crt").unwrap();
    session.argocd(&["cert", "add-tls", "git.example", &file("ca.pem", &certificate)]);
    let key = "git.example ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcH\n";
    session.argocd(&["cert", "add-ssh", "--batch", &file("known_hosts", key)]);
    let types = || {
        items(&session.get("certificates")["items"])
            .iter()
            .map(|found| text(&found["certType"]).to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(types(), ["ssh", "https"]);
    session.argocd(&["cert", "rm", "git.*", "--cert-type=ssh"]);
    assert_eq!(types(), ["https"]);

    session.argocd(&["gpg", "add", &file("key.asc", GPG_KEY)]);
    let id = text(&session.get("gpgkeys")["items"][0]["keyID"]).to_owned();
    assert!(session.argocd(&["gpg", "get", &id]).contains("release@example.com"));
    session.argocd(&["gpg", "rm", &id]);
    assert_eq!(session.get("gpgkeys")["items"], Value::Null);
}
