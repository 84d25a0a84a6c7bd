//! The `windlass` program, started as an operator would start it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ureq::Agent;

use crate::process::{name_of, read_log};
use crate::{Error, Process, Programs, Result, Scratch, free_port, wait};

/// One installation of `windlass run`. Its data directory, port and log stay the same from one start to the next.
pub struct Windlass {
    process: Option<Process>,
    command: Command,
    api_address: String,
    metrics_address: String,
    directory: Scratch,
}

impl Windlass {
    /// Prepares an installation whose Applications and settings live in `namespace`, without starting it.
    pub fn new(programs: &Programs, binary: &Path, kubeconfig: &Path, namespace: &str) -> Result<Self> {
        let directory = Scratch::new("run")?;
        let api_address = format!("127.0.0.1:{}", free_port()?);
        let metrics_address = format!("127.0.0.1:{}", free_port()?);
        let mut command = programs.command(binary);
        // Neither the developer's own settings nor the cluster that the tests themselves may run in must count.
        for (name, _) in std::env::vars_os() {
            if ["WINDLASS_", "ARGOCD_", "KUBERNETES_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command
            .arg("run")
            .current_dir(directory.path())
            .env("TMPDIR", directory.path())
            .env("KUBECONFIG", kubeconfig)
            .env("WINDLASS_NAMESPACE", namespace)
            .env("WINDLASS_LISTEN", &api_address)
            .env("WINDLASS_METRICS_LISTEN", &metrics_address)
            .env("WINDLASS_DATA_DIR", directory.join("data"));
        Ok(Self { process: None, command, api_address, metrics_address, directory })
    }

    /// Sets a variable for every later start.
    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.command.env(name, value);
        self
    }

    /// Starts the program, after killing it if it runs, and waits until it says that it is ready.
    pub fn start(&mut self) -> Result<()> {
        self.start_until("/readyz")
    }

    /// Waits for this probe to succeed.
    pub fn start_until(&mut self, probe: &str) -> Result<()> {
        self.kill();
        let mut process = Process::spawn(&mut self.command, &self.directory)?;
        process.await_ready(|| self.get(probe).is_ok())?;
        self.process = Some(process);
        Ok(())
    }

    /// Starts the program where it is expected to give up, and waits for that.
    pub fn run_to_exit(&mut self) -> Result<ExitStatus> {
        self.kill();
        Process::spawn(&mut self.command, &self.directory)?.await_exit()
    }

    /// Ends the program with SIGKILL.
    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Sends SIGTERM, and waits for the program to exit.
    pub fn terminate(&mut self) -> Result<ExitStatus> {
        self.process.take().ok_or_else(not_started)?.terminate()
    }

    /// The running program, to signal or measure.
    pub fn process(&self) -> Result<&Process> {
        self.process.as_ref().ok_or_else(not_started)
    }

    /// Fails with the end of the log if the program has exited.
    pub fn check_running(&mut self) -> Result<()> {
        self.process.as_mut().ok_or_else(not_started)?.check_running()
    }

    /// The body of `/metrics`, `/healthz` or `/readyz`. Any status but a success is an error.
    pub fn get(&self, path: &str) -> Result<String> {
        let agent = Agent::config_builder().proxy(None).timeout_global(Some(wait::PATIENCE)).build().new_agent();
        Ok(agent.get(self.url(path)).call()?.into_body().read_to_string()?)
    }

    /// The `HOST:PORT` of gRPC and REST.
    pub fn api_address(&self) -> &str {
        &self.api_address
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.metrics_address)
    }

    /// Everything that the program has printed, over all of its starts.
    pub fn log(&self) -> String {
        read_log(&self.log_path())
    }

    pub fn log_path(&self) -> PathBuf {
        self.directory.join(format!("{}.log", name_of(&self.command)))
    }

    pub fn data_dir(&self) -> PathBuf {
        self.directory.join("data")
    }
}

fn not_started() -> Error {
    Error::Failed { program: "windlass".to_owned(), output: "it has not been started".to_owned() }
}
