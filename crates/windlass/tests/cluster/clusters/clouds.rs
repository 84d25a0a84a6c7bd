//! Identities of Google Cloud and Azure, whose every endpoint is a stand-in on loopback, and the rotation of a token.

use windlass_testbed::{JsonReply, WebServer};

use super::*;
use crate::access::Api;

fn granting(token: &'static str) -> WebServer {
    let granted = json!({"access_token": token, "token_type": "Bearer", "expires_in": 3599});
    WebServer::start(move |_| JsonReply::new(200, granted.clone()).header("Content-Type", "application/json")).unwrap()
}

/// With the variables that Azure's webhook gives a Pod, and those that name Google's metadata server.
fn in_cloud(name: &str, cloud: &WebServer) -> (Case, Scratch) {
    let (url, directory) = (cloud.url(), Scratch::new("cloud").unwrap());
    let file = directory.write("token", "of-the-pod").unwrap();
    let variables = [
        ("HOME", directory.path().to_str().unwrap()),
        ("GOOGLE_APPLICATION_CREDENTIALS", ""),
        ("GCE_METADATA_HOST", url.trim_start_matches("http://")),
        ("AZURE_AUTHORITY_HOST", &url),
        ("AZURE_FEDERATED_TOKEN_FILE", file.to_str().unwrap()),
        ("AZURE_TENANT_ID", "tenant"),
        ("AZURE_CLIENT_ID", "client"),
    ];
    (case_with_remote(name, &variables), directory)
}

/// <https://cloud.google.com/kubernetes-engine/docs/concepts/workload-identity#metadata_server>
/// <https://azure.github.io/azure-workload-identity/docs/installation/mutating-admission-webhook.html>
#[test]
fn the_secrets_of_gke_and_aks_work_with_no_program_installed() {
    let cloud = granting(REMOTE.windlass_token());
    let (case, _directory) = in_cloud("cloud-clusters", &cloud);
    case.commit(&[note("motto", "none")]);
    let app = case.app(on_remote());
    for (name, env, path) in [
        ("gcp", json!({}), "/computeMetadata/v1/instance/service-accounts/default/token"),
        (
            "azure",
            json!({"AAD_LOGIN_METHOD": "workloadidentity", "AZURE_TENANT_ID": "other"}),
            "/other/oauth2/v2.0/token",
        ),
    ] {
        let command = json!({"execProviderConfig": {"command": "argocd-k8s-auth", "args": [name], "env": env}});
        case.register(&REMOTE, &trusting(&REMOTE).with(command), json!({"namespaces": case.name}));
        wait::until("a login", || cloud.requests().iter().any(|request| request.path == path));
        let commit = case.commit(&[note("motto", name)]);
        app.refresh();
        app.await_deployed(&commit);
    }
    assert_eq!(cloud.requests()[0].headers["metadata-flavor"], "Google");
}

/// <https://learn.microsoft.com/azure/devops/integrate/get-started/authentication/service-principal-managed-identity>
/// <https://github.com/Azure/acr/blob/main/docs/AAD-OAuth.md>
#[test]
fn azure_devops_and_a_container_registry_get_the_workloads_identity() {
    let cloud = granting("of-entra");
    let (case, _directory) = in_cloud("cloud-repositories", &cloud);
    let as_refresh_token = format!("Basic {}", BASE64_STANDARD.encode("00000000-0000-0000-0000-000000000000:refresh"));
    let host = WebServer::start(move |request| {
        let shown = request.headers.get("authorization").map_or("", String::as_str);
        match request.path.as_str() {
            "/oauth2/exchange" if request.body.ends_with(b"service=acr&access_token=of-entra") => {
                JsonReply::new(200, json!({"refresh_token": "refresh"}))
            }
            "/oauth2/token" if shown == as_refresh_token => JsonReply::new(200, json!({"access_token": "of-acr"})),
            _ if shown.starts_with("Bearer of-") => JsonReply::new(404, json!({})),
            _ => JsonReply::new(401, json!({})).header(
                "WWW-Authenticate",
                format!("Bearer realm=\"http://{}/oauth2/token\",service=\"acr\"", request.headers["host"]),
            ),
        }
    })
    .unwrap();
    for (name, url, token) in
        [("git", host.url(), "Bearer of-entra"), ("oci", host.url().replace("http", "oci"), "Bearer of-acr")]
    {
        let url = format!("{url}/{name}");
        let fields =
            json!({"url": url, "type": name, "useAzureWorkloadIdentity": "true", "insecureOCIForceHttp": "true"});
        let label = json!({"metadata": {"labels": {"argocd.argoproj.io/secret-type": "repository"}}});
        case.kube.create(&case.control_namespace, &crate::harness::objects::secret(name, fields).with(label));
        case.other_app(name, json!({"source": {"repoURL": url}}));
        wait::until(token, || {
            host.requests()
                .iter()
                .any(|request| request.headers.get("authorization").is_some_and(|shown| shown == token))
        });
    }
    assert!(!case.log().contains("of-entra"));
}

#[test]
fn rotate_auth_stores_a_new_token_and_ends_the_old_one() {
    let api = Api::of(case_with_remote("rotate-auth", &[]));
    let (case, kube) = (&api.case, REMOTE.kube());
    tenant_token(case, "manager");
    let annotations = json!({"kubernetes.io/service-account.name": "manager"});
    let fields = json!({"metadata": {"annotations": annotations}, "type": "kubernetes.io/service-account-token"});
    kube.create(&case.name, &object("v1", "Secret", "first").with(fields));
    let token = wait::until_some("a token", || {
        BASE64_STANDARD.decode(kube.get("Secret", &case.name, "first")?["data"]["token"].as_str()?).ok()
    });
    case.register(&REMOTE, &with_token(&REMOTE, str::from_utf8(&token).unwrap()), json!({"namespaces": case.name}));
    let first = case.commit(&[note("motto", "one")]);
    let app = case.app(on_remote());
    app.await_deployed(&first);

    api.argocd(&[
        "cluster",
        "rotate-auth",
        "remote",
        "--insecure",
        "--server",
        &api.address,
        "--auth-token",
        &api.admin(),
    ])
    .unwrap();
    let [left] = &kube.list("Secret", &case.name)[..] else { panic!("the account must have exactly one token") };
    let stored = case.kube.get("Secret", &case.control_namespace, "remote").unwrap();
    let decoded = |value: &Value| String::from_utf8(BASE64_STANDARD.decode(text(value)).unwrap()).unwrap();
    assert!(
        left["metadata"]["name"] != "first"
            && decoded(&stored["data"]["config"]).contains(&decoded(&left["data"]["token"]))
    );
    let second = case.commit(&[note("motto", "two")]);
    app.refresh();
    app.await_deployed(&second);
}
