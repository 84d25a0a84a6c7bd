//! The real Argo CD, to take over from and to measure against. Its one program holds every component.

use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::process::read_log;
use crate::{ClosedPort, Kube, Process, Programs, Result, Scratch, free_port};

const OTHER_COMPONENTS: usize = 3;

/// Redis, the repo server, the API server and the application controller. Dropping it kills them.
pub struct ArgoCd {
    /// The controller comes last.
    processes: Vec<Process>,
    api_port: u16,
    setup: Setup,
}

struct Setup {
    programs: Programs,
    directory: Scratch,
    kubeconfig: String,
    namespace: String,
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
        let setup = Setup {
            programs: programs.clone(),
            directory: Scratch::new("argocd")?,
            kubeconfig: kubeconfig.display().to_string(),
            namespace: namespace.to_owned(),
            redis_port: free_port()?,
            repo_port: free_port()?,
            nowhere: ClosedPort::reserve()?,
        };
        let mut redis = programs.command("redis-server");
        redis.args(["--bind", "127.0.0.1", "--save", "", "--port"]).arg(setup.redis_port.to_string());
        let api_port = free_port()?;
        let mut server = setup.listener("server", api_port)?;
        setup.connect(&mut server).arg(format!("--dex-server={}", setup.nowhere.address()));
        let processes = vec![
            setup.spawn(&mut redis, setup.redis_port)?,
            setup.spawn(&mut setup.listener("repo-server", setup.repo_port)?, setup.repo_port)?,
            setup.spawn(&mut server, api_port)?,
            setup.start_controller()?,
        ];
        Ok(Self { processes, api_port, setup })
    }

    pub fn kill_controller(&mut self) {
        self.processes.truncate(OTHER_COMPONENTS);
    }

    pub fn start_controller(&mut self) -> Result<()> {
        self.kill_controller();
        self.processes.push(self.setup.start_controller()?);
        Ok(())
    }

    pub fn processes(&self) -> &[Process] {
        &self.processes
    }

    /// Everything that the components have printed. They are one program, so they share one log.
    pub fn log(&self) -> String {
        read_log(&self.setup.directory.join("argocd.log"))
    }

    /// The `HOST:PORT` of gRPC and REST.
    pub fn api_address(&self) -> String {
        format!("127.0.0.1:{}", self.api_port)
    }
}

impl Setup {
    fn component(&self, name: &str) -> Command {
        let mut command = self.programs.command("argocd");
        command
            .env("ARGOCD_BINARY_NAME", format!("argocd-{name}"))
            .env("KUBECONFIG", &self.kubeconfig)
            .envs([("ARGOCD_FAKE_IN_CLUSTER", "true"), ("ARGOCD_GPG_ENABLED", "false")])
            .env("ARGOCD_ASK_PASS_SOCK", self.directory.join("ask.sock"))
            .arg(format!("--redis=127.0.0.1:{}", self.redis_port));
        for variable in ["TMPDIR", "ARGOCD_TLS_DATA_PATH", "ARGOCD_SSH_DATA_PATH", "ARGOCD_PLUGINSOCKFILEPATH"] {
            command.env(variable, self.directory.path());
        }
        command
    }

    fn listener(&self, name: &str, port: u16) -> Result<Command> {
        let mut command = self.component(name);
        command.args(["--address=127.0.0.1", "--metrics-address=127.0.0.1"]);
        command.arg(format!("--port={port}")).arg(format!("--metrics-port={}", free_port()?));
        Ok(command)
    }

    fn connect<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command
            .arg(format!("--namespace={}", self.namespace))
            .arg(format!("--repo-server=127.0.0.1:{}", self.repo_port))
    }

    fn start_controller(&self) -> Result<Process> {
        let (mut command, port) = (self.component("application-controller"), free_port()?);
        self.connect(&mut command)
            .arg(format!("--metrics-port={port}"))
            .arg(format!("--commit-server={}", self.nowhere.address()));
        self.spawn(&mut command, port)
    }

    fn spawn(&self, command: &mut Command, port: u16) -> Result<Process> {
        let mut process = Process::spawn(command.current_dir(self.directory.path()), &self.directory)?;
        process.await_ready(|| TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok())?;
        Ok(process)
    }
}
