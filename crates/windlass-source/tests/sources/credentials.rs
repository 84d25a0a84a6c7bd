//! Each way to log in, and that credentials go nowhere else.

use std::fs;
use std::net::TcpStream;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::{SignedDuration, Timestamp};
use ring::signature::{self, KeyPair};
use rustls::pki_types::PrivatePkcs1KeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use windlass_source::{Freshness, RenderRequest};
use windlass_testbed::{Authority, ClosedPort, Process, free_port};

use crate::support::web::{Reply, Web, challenge};
use crate::support::*;

const PASSWORD: &str = "open 'sesame' $x\\n%s";

fn private_lab() -> Lab {
    let lab = Lab::new();
    lab.repo.write("app/a.yaml", config_map("a")).commit();
    lab.web.demand(basic("ann", PASSWORD));
    lab
}

fn log_in(lab: &mut Lab, kind: &str, path: &str, more: &[(&str, &str)]) {
    let url = lab.url(path);
    lab.set_secret(kind, &[&[("url", url.as_str()), ("username", "ann"), ("password", PASSWORD)], more].concat());
}

#[tokio::test]
async fn a_private_repository_is_open_exactly_while_its_secret_is_right() {
    let mut lab = private_lab();
    lab.refuses(json!({}), "no repository or repo-creds Secret").await;
    log_in(&mut lab, "repository", "shop", &[]);
    let cached = RenderRequest { freshness: Freshness::Cached, ..lab.request(json!({})) };
    let commit = lab.send(&cached).await.unwrap().revisions;

    log_in(&mut lab, "repository", "shop", &[("password", "hunter2")]);
    let message = lab.send(&RenderRequest { revisions: commit, ..cached }).await.unwrap_err();
    assert!(message.contains("Authentication failed") && !message.contains("hunter2"), "{message}");
}

#[tokio::test]
async fn what_one_project_fetched_is_not_served_to_another() {
    let mut lab = private_lab();
    log_in(&mut lab, "repository", "shop.git", &[("project", "blue")]);
    let blue =
        RenderRequest { project: project("blue", &["*"]), freshness: Freshness::Cached, ..lab.request(json!({})) };
    let revisions = lab.send(&blue).await.unwrap().revisions;
    assert!(lab.send(&RenderRequest { project: project("red", &["*"]), revisions, ..blue }).await.is_err());
}

#[tokio::test]
async fn a_login_in_the_address_works_and_is_never_shown() {
    let lab = private_lab();
    lab.web.demand(basic("ann", "hunter/2"));
    let url = lab.url("shop.git").replace("://", "://ann:hunter%2F2@");
    assert_eq!(lab.names(json!({"repoURL": url, "path": "app"})).await, ["a"]);
    lab.refuses(json!({}), "credentials").await;
    lab.web.intercept(|_| Some(Reply::new(403, &[("Content-Type", "text/plain")], "you sent hunter/2")));
    let message = lab.refuses(json!({"repoURL": url}), "you sent").await;
    assert!(!format!("{message} {:?}", lab.connection_state(&url).await).contains("hunter"), "{message}");
}

#[tokio::test]
async fn a_token_or_a_forced_login_is_sent_unasked() {
    let mut lab = private_lab();
    for (authorization, field) in [
        ("Bearer t0ken".to_owned(), ("bearerToken", "t0ken\n")),
        (basic("ann", PASSWORD), ("forceHttpBasicAuth", "true")),
    ] {
        lab.web.intercept(move |request| {
            (request.header("authorization") != authorization).then(|| Reply::new(404, &[], ""))
        });
        log_in(&mut lab, "repo-creds", "", &[field]);
        assert_eq!(lab.names(json!({})).await, ["a"]);
    }
}

