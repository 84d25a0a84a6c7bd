//! Calls to the server's own handlers in this process, over a context that reconciles nothing and opens no port.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use http::header::CONTENT_TYPE;
use http::{Method, Request, StatusCode};
use http_body_util::BodyExt;
use serde_json::{Value, json};
use tempfile::TempDir;
use windlass_cluster::{Api, Resource};
use windlass_inspect::Context;
use windlass_sandbox::{Sandbox, load_checks_dir};
use windlass_server::Server;

use super::{Allowances, Body, ClientError, Kube};

/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

pub struct InProcess {
    server: Arc<Server>,
    user: String,
    pub(super) place: String,
    /// Its own, so that it never shares one with a controller on this machine, and no source survives the command.
    _data_dir: TempDir,
}

fn failed(cause: impl std::error::Error + Send + Sync + 'static) -> ClientError {
    ClientError::Start(cause.into())
}

impl InProcess {
    pub async fn open(kube: &Kube, sandbox: Sandbox) -> Result<Self, ClientError> {
        let api = kube.api().await?;
        let data_dir = tempfile::Builder::new().prefix("windlass-").tempdir().map_err(failed)?;
        tokio::spawn(remove_on_interrupt(data_dir.path().into()));
        let checks_dir = std::env::var_os("WINDLASS_CHECKS_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let allowances = Allowances {
            commands: listed("WINDLASS_ALLOW_EXEC"),
            local_roots: listed("WINDLASS_ALLOW_LOCAL"),
            checks_directory: checks_dir
                .as_deref()
                .map(load_checks_dir)
                .transpose()
                .map_err(failed)?
                .unwrap_or_default(),
        };
        let options = kube.options(data_dir.path(), allowances);
        let (context, user) = tokio::join!(Context::connect(api.clone(), options, sandbox), user(&api));
        Ok(Self {
            server: Server::new(context.map_err(failed)?),
            user: user?,
            place: format!("{} (namespace {})", api.server(), kube.namespace),
            _data_dir: data_dir,
        })
    }

    pub(super) async fn send(
        &self,
        method: Method,
        route: &str,
        body: Option<&Value>,
    ) -> Result<(StatusCode, Body), ClientError> {
        let request = Request::builder().method(method).uri(route).header(CONTENT_TYPE, "application/json");
        let request = request.body(Bytes::from(body.map(Value::to_string).unwrap_or_default())).map_err(failed)?;
        let (head, body) = self.server.answer_as_operator(&self.user, request).await.into_parts();
        Ok((head.status, body.into_data_stream().map_err(io::Error::other).boxed()))
    }
}

/// A variable of `windlass run` that holds a list.
fn listed(variable: &str) -> Vec<String> {
    let list = std::env::var(variable).unwrap_or_default();
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty()).map(str::to_owned).collect()
}

/// The name under which the cluster knows the caller, for audit records and approvals.
async fn user(api: &Api) -> Result<String, ClientError> {
    let reviews = Resource::new("authentication.k8s.io", "v1", "selfsubjectreviews", "");
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
    let review = api.create(&reviews, &review).await.map_err(ClientError::Nameless)?;
    Ok(review["status"]["userInfo"]["username"].as_str().unwrap_or_default().to_owned())
}

async fn remove_on_interrupt(directory: PathBuf) {
    if tokio::signal::ctrl_c().await.is_ok() {
        let _ = std::fs::remove_dir_all(directory);
        std::process::exit(INTERRUPTED);
    }
}
