//! The API's port, login, RBAC and webhooks, through HTTP and the stock `argocd` program.

mod integrations;
mod provider;
mod pushes;
mod routes;
mod services;
mod sessions;
mod sign_on;
mod terminal;
mod transport;
mod unreadable;

use std::io::{BufRead, BufReader};
use std::process::Command;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ureq::http::{HeaderMap, Request};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Body};
use windlass_testbed::Scratch;

use crate::harness::{Case, Value, json, objects, text, wait};

/// A Windlass of the test's own, and a client that trusts only its certificate.
pub struct Api {
    pub case: Case,
    pub address: String,
    agent: Agent,
    pub home: Scratch,
}

pub struct Reply {
    pub status: u16,
    headers: HeaderMap,
    pub body: Body,
}

impl Api {
    pub fn start(name: &str, settings: Value) -> Self {
        Self::of(Case::with_own_windlass(name, &[], settings))
    }

    pub fn of(case: Case) -> Self {
        let address = case.windlass().api_address().to_owned();
        let certificate = wait::until_some("a certificate", || stored(&case, "argocd-secret", "tls.crt"));
        Self { case, address, agent: trusting(&certificate), home: Scratch::new("argocd").unwrap() }
    }

    pub fn password(&self) -> String {
        stored(&self.case, "argocd-initial-admin-secret", "password").unwrap()
    }

    pub fn log_in(&self, username: &str, password: &str) -> Reply {
        self.call("POST", "session", "", json!({"username": username, "password": password}))
    }

    pub fn admin(&self) -> String {
        self.log_in("admin", &self.password()).token()
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> Reply {
        let mut request = Request::builder().method(method).uri(format!("https://{}{path}", self.address));
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        let response = match body {
            "" => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(request.body(body).unwrap()),
        };
        let (head, body) = response.unwrap().into_parts();
        Reply { status: head.status.as_u16(), headers: head.headers, body }
    }

    /// A call under `/api/v1/`. A null body is none.
    pub fn call(&self, method: &str, path: &str, token: &str, body: Value) -> Reply {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.send(method, &format!("/api/v1/{path}"), &[("authorization", &format!("Bearer {token}"))], &body)
    }

    pub fn get(&self, path: &str, token: &str) -> Reply {
        self.call("GET", path, token, Value::Null)
    }

    pub fn can(&self, token: &str, question: &str) -> bool {
        self.get(&format!("account/can-i/{question}"), token).json()["value"] == "yes"
    }

    pub fn set_rbac(&self, data: Value) {
        self.case.kube.apply("test", &self.case.control_namespace, &objects::config_map("argocd-rbac-cm", data));
    }

    pub fn argocd_command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("argocd");
        command.arg("--config").arg(self.home.join("config")).args(arguments).env_remove("ARGOCD_OPTS");
        command.env_remove("ARGOCD_SERVER").env_remove("ARGOCD_AUTH_TOKEN");
        command
    }

    /// What `argocd` printed: its output if it succeeded, and else its errors.
    pub fn argocd(&self, arguments: &[&str]) -> Result<String, String> {
        let output = self.argocd_command(arguments).output().expect("argocd is not on PATH");
        let errors = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(!errors.contains("Use flag --grpc-web"), "argocd had to fall back from gRPC: {errors}");
        if output.status.success() { Ok(String::from_utf8(output.stdout).unwrap()) } else { Err(errors) }
    }
}

impl Reply {
    pub fn json(mut self) -> Value {
        serde_json::from_str(&self.body.read_to_string().unwrap()).unwrap()
    }

    #[track_caller]
    pub fn token(self) -> String {
        let reply = self.json();
        assert!(reply["token"].is_string(), "{reply}");
        text(&reply["token"]).to_owned()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    /// The cookies that it sets, as a browser would send them back.
    pub fn cookies(&self) -> String {
        let set =
            self.headers.get_all("set-cookie").iter().map(|line| line.to_str().unwrap().split(';').next().unwrap());
        set.filter(|pair| !pair.ends_with('=')).collect::<Vec<_>>().join("; ")
    }

    /// The lines of a stream, until it ends.
    pub fn lines(self) -> impl Iterator<Item = Value> {
        BufReader::new(self.body.into_reader()).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap())
    }
}

fn stored(case: &Case, secret: &str, key: &str) -> Option<String> {
    let secret = case.kube.get("Secret", &case.control_namespace, secret)?;
    String::from_utf8(STANDARD.decode(secret["data"][key].as_str()?).ok()?).ok()
}

fn trusting(certificate: &str) -> Agent {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, which loopback does not need")]
    let provider = rustls::crypto::ring::default_provider();
    let roots = RootCerts::new_with_certs(&[Certificate::from_pem(certificate.as_bytes()).unwrap()]);
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(provider)).root_certs(roots).build();
    let config = Agent::config_builder().tls_config(tls).proxy(None).max_redirects(0).max_idle_connections(0);
    config.http_status_as_error(false).timeout_global(Some(wait::PATIENCE)).build().new_agent()
}
