//! The real Argo CD, to take over from and to measure against. Its one program holds every component.

use std::net::{Ipv4Addr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::process::read_log;
use crate::{ClosedPort, Kube, Process, Programs, Result, Scratch, free_port};

/// The controller comes last.
const COMPONENTS: [&str; 4] = ["redis", "repo-server", "server", "application-controller"];
const OTHER_COMPONENTS: usize = COMPONENTS.len() - 1;

/// Redis, the repo server, the API server and the application controller. Dropping it kills them.
pub struct ArgoCd {
    processes: Vec<Process>,
    kubeconfig: PathBuf,
    components: ArgoCdComponents,
}

/// Starts the components of one installation singly, each at the address where the others look for it.
pub struct ArgoCdComponents {
    programs: Programs,
    directory: Scratch,
    namespace: String,
    api_port: u16,
    redis_port: u16,
    repo_port: u16,
    /// Where the components that are not run would be.
    nowhere: ClosedPort,
}

impl ArgoCd {
    /// The CRDs and the namespace must exist. It creates the settings that Argo CD does not start without.
    pub fn start(programs: &Programs, kube: &Kube, kubeconfig: &Path, namespace: &str) -> Result<Self> {
        for (kind, name) in [("ConfigMap", "argocd-cm"), ("ConfigMap", "argocd-rbac-cm"), ("Secret", "argocd-secret")] {
            let metadata = json!({"name": name, "labels": {"app.kubernetes.io/part-of": "argocd"}});
            kube.apply("testbed-argocd", namespace, &json!({"apiVersion": "v1", "kind": kind, "metadata": metadata}));
        }

        let components = ArgoCdComponents::new(programs, namespace)?;
        let mut argo_cd = Self { processes: Vec::new(), kubeconfig: kubeconfig.into(), components };
        argo_cd.start_missing()?;
        Ok(argo_cd)
    }

    fn start_missing(&mut self) -> Result<()> {
        for name in &COMPONENTS[self.processes.len()..] {
            if let Some((mut process, port)) = self.components.spawn(name, &self.kubeconfig)? {
                process.await_ready(|| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok())?;
                self.processes.push(process);
            }
        }
        Ok(())
    }

    pub fn kill_controller(&mut self) {
        self.processes.truncate(OTHER_COMPONENTS);
    }

    pub fn start_controller(&mut self) -> Result<()> {
        self.kill_controller();
        self.start_missing()
    }

    pub fn processes(&self) -> &[Process] {
        &self.processes
    }

    pub fn log(&self) -> String {
        self.components.log()
    }

    pub fn api_address(&self) -> String {
        self.components.api_address()
    }

    pub fn plugin_sockets(&self) -> &Path {
        self.components.directory.path()
    }
}

impl ArgoCdComponents {
    pub fn new(programs: &Programs, namespace: &str) -> Result<Self> {
        Ok(Self {
            programs: programs.clone(),
            directory: Scratch::new("argocd")?,
            namespace: namespace.to_owned(),
            api_port: free_port()?,
            redis_port: free_port()?,
            repo_port: free_port()?,
            nowhere: ClosedPort::reserve()?,
        })
    }

    /// `name` is such as `repo-server`. Returns the port that it is going to listen on, or none for a component that
    /// cannot be run here.
    pub fn spawn(&self, name: &str, kubeconfig: &Path) -> Result<Option<(Process, u16)>> {
        let (mut command, metrics_port) = (self.component(name, kubeconfig), free_port()?);
        let listening =
            |port: u16| ["--address=127.0.0.1".into(), "--metrics-address=127.0.0.1".into(), format!("--port={port}")];
        let connecting =
            [format!("--namespace={}", self.namespace), format!("--repo-server=127.0.0.1:{}", self.repo_port)];
        command.arg(format!("--metrics-port={metrics_port}"));
        let port = match name {
            "redis" => {
                command = self.programs.command("redis-server");
                command.args(["--bind", "127.0.0.1", "--save", "", "--port"]).arg(self.redis_port.to_string());
                self.redis_port
            }
            "repo-server" => {
                command.args(listening(self.repo_port));
                self.repo_port
            }
            "server" => {
                command
                    .args(listening(self.api_port))
                    .args(connecting)
                    .arg(format!("--dex-server={}", self.nowhere.address()));
                self.api_port
            }
            "application-controller" => {
                command.args(connecting).arg(format!("--commit-server={}", self.nowhere.address()));
                metrics_port
            }
            _ => return Ok(None),
        };
        Ok(Some((Process::spawn(command.current_dir(self.directory.path()), &self.directory)?, port)))
    }

    /// Everything that the components have printed. They are one program, so they share one log.
    pub fn log(&self) -> String {
        read_log(&self.directory.join("argocd.log"))
    }

    /// The `HOST:PORT` of gRPC and REST.
    pub fn api_address(&self) -> String {
        format!("127.0.0.1:{}", self.api_port)
    }

    fn component(&self, name: &str, kubeconfig: &Path) -> Command {
        let mut command = self.programs.command("argocd");
        command
            .env("ARGOCD_BINARY_NAME", format!("argocd-{name}"))
            .env("KUBECONFIG", kubeconfig)
            .envs([("ARGOCD_FAKE_IN_CLUSTER", "true"), ("ARGOCD_GPG_ENABLED", "false")])
            .env("ARGOCD_ASK_PASS_SOCK", self.directory.join("ask.sock"))
            .arg(format!("--redis=127.0.0.1:{}", self.redis_port));
        for variable in ["TMPDIR", "ARGOCD_TLS_DATA_PATH", "ARGOCD_SSH_DATA_PATH", "ARGOCD_PLUGINSOCKFILEPATH"] {
            command.env(variable, self.directory.path());
        }
        command
    }
}