#[tokio::test]
async fn credentials_follow_no_redirect_to_another_host() {
    let mut lab = private_lab();
    let url = lab.publish("web", &["1.0.0"]);
    let other = Web::start(lab.directory.path());
    other.demand("nothing will do".into());
    let target = other.url.clone();
    lab.web.intercept(move |request| {
        challenge(request, &basic("ann", PASSWORD))
            .or(Some(Reply::redirect(&format!("{target}{}?{}", request.path, request.query))))
    });
    for more in [("type", "git"), ("forceHttpBasicAuth", "true")] {
        log_in(&mut lab, "repo-creds", "", &[more]);
        lab.refuses(json!({}), "could not fetch").await;
        lab.refuses(json!({"repoURL": url, "chart": "web"}), "401").await;
    }
    assert!(other.count("index.yaml") > 0 && !other.saw_credentials());
}

#[tokio::test]
async fn a_chart_on_another_host_gets_the_credentials_only_if_they_are_passed() {
    let mut lab = private_lab();
    let (url, other) = (lab.publish("web", &["1.0.0"]), Web::start(lab.directory.path()));
    other.demand(basic("ann", PASSWORD));
    run(lab.directory.path(), "helm", &["repo", "index", "charts", "--url", &format!("{}/charts", other.url)]);
    log_in(&mut lab, "repository", "charts", &[("type", "helm")]);
    lab.refuses(json!({"repoURL": url, "chart": "web"}), "401").await;
    assert!(!other.saw_credentials());
    assert_eq!(lab.names(json!({"repoURL": url, "chart": "web", "helm": {"passCredentials": true}})).await, ["web"]);
}

#[tokio::test]
async fn a_submodule_inherits_credentials_only_on_its_host_and_has_its_own_only_if_the_project_allows() {
    let mut lab = private_lab();
    let commit = lab.another_repo("library.git").write("b.yaml", config_map("b")).commit();
    log_in(&mut lab, "repository", "shop.git", &[]);
    commit_submodule(&lab.repo, "lib", "../library.git", &commit);
    assert_eq!(lab.names(json!({"path": "lib"})).await, ["b"]);

    let other = Web::start(lab.directory.path());
    other.demand(basic("ann", PASSWORD));
    commit_submodule(&lab.repo, "lib", &format!("{}/library.git", other.url), &commit);
    lab.refuses(json!({"path": "lib"}), "credentials").await;
    lab.web.intercept(|_| None);
    log_in(&mut lab, "repo-creds", "", &[("url", &other.url)]);
    let narrow =
        RenderRequest { project: project("narrow", &[&lab.url("shop.git")]), ..lab.request(json!({"path": "lib"})) };
    assert!(lab.send(&narrow).await.is_err() && !other.saw_credentials());
    assert_eq!(lab.names(json!({"path": "lib"})).await, ["b"]);
}

/// One source for `git` and one for Windlass's own HTTP client.
fn both_kinds(lab: &Lab, base: &str) -> [Value; 2] {
    lab.publish("a", &["1.0.0"]);
    [
        json!({"repoURL": format!("{base}/shop.git"), "path": "app"}),
        json!({"repoURL": format!("{base}/charts"), "chart": "a"}),
    ]
}

#[tokio::test]
async fn tls_takes_a_custom_authority_and_a_client_certificate() {
    let mut lab = private_lab();
    let authority = Authority::new().unwrap();
    let (server, client) =
        (Web::start_tls(lab.directory.path(), &authority, true), authority.client("ann", "team").unwrap());
    let sources = both_kinds(&lab, &server.url);
    let certificate =
        [("url", server.url.as_str()), ("tlsClientCertData", &client.certificate), ("tlsClientCertKey", &client.key)];
    let insecure = [&certificate[..], &[("insecure", "true")]].concat();
    for (is_trusted, secret, opens) in [
        (false, &certificate[..], false),
        (false, &insecure, true),
        (true, &certificate[..1], false),
        (true, &certificate, true),
    ] {
        lab.settings.tls_certs =
            is_trusted.then(|| ("127.0.0.1".to_owned(), authority.certificate())).into_iter().collect();
        lab.set_secret("repo-creds", secret);
        for source in &sources {
            let outcome = lab.send(&lab.request(source.clone())).await;
            assert_eq!(outcome.is_ok(), opens, "{source}, trusted: {is_trusted}, {} keys: {outcome:?}", secret.len());
        }
    }
}

