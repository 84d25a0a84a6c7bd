//! Single sign-on, against an identity provider on loopback.

use url::Url;
use windlass_testbed::{Process, free_port};

use super::provider::{self, Setup, form};
use super::*;

/// Where the provider would send a browser that came with this request.
fn way_back(authorization: &str) -> Url {
    let query = authorization.split_once('?').unwrap().1;
    let asked = form(query.as_bytes());
    Url::parse_with_params(&asked["redirect_uri"], [("code", query), ("state", &asked["state"])]).unwrap()
}

/// Plays the browser for a command line that prints the provider's address.
fn sign_on_with(api: &Api, mut login: Command) {
    login.arg(format!("--sso-port={}", free_port().unwrap()));
    let (mut process, output) = Process::spawn_piped(&mut login, &api.home).unwrap();
    let mut lines = BufReader::new(output).lines().map(Result::unwrap);
    let back = way_back(lines.find(|line| line.contains("/authorize?")).unwrap().trim());
    wait::until("the command to listen", || api.agent.get(back.as_str()).call().is_ok());
    assert!(process.await_exit().unwrap().success());
}

/// The cookies of a browser that has signed on.
fn sign_on(api: &Api) -> String {
    let begin = || Some(api.send("GET", "/auth/login", &[], "")).filter(|reply| reply.status == 303);
    let begun = wait::until_some("single sign-on", begin);
    let back = way_back(begun.header("location"));
    let finished = api.send("GET", &back[url::Position::BeforePath..], &[("cookie", &begun.cookies())], "");
    assert_eq!(finished.status, 303, "{}", api.case.log());
    finished.cookies()
}

#[test]
fn a_browser_and_argocd_sign_on_and_get_the_roles_of_their_groups() {
    let (api, provider) = (Api::start("access-sign-on", json!({})), provider::start(Setup::default()));
    let (issuer, own) = (provider.url(), format!("https://{}", api.address));
    let secret = json!({"stringData": {"oidc.secret": "client-secret"}});
    api.case.kube.patch("Secret", &api.case.control_namespace, "argocd-secret", &secret);
    api.set_rbac(json!({"policy.csv": "g, group-399, role:readonly"}));
    let oidc = format!("issuer: {issuer}\nclientID: web\ncliClientID: cli\nclientSecret: $oidc.secret\n");
    api.case.change_settings(json!({"url": own, "oidc.config": oidc}));
    let begin = |target: &str| api.send("GET", &format!("/auth/login?return_url={target}"), &[], "");
    let begun = wait::until_some("single sign-on", || Some(begin("/applications")).filter(|reply| reply.status == 303));
    assert_eq!(begin("//other.example").status, 400);
    assert!(!api.get("settings", "").json().to_string().contains("client-secret"));

    let back = way_back(begun.header("location"));
    let finish = |cookies: &str| api.send("GET", &back[url::Position::BeforePath..], &[("cookie", cookies)], "");
    assert_eq!(finish(&begin("/").cookies()).status, 400, "another browser finished the login");
    let forged = back[url::Position::BeforePath..].replace("code_challenge%3D", "code_challenge%3Dother");
    assert_eq!(api.send("GET", &forged, &[("cookie", &begun.cookies())], "").status, 401);
    assert!(api.case.log().contains("answered invalid_grant"));
    let finished = finish(&begun.cookies());
    assert_eq!(finished.header("location"), format!("{own}/applications"));
    let cookies = finished.cookies();
    assert!(cookies.contains("argocd.token-1="));
    let get = |path: &str| api.send("GET", path, &[("cookie", &cookies)], "");
    assert_eq!(get("/api/v1/session/userinfo").json()["username"], "dana@example.com");
    assert_eq!(get("/api/v1/account/can-i/projects/get/default").json()["value"], "yes");
    assert_eq!(get("/api/v1/account/can-i/projects/delete/default").json()["value"], "no");
    assert_eq!((get("/auth/logout").status, get("/api/v1/account").status), (303, 401));

    sign_on_with(
        &api,
        api.argocd_command(&["login", &api.address, "--insecure", "--sso", "--sso-launch-browser=false"]),
    );
    assert_eq!(api.argocd(&["account", "can-i", "get", "projects", "default"]).unwrap().trim(), "yes");
}

