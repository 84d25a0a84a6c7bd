//! Serves one plugin: runs its commands on the files that each call brings.

use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use tokio::net::UnixListener;
use tonic::body::Body;
use tonic::server::Grpc;
use tonic::{Request, Response, Status, Streaming};
use tonic_prost::ProstCodec;
use windlass_core::{glob, manifest, yaml};
use windlass_sandbox::tool::{Limits, Tool};

use crate::authority;
use crate::config::{Command, Config};
use crate::protocol::{self, Announced, Capabilities, Generated, Matched, Part};
use crate::workspace::Workspace;

/// The caller ends a command sooner by hanging up. Its memory is the container's concern.
const LIMITS: Limits = Limits {
    time: Duration::from_secs(3600),
    output_bytes: yaml::MAX_BYTES,
    memory_bytes: u64::MAX,
    file_bytes: u64::MAX,
};
const RELAY_BYTES: usize = 64 << 10;
const GRACE: Duration = Duration::from_secs(5);

pub struct Server {
    pub config: Config,
    /// Each call gets a directory in it.
    pub work_directory: PathBuf,
}

impl Server {
    pub async fn serve(self, listener: UnixListener) -> Infallible {
        let server = Arc::new(self);
        loop {
            let Ok((stream, _)) = listener.accept().await else {
                // The process is out of files, most likely.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let server = server.clone();
            let service = hyper::service::service_fn(move |request| server.clone().answer(request));
            let mut builder = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
            let ((from_client, to_client), (relayed, to_server)) =
                (stream.into_split(), tokio::io::duplex(RELAY_BYTES));
            let connection = builder
                .max_frame_size(16_384)
                .serve_connection(TokioIo::new(tokio::io::join(relayed, to_client)), service);
            tokio::spawn(async move {
                tokio::select! {
                    _ = authority::relay(from_client, to_server) => {}
                    _ = connection => {}
                }
            });
        }
    }

    async fn answer(self: Arc<Self>, request: http::Request<Incoming>) -> Result<http::Response<Body>, Infallible> {
        Ok(match request.uri().path() {
            protocol::GENERATE => self.with_files(request, Self::generate).await,
            protocol::MATCH => self.with_files(request, Self::discover).await,
            protocol::ANNOUNCE => self.with_files(request, Self::announce).await,
            protocol::CHECK => {
                let capabilities = self.config.capabilities();
                let service = tower::service_fn(move |_: Request<()>| async move { Ok(Response::new(capabilities)) });
                Grpc::new(ProstCodec::<Capabilities, ()>::default()).unary(service, request).await
            }
            path => Status::unimplemented(format!("there is no call {path}")).into_http(),
        })
    }

    async fn with_files<A, F>(
        self: Arc<Self>,
        request: http::Request<Incoming>,
        work: fn(Arc<Self>, Workspace) -> F,
    ) -> http::Response<Body>
    where
        A: Message + 'static,
        F: Future<Output = Result<A, Status>> + Send + 'static,
    {
        let service = tower::service_fn(move |request: Request<Streaming<Part>>| {
            let server = self.clone();
            async move {
                let keeps_modes = server.config.preserve_file_mode;
                let workspace = Workspace::receive(request.into_inner(), &server.work_directory, keeps_modes).await?;
                work(server, workspace).await.map(Response::new)
            }
        });
        Grpc::new(ProstCodec::<A, Part>::default()).client_streaming(service, request).await
    }

    async fn generate(self: Arc<Self>, workspace: Workspace) -> Result<Generated, Status> {
        run("init", &self.config.init, &workspace).await?;
        let output = run("generate", &self.config.generate, &workspace).await?;
        let manifests = manifest::read_rendered("the output of generate", &output);
        let manifests = manifests.map_err(|error| Status::unknown(error.to_string()))?;
        Ok(Generated { manifests: manifests.iter().map(|manifest| manifest.json()).collect() })
    }

    async fn discover(self: Arc<Self>, workspace: Workspace) -> Result<Matched, Status> {
        let (discover, find) = (&self.config.discover, &self.config.discover.find);
        let is_supported = if !discover.file_name.is_empty() {
            // In a file name, `**` is no more than `*`.
            has_match(&workspace, &discover.file_name.replace("**", "*"))
        } else if !find.glob.is_empty() {
            has_match(&workspace, &find.glob)
        } else {
            let command = Command { command: find.command.clone(), args: find.args.clone() };
            !matches!(&run("discover.find", &command, &workspace).await?[..], b"" | b"\n")
        };
        Ok(Matched { is_supported, has_discovery: self.config.capabilities().has_discovery })
    }

    async fn announce(self: Arc<Self>, workspace: Workspace) -> Result<Announced, Status> {
        let (declared, mut parameters) = (&self.config.parameters, Vec::new());
        if !declared.dynamic.command.is_empty() {
            let output = run("parameters.dynamic", &declared.dynamic, &workspace).await?;
            let listed: Option<Vec<_>> = serde_json::from_slice(&output).map_err(|error| {
                Status::unknown(format!("parameters.dynamic must print a JSON list of parameters: {error}"))
            })?;
            parameters = listed.unwrap_or_default();
        }
        parameters.extend(declared.fixed.iter().cloned());
        Ok(Announced { parameters })
    }
}

/// Whether a path matches `pattern`, which starts from the source's directory.
fn has_match(workspace: &Workspace, pattern: &str) -> bool {
    let (mut start, mut names) = (workspace.directory.as_path(), Vec::new());
    for name in pattern.split('/').filter(|name| !matches!(*name, "" | ".")) {
        match name {
            ".." if names.pop().is_none() => start = start.parent().unwrap_or(start),
            ".." => {}
            _ => names.push(name),
        }
    }
    let pattern = glob::Pattern::for_paths(&names.join("/"));
    let mut below = workspace.paths.iter().filter_map(|path| path.strip_prefix(start).ok()?.to_str());
    below.any(|path| !path.is_empty() && pattern.matches(path))
}

/// A command that is not set prints nothing.
async fn run(step: &str, Command { command, args }: &Command, workspace: &Workspace) -> Result<Vec<u8>, Status> {
    let Some((program, first_arguments)) = command.split_first() else { return Ok(Vec::new()) };
    let given = workspace.variables.iter().filter(|variable| !variable.name.is_empty());
    let tool = Tool::new(Path::new(program), &workspace.directory, LIMITS)
        .args(first_arguments.iter().chain(args))
        .envs(std::env::vars_os())
        .envs(given.map(|variable| (&variable.name, &variable.value)))
        .grace(GRACE);
    let outcome = tool.run().await;
    // What a command prints may hold secrets, so it goes to the caller alone.
    tracing::info!(step, succeeded = outcome.is_ok(), "ran a command");
    outcome.map_err(|error| Status::unknown(format!("{step}: {error}")))
}