#[tokio::test]
async fn a_proxy_is_used_unless_the_host_is_excepted() {
    let mut lab = private_lab();
    let (closed, proxy) = (ClosedPort::reserve().unwrap(), Web::start(lab.directory.path()));
    let unreachable = closed.https_url().replace("https", "http");
    let sources = both_kinds(&lab, &unreachable);
    for (no_proxy, opens) in [("", true), ("127.0.0.1", false)] {
        lab.set_secret("repo-creds", &[("url", &unreachable), ("proxy", &proxy.url), ("noProxy", no_proxy)]);
        for source in &sources {
            let outcome = lab.send(&lab.request(source.clone())).await;
            assert_eq!(outcome.is_ok(), opens, "{source}: {outcome:?}");
        }
    }
}

#[tokio::test]
async fn ssh_needs_the_key_and_a_known_host() {
    let mut lab = private_lab();
    let directory = lab.directory.clone();
    let read = |name: &str| fs::read_to_string(directory.join(name)).unwrap();
    for name in ["host", "user", "stranger"] {
        run(directory.path(), "ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-f", name]);
    }
    // Only an sshd that runs as root wants its empty directory and its account, and only then can they be made.
    let _ = (fs::create_dir("/run/sshd"), fs::create_dir("/var/empty"));
    let _ = Command::new("/usr/sbin/useradd").args(["--system", "--shell", "/usr/sbin/nologin", "sshd"]).output();
    let (port, root) = (free_port().unwrap(), directory.path().display());
    let config = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {root}/host\nAuthorizedKeysFile {root}/user.pub\nStrictModes no\nPidFile none\n"
    );
    let mut command = Command::new(windlass_sandbox::tool::locate("sshd").unwrap());
    command.args(["-D", "-e", "-f"]).arg(directory.write("sshd_config", config).unwrap());
    let mut sshd = Process::spawn(&mut command, &directory).unwrap();
    sshd.await_ready(|| TcpStream::connect(("127.0.0.1", port)).is_ok()).unwrap();

    let user = String::from_utf8(run(directory.path(), "id", &["-un"])).unwrap();
    let url = format!("ssh://{}@127.0.0.1:{port}{root}/shop.git", user.trim());
    let source = json!({"repoURL": url, "path": "app"});
    lab.refuses(source.clone(), "sshPrivateKey").await;
    let key = read("user").trim().replace('\n', "\r\n");
    for (known, key, insecure, refusal) in [
        ("host.pub", &key, "false", ""),
        ("stranger.pub", &key, "false", "Host key verification failed"),
        ("stranger.pub", &key, "true", ""),
        ("host.pub", &read("stranger"), "false", "Permission denied"),
    ] {
        lab.settings.ssh_known_hosts = format!("[127.0.0.1]:{port} {}", read(known));
        lab.set_secret("repository", &[("url", &url), ("sshPrivateKey", key), ("insecure", insecure)]);
        if refusal.is_empty() {
            assert_eq!(lab.names(source.clone()).await, ["a"]);
        } else {
            lab.refuses(source.clone(), refusal).await;
        }
    }
}

/// Whether the request carries a token that GitHub would take for the App 17's.
fn is_from_app(request: &web::Request, public_key: &[u8]) -> Option<()> {
    let (message, signed) = request.header("authorization").strip_prefix("Bearer ")?.rsplit_once('.')?;
    let key = signature::UnparsedPublicKey::new(&signature::RSA_PKCS1_2048_8192_SHA256, public_key);
    key.verify(message.as_bytes(), &URL_SAFE_NO_PAD.decode(signed).ok()?).ok()?;
    let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(message.split_once('.')?.1).ok()?).ok()?;
    let now = Timestamp::now().as_second();
    (claims["iss"] == "17" && claims["iat"].as_i64()? <= now && (now..=now + 600).contains(&claims["exp"].as_i64()?))
        .then_some(())
}