#[test]
fn dex_is_served_under_the_servers_address_and_signs_on_a_browser_and_argocd() {
    let setup = Setup { client: "argo-cd", cli_client: "argo-cd-cli", path: "/api/dex", ..Setup::default() };
    let (learned, dex) = (setup.learned.clone(), provider::start(setup));
    let api = Api::of(Case::with_own_windlass("access-dex", &[("WINDLASS_DEX_SERVER", &dex.url())], json!({})));
    assert_eq!(api.send("GET", "/api/dex/keys", &[], "").status, 404);
    let (own, key) = (format!("https://{}", api.address), stored(&api.case, "argocd-secret", "server.secretkey"));
    learned.set((own.clone(), windlass_core::dex::client_secret(key.unwrap().as_bytes()))).unwrap();
    api.set_rbac(json!({"policy.csv": "p, upstream-1, projects, get, default, allow"}));
    let connectors = "connectors: [{type: github, id: gh, name: GitHub, config: {clientSecret: hush}}]";
    api.case.change_settings(json!({"url": own, "dex.config": connectors}));

    let cookies = sign_on(&api);
    let get = |path: &str| api.send("GET", path, &[("cookie", &format!("{cookies}; dex=1"))], "");
    wait::until("the right of the connector's own user id", || get("/api/v1/projects/default").status == 200);
    let settings = api.get("settings", "").json();
    assert_eq!(settings["dexConfig"], json!({"connectors": [{"name": "GitHub", "type": "github"}]}));
    assert!(settings["oidcConfig"].is_null());
    assert_eq!(get("/api/dex/keys?a=b").status, 200);
    let passed = dex.requests().pop().unwrap();
    assert_eq!([&*passed.query, &*passed.headers["cookie"]], ["a=b", "dex=1"]);
    assert_eq!(get("/api/dex/%2e%2e/%2e%2e/metrics").status, 400);
    assert!(get("/api/dex/broken").header("location").starts_with("/login?error="));

    sign_on_with(
        &api,
        api.argocd_command(&["login", &api.address, "--insecure", "--sso", "--sso-launch-browser=false"]),
    );
    assert_eq!(api.argocd(&["account", "can-i", "get", "projects", "default"]).unwrap().trim(), "yes");
}

#[test]
fn a_browser_has_the_groups_of_the_user_info_endpoint_and_its_token_is_renewed_once_past_a_restart() {
    let (provider, files) =
        (provider::start(Setup { lifetime_seconds: 600, ..Setup::default() }), Scratch::new("azure").unwrap());
    let file = files.join("token");
    std::fs::write(&file, format!("{}\n", provider::ASSERTION)).unwrap();
    let variables = [("AZURE_FEDERATED_TOKEN_FILE", file.to_str().unwrap())];
    let api = Api::of(Case::with_own_windlass("access-renewal", &variables, json!({})));
    let oidc = json!({
        "issuer": provider.url(), "clientID": "web", "azure": {"useWorkloadIdentity": true},
        "enableUserInfoGroups": true, "userInfoPath": "/userinfo", "refreshTokenThreshold": "1h",
    });
    api.case.change_settings(json!({"url": format!("https://{}", api.address), "oidc.config": oidc.to_string()}));
    let first = sign_on(&api);
    assert!(first.contains("windlass.grant=") && !first.contains("refresh-"));
    api.case.windlass().terminate().unwrap();
    api.case.start_windlass();

    let get = |path: &str, cookies: &str| api.send("GET", path, &[("cookie", cookies)], "");
    let without_grant: Vec<_> = first.split("; ").filter(|cookie| cookie.starts_with("argocd.token")).collect();
    assert_eq!(get("/api/v1/account", &without_grant.join("; ")).status, 401, "its groups are unknown");
    let replies = [(); 3].map(|()| get("/api/v1/session/userinfo", &first));
    let second = replies[2].cookies();
    assert_eq!(replies.map(|reply| reply.json()["groups"].clone()), [(); 3].map(|()| json!(["from-user-info"])));
    let renewals =
        || provider.requests().iter().filter(|request| form(&request.body).contains_key("refresh_token")).count();
    assert_eq!(renewals(), 1);
    assert_eq!(get("/api/v1/session/userinfo", &second).json()["username"], "dana@example.com");

    assert_eq!(get("/auth/logout", &second).status, 303);
    let refused = get("/api/v1/account", &second);
    assert_eq!((refused.status, refused.cookies(), renewals()), (401, String::new(), 1));
}
