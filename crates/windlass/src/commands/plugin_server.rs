//! `windlass plugin-server`: the server of one config management plugin, in that plugin's own container.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use tokio::net::UnixListener;
use tokio::signal::unix::{SignalKind, signal};
use windlass_plugin::{Config, Server};

use super::Outcome;
use super::install::{copy_program, unwritable};
use super::run::logging::{self, LogFormat};

/// Under this name, the program is this command.
pub const ARGO_NAME: &str = "argocd-cmp-server";

/// The flags are spelt as Argo CD's, so that a sidecar's arguments stay as they are.
#[derive(Parser)]
#[command(name = ARGO_NAME)]
pub struct PluginServer {
    /// The directory that holds plugin.yaml
    #[arg(long, value_name = "DIR", default_value = "/home/argocd/cmp-server/config")]
    config_dir_path: PathBuf,
    /// Where each call's files are unpacked [default: the temporary directory]
    #[arg(long, env = "ARGOCD_CMP_WORKDIR", value_name = "DIR")]
    work_dir: Option<PathBuf>,
    /// error, warn, info, debug or trace
    #[arg(long, env = "ARGOCD_CMP_SERVER_LOGLEVEL", value_name = "LEVEL", default_value = "info")]
    loglevel: tracing::Level,
    /// How log lines are written to standard error
    #[arg(long, env = "ARGOCD_CMP_SERVER_LOGFORMAT", value_name = "FORMAT", default_value = "json")]
    logformat: LogFormat,
    /// Instead of serving, put this program into a directory as argocd-cmp-server, for containers of other images
    #[arg(long, value_name = "DIR")]
    install: Option<PathBuf>,
    #[arg(long = "otlp-address", aliases = ["otlp-insecure", "otlp-headers", "otlp-attrs"], hide = true, num_args = 0..=1, default_missing_value = "")]
    traces: Vec<String>,
}

pub async fn run(options: PluginServer) -> Outcome {
    if let Some(directory) = &options.install {
        install(directory).map_err(unwritable(directory))?;
        return Ok(ExitCode::SUCCESS);
    }
    logging::start(options.loglevel, options.logformat);
    let (config, unknown) = Config::read(&options.config_dir_path)?;
    unknown.iter().for_each(|key| tracing::warn!("spec.{key} in plugin.yaml has no effect"));
    if !options.traces.is_empty() {
        tracing::warn!("the plugin server sends no traces, so the --otlp flags have no effect");
    }
    // What a killed server left there is repositories' content.
    let work_directory =
        options.work_dir.unwrap_or_else(std::env::temp_dir).join(format!("_cmp_server-{}", config.name));
    let _ = fs::remove_dir_all(&work_directory);
    let made = fs::create_dir_all(&work_directory)
        .and_then(|()| fs::set_permissions(&work_directory, Permissions::from_mode(0o700)));
    made.map_err(unwritable(&work_directory))?;

    let (mut terminated, mut interrupted) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let socket = windlass_plugin::socket_directory().join(format!("{}.sock", config.name));
    let _ = fs::remove_file(&socket);
    let listener = UnixListener::bind(&socket).map_err(unwritable(&socket))?;
    // The containers of a Pod may run as different users, and share its fsGroup.
    fs::set_permissions(&socket, Permissions::from_mode(0o660)).map_err(unwritable(&socket))?;
    tracing::info!(socket = %socket.display(), "serving");
    tokio::select! {
        never = Server { config, work_directory }.serve(listener) => match never {},
        _ = terminated.recv() => {}
        _ = interrupted.recv() => {}
    }
    let _ = fs::remove_file(&socket);
    Ok(ExitCode::SUCCESS)
}

/// A script starts the program through its own loader, which leaves the plugin's own commands alone.
fn install(directory: &Path) -> io::Result<()> {
    let loader = copy_program(directory)?;
    let through = loader.map(|loader| format!("\"$own/{loader}\" --library-path \"$own\" ")).unwrap_or_default();
    let script =
        format!("#!/bin/sh\nown=\"${{0%/*}}/windlass\"\nexec {through}\"$own/windlass\" plugin-server \"$@\"\n");
    fs::write(directory.join(ARGO_NAME), script)?;
    fs::set_permissions(directory.join(ARGO_NAME), Permissions::from_mode(0o755))
}
