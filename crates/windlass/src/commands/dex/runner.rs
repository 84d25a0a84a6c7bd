//! `windlass dex run`. Dex reads its configuration only when it starts.

use std::convert::Infallible;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Duration;

use clap::Args;
use rustix::process::{Pid, Signal, kill_process};
use secrecy::ExposeSecret;
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};
use windlass_cluster::Api;
use windlass_core::dex::{CERTIFICATE_NAME, Configuration};
use windlass_mtls::{CERTIFICATE, Issued, KEY};

use super::settings::{self, SettingsError, Source};
use crate::commands::Outcome;
use crate::commands::run::logging::{self, LogFormat};

const CONFIG_FILE: &str = "dex.yaml";
/// How long Dex may take to finish its requests.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Run {
    /// The seconds between two looks at the settings, and before a Dex that has ended is started again
    #[arg(long, env = "WINDLASS_DEX_INTERVAL", value_name = "SECONDS", default_value_t = 5, value_parser = clap::value_parser!(u64).range(1..=3600))]
    interval: u64,
    /// How log lines are written to standard error
    #[arg(long, env = "WINDLASS_LOG_FORMAT", value_name = "FORMAT", default_value = "json")]
    log_format: LogFormat,
    #[command(flatten)]
    source: Source,
}

#[derive(Debug, thiserror::Error)]
enum RunError {
    #[error("cannot write Dex's files to {}: {cause}; set TMPDIR to a directory that may be written", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot start dex: {0}; run this in Dex's image, or put that program on the PATH")]
    Start(io::Error),
}

/// All that a Dex is started with. It holds secrets, so it has no `Debug`.
#[derive(PartialEq)]
struct Launch {
    files: Vec<(&'static str, String)>,
    variables: Vec<(&'static str, String)>,
}

struct Runner<'a> {
    directory: &'a Path,
    tls_dir: &'a Path,

    wanted: Option<Launch>,
    dex: Option<Child>,
    /// What was last logged, so that a lasting problem is told once.
    told: Vec<String>,
}

pub async fn run(options: Run) -> Outcome {
    logging::start(tracing::Level::INFO, options.log_format);
    let api = options.source.kube.api().await?;
    let (mut terminated, mut interrupted) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let directory = tempfile::Builder::new().prefix("dex-").permissions(Permissions::from_mode(0o700)).tempdir();
    let directory = directory.map_err(|cause| RunError::Write { path: std::env::temp_dir(), cause })?;
    let mut runner = Runner {
        directory: directory.path(),
        tls_dir: &options.source.tls_dir,

        wanted: None,
        dex: None,
        told: Vec::new(),
    };
    let failure = tokio::select! {
        failure = runner.follow(&api, &options) => failure.err(),
        _ = terminated.recv() => None,
        _ = interrupted.recv() => None,
    };
    runner.stop().await;
    failure.map_or(Ok(ExitCode::SUCCESS), |failure| Err(failure.into()))
}

impl Runner<'_> {
    async fn follow(&mut self, api: &Api, options: &Run) -> Result<Infallible, RunError> {
        loop {
            match options.source.read(api, self.directory).await {
                Ok(Some(configuration)) => match self.launch(&configuration) {
                    Ok(launch) => {
                        self.tell(configuration.unresolved.iter().map(|field| settings::unresolved(field)).collect());
                        self.want(Some(launch)).await;
                    }
                    Err(error) => {
                        self.refuse(format!("cannot read the certificate in {}: {error}", self.tls_dir.display())).await
                    }
                },
                Ok(None) => self.refuse(settings::NOT_CONFIGURED).await,
                Err(error @ SettingsError::Unreachable { .. }) => self.tell(vec![format!("{error}; trying again")]),
                Err(error) => self.refuse(error).await,
            }
            self.keep_running()?;
            tokio::time::sleep(Duration::from_secs(options.interval)).await;
        }
    }

    fn launch(&self, configuration: &Configuration) -> io::Result<Launch> {
        let mut files = vec![(CONFIG_FILE, configuration.text.expose_secret().to_owned())];
        if configuration.serves_tls {
            let (certificate, key) = match fs::read_to_string(self.tls_dir.join(CERTIFICATE)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    let own = Issued::from_seed(&configuration.certificate_seed, CERTIFICATE_NAME)
                        .map_err(io::Error::other)?;
                    (own.certificate, own.key)
                }
                mounted => (mounted?, fs::read_to_string(self.tls_dir.join(KEY))?),
            };
            files.extend([(CERTIFICATE, certificate), (KEY, key)]);
        }
        Ok(Launch { files, variables: configuration.variables.clone() })
    }

    /// The last configuration is not kept, since it may let in someone whom the edit was to shut out.
    async fn refuse(&mut self, cause: impl std::fmt::Display) {
        self.tell(vec![format!("Dex does not run: {cause}")]);
        self.want(None).await;
    }

    fn tell(&mut self, warnings: Vec<String>) {
        warnings.iter().filter(|one| !self.told.contains(one)).for_each(|one| tracing::warn!("{one}"));
        self.told = warnings;
    }

    /// Dex keeps its signing keys in memory, so a needless restart would end every session.
    async fn want(&mut self, launch: Option<Launch>) {
        if self.wanted != launch {
            self.stop().await;
            self.wanted = launch;
        }
    }

    fn keep_running(&mut self) -> Result<(), RunError> {
        if let Some(Ok(Some(status))) = self.dex.as_mut().map(Child::try_wait) {
            tracing::error!(%status, "Dex has ended; its own lines above say why");
            self.dex = None;
        }
        let (Some(launch), None) = (&self.wanted, &self.dex) else { return Ok(()) };
        for (name, content) in &launch.files {
            let written = fs::write(self.directory.join(name), content);
            written.map_err(|cause| RunError::Write { path: self.directory.into(), cause })?;
        }
        tracing::info!("starting Dex");
        let mut command = Command::new("dex");
        command.arg("serve").arg(self.directory.join(CONFIG_FILE)).envs(launch.variables.iter().cloned());
        self.dex = Some(command.stdin(Stdio::null()).kill_on_drop(true).spawn().map_err(RunError::Start)?);
        Ok(())
    }

    /// Returns once Dex has given up its ports.
    async fn stop(&mut self) {
        let Some(dex) = &mut self.dex else { return };
        tracing::info!("stopping Dex");
        // Either signal fails only where it has ended already.
        if let Some(id) = dex.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process(id, Signal::TERM);
        }
        if tokio::time::timeout(GRACE, dex.wait()).await.is_err() {
            let _ = dex.kill().await;
        }
        self.dex = None;
    }
}
