//! Every address here is a stand-in's, on loopback.

use std::process::Command;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use windlass_testbed::{HttpRequest, JsonReply, Scratch, WebServer};

use super::*;

fn environment(own: &[(&str, &str)], of_secret: &[(&str, &str)]) -> Environment {
    let added = of_secret.iter().map(|(name, value)| (name.to_string(), (*value).into())).collect();
    Environment::of(own.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()).with(&added, true)
}

fn form(request: &HttpRequest) -> HashMap<String, String> {
    url::form_urlencoded::parse(&request.body).into_owned().collect()
}

fn granting(expires_in: Value) -> WebServer {
    let granted = json!({"access_token": "granted", "token_type": "Bearer", "expires_in": expires_in});
    WebServer::start(move |_| JsonReply::new(200, granted.clone()).header("Content-Type", "application/json")).unwrap()
}

#[track_caller]
fn assert_granted(token: Result<Token, Error>) {
    let token = token.unwrap();
    assert_eq!(token.value.expose_secret(), "granted");
    assert!((50..=60).contains(&token.expires_at.duration_since(Timestamp::now()).as_mins()));
}

/// <https://cloud.google.com/compute/docs/access/authenticate-workloads#applications>
#[tokio::test]
async fn a_secret_cannot_choose_the_metadata_server_and_a_missing_key_is_an_error() {
    let server = granting(json!(3599));
    let host = [("GCE_METADATA_HOST", &server.url()["http://".len()..])];
    let file = [("GOOGLE_APPLICATION_CREDENTIALS", "/nowhere")];
    assert!(matches!(google::cluster_token(&environment(&file, &host)).await, Err(Error::Confined(_))));
    assert!(google::cluster_token(&environment(&[host[0], file[0]], &[])).await.is_err());
    assert!(server.requests().is_empty(), "a broken identity must not become the node's");
}

/// <https://developers.google.com/identity/protocols/oauth2/service-account#httprest>
#[tokio::test]
async fn the_key_of_a_google_service_account_signs_an_assertion() {
    let (server, directory) = (granting(json!(3599)), Scratch::new("google").unwrap());
    let pem = Command::new("openssl").args(["genpkey", "-quiet", "-algorithm", "RSA"]).output().unwrap().stdout;
    let key = json!({"type": "service_account", "client_email": "cd@shop.example", "private_key": String::from_utf8(pem).unwrap(), "token_uri": server.url()});
    let (account, token) = google::token_of_key(&format!("\u{feff}{key}\r\n")).await.unwrap();
    assert_granted(Ok(token));
    let asked = form(&server.requests()[0]);
    assert_eq!(asked["grant_type"], "urn:ietf:params:oauth:grant-type:jwt-bearer");
    let claims = BASE64_URL_SAFE_NO_PAD.decode(asked["assertion"].split('.').nth(1).unwrap()).unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&claims).unwrap()["iss"], account);

    let in_file = async |key: &Value| {
        let file = directory.write("key.json", key.to_string()).unwrap();
        google::cluster_token(&environment(&[], &[("GOOGLE_APPLICATION_CREDENTIALS", file.to_str().unwrap())])).await
    };
    assert_granted(in_file(&key).await);
    let sends_a_file =
        json!({"type": "external_account", "token_url": server.url(), "credential_source": {"file": "key.json"}});
    assert!(matches!(in_file(&sends_a_file).await, Err(Error::Confined(_))));
    assert!(google::token_of_key(&sends_a_file.to_string()).await.is_err());
}

/// <https://learn.microsoft.com/entra/identity-platform/v2-oauth2-client-creds-grant-flow>
#[tokio::test]
async fn aks_takes_the_pods_token_or_a_secret_but_only_to_the_operators_authority() {
    let (server, directory) = (granting(json!(3599)), Scratch::new("azure").unwrap());
    let (url, file) = (server.url(), directory.write("token", "of-the-pod\n").unwrap());
    let own = [
        ("AZURE_AUTHORITY_HOST", &*url),
        ("AZURE_FEDERATED_TOKEN_FILE", file.to_str().unwrap()),
        ("AZURE_TENANT_ID", "tenant"),
        ("AZURE_CLIENT_ID", "own"),
    ];
    assert_granted(azure::cluster_token(&environment(&own, &[("AZURE_CLIENT_ID", "chosen")])).await);
    assert_granted(
        azure::cluster_token(&environment(&own, &[("AAD_LOGIN_METHOD", "spn"), ("AZURE_CLIENT_SECRET", "a&b")])).await,
    );
    let elsewhere = format!("{url}/elsewhere");
    let diverted = azure::cluster_token(&environment(&own, &[("AZURE_AUTHORITY_HOST", &elsewhere)])).await;
    assert!(matches!(diverted, Err(Error::Confined(_))));

    let [of_workload, of_principal] = &server.requests()[..] else { panic!() };
    assert_eq!(of_workload.path, "/tenant/oauth2/v2.0/token");
    let expected = json!({
        "grant_type": "client_credentials", "client_id": "chosen", "scope": "6dae42f8-4368-4678-94ff-3960e28e3630/.default",
        "client_assertion": "of-the-pod", "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
    });
    assert_eq!((json!(form(of_workload)), &*form(of_principal)["client_secret"]), (expected, "a&b"));
}

/// <https://learn.microsoft.com/entra/identity/managed-identities-azure-resources/how-to-use-vm-token>
#[tokio::test]
async fn aks_takes_a_managed_identity() {
    let server = granting(json!("3599"));
    let own = [("AZURE_POD_IDENTITY_AUTHORITY_HOST", &*server.url())];
    assert_granted(
        azure::cluster_token(&environment(&own, &[("AAD_LOGIN_METHOD", "msi"), ("AZURE_CLIENT_ID", "vm")])).await,
    );
    let asked = &server.requests()[0];
    assert!(asked.headers["metadata"] == "true" && asked.query.ends_with("&client_id=vm"));
}