#[tokio::test]
async fn a_github_app_buys_one_token_for_many_fetches() {
    let mut lab = Lab::new();
    lab.another_repo("team/shop.git").write("a.yaml", config_map("a")).commit();
    lab.web.demand(basic("x-access-token", "ghs_token"));
    run(lab.directory.path(), "ssh-keygen", &["-q", "-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "", "-f", "app"]);
    let key = fs::read_to_string(lab.directory.join("app")).unwrap();
    let pair =
        signature::RsaKeyPair::from_der(PrivatePkcs1KeyDer::from_pem_slice(key.as_bytes()).unwrap().secret_pkcs1_der())
            .unwrap();
    let github = Web::start(lab.directory.path());
    github.intercept(move |request| {
        let token = json!({"token": "ghs_token", "expires_at": Timestamp::now() + SignedDuration::from_hours(1)});
        Some(match (is_from_app(request, pair.public_key().as_ref()), request.method.as_str(), request.path.as_str()) {
            (None, ..) => Reply::new(401, &[], ""),
            (_, "GET", "/api/v3/repos/team/shop/installation") => Reply::ok(r#"{"id": 42}"#),
            (_, "POST", "/api/v3/app/installations/42/access_tokens") => Reply::new(201, &[], token.to_string()),
            _ => Reply::new(404, &[], ""),
        })
    });
    let (prefix, api) = (lab.url("team"), format!("{}/api/v3", github.url));
    let source = json!({"repoURL": lab.url("team/shop.git")});
    for (app, installation, tokens) in [("17", "42", 1), ("17", "", 2), ("18", "42", 0)] {
        let ids = [("githubAppID", app), ("githubAppInstallationID", installation)];
        lab.set_secret(
            "repo-creds",
            &[
                &[("url", prefix.as_str()), ("githubAppPrivateKey", &key), ("githubAppEnterpriseBaseUrl", &api)],
                &ids[..],
            ]
            .concat(),
        );
        if tokens == 0 {
            lab.refuses(source.clone(), "GitHub gave the App no token").await;
            continue;
        }
        for _ in 0..2 {
            assert_eq!(lab.names(source.clone()).await, ["a"]);
        }
        assert_eq!(github.count("access_tokens"), tokens);
    }
}

#[tokio::test]
async fn a_google_service_account_logs_in_with_a_token_that_is_kept() {
    // https://cloud.google.com/source-repositories/docs/authentication
    let mut lab = private_lab();
    lab.web.demand(basic("cd@shop.example", "granted"));
    let google = Web::start(lab.directory.path());
    google.intercept(|_| Some(Reply::ok(r#"{"access_token": "granted", "expires_in": 3599}"#)));
    let pem = String::from_utf8(run(lab.directory.path(), "openssl", &["genpkey", "-algorithm", "RSA"])).unwrap();
    let key = json!({"type": "service_account", "client_email": "cd@shop.example", "private_key": pem, "token_uri": google.url});
    lab.set_secret("repo-creds", &[("url", &lab.url("")), ("gcpServiceAccountKey", &key.to_string())]);
    for _ in 0..2 {
        assert_eq!(lab.names(json!({})).await, ["a"]);
    }
    assert_eq!(google.requests().len(), 1);
}

#[tokio::test]
async fn a_repository_that_nothing_uses_has_a_state_once_it_is_checked() {
    let mut lab = private_lab();
    lab.publish("web", &["1.0.0"]);
    for (path, kind) in [("shop.git", "git"), ("charts", "helm")] {
        for password in [PASSWORD, "wrong"] {
            log_in(&mut lab, "repository", path, &[("type", kind), ("password", password)]);
            let state = lab.check_connection().await;
            assert_eq!(state.successful, password == PASSWORD, "{state:?}");
        }
    }
    assert_eq!(lab.metric("argocd_git_request_total"), 0);
}
