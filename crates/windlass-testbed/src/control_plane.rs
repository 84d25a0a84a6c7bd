//! etcd, kube-apiserver and kube-controller-manager on loopback.

use std::net::{Ipv4Addr, TcpStream};
use std::path::PathBuf;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde_json::json;

use crate::kubelet::Kubelet;
use crate::node::Node;
use crate::pki::Authority;
use crate::{AuditLog, Identity, Kube, Process, Programs, Result, Scratch, audit, free_port};

/// The user whose token Windlass gets. It may do anything, and the audit log records it.
pub const WINDLASS_USER: &str = "windlass";
pub(crate) const ADMIN_USER: &str = "admin";
pub(crate) const CONTROLLER_MANAGER_USER: &str = "controller-manager";

/// A cluster without nodes. Any number of them can run at once. Dropping one ends its processes and removes its files.
pub struct ControlPlane {
    _kubelet: Kubelet,
    _controller_manager: Process,
    api_server: Mutex<Option<Process>>,
    _etcd: Process,
    kube: Kube,
    setup: Setup,
}

/// What stays the same when the API server restarts.
struct Setup {
    programs: Programs,
    directory: Scratch,
    authority: Authority,
    etcd_port: u16,
    api_port: u16,
    admin_token: String,
    controller_manager_token: String,
    windlass_token: String,
    api_server_flags: Vec<String>,
}

impl ControlPlane {
    /// Returns once the API server is ready and the controllers are at work.
    pub fn start(programs: &Programs) -> Result<Self> {
        Self::start_with(Setup::new(programs)?)
    }

    /// As [`Self::start`], with further flags for the API server.
    pub fn start_with_flags(programs: &Programs, flags: &[String]) -> Result<Self> {
        Self::start_with(Setup { api_server_flags: flags.to_vec(), ..Setup::new(programs)? })
    }

    /// As [`Self::start`], and the audit log has the bodies of the requests for Pods, Jobs and Applications.
    pub fn start_recording_bodies(programs: &Programs) -> Result<Self> {
        let setup = Setup::new(programs)?;
        setup.directory.write("audit-policy.json", audit::policy(true).to_string())?;
        Self::start_with(setup)
    }

    fn start_with(setup: Setup) -> Result<Self> {
        let kube = Kube::new(&setup.url(), &setup.authority.certificate(), &setup.admin_token)?;
        let etcd = setup.start_etcd()?;
        let api_server = setup.start_api_server(&kube)?;
        let controller_manager = setup.start_controller_manager(&kube)?;
        Ok(Self {
            _kubelet: Kubelet::start(kube.clone()),
            _controller_manager: controller_manager,
            api_server: Mutex::new(Some(api_server)),
            _etcd: etcd,
            kube,
            setup,
        })
    }

    /// A client that may do anything, and that the audit log leaves out.
    pub fn kube(&self) -> &Kube {
        &self.kube
    }

    pub fn url(&self) -> String {
        self.setup.url()
    }

    /// The CA's certificate in base64, as a kubeconfig or a cluster Secret holds it.
    pub fn ca_data(&self) -> String {
        self.setup.ca_data()
    }

    pub fn admin_kubeconfig(&self) -> PathBuf {
        self.setup.kubeconfig(ADMIN_USER)
    }

    pub fn windlass_kubeconfig(&self) -> PathBuf {
        self.setup.kubeconfig(WINDLASS_USER)
    }

    pub fn windlass_token(&self) -> &str {
        &self.setup.windlass_token
    }

    /// A client certificate that the API server accepts. The group `system:masters` may do anything.
    pub fn client_certificate(&self, user: &str, group: &str) -> Result<Identity> {
        self.setup.authority.client(user, group)
    }

    /// Adds the one Node, which gives a log to each Pod of the namespace, or of all if that is empty.
    pub fn start_node(&self, namespace: &str) -> Result<Node> {
        Node::start(&self.kube, &self.setup.authority.server()?, namespace)
    }

    /// The requests from now on.
    pub fn audit(&self) -> AuditLog {
        AuditLog::from_now(self.setup.directory.join("audit.log"))
    }

    /// Runs etcdctl, which also works while the API server is stopped.
    pub fn etcdctl(&self, arguments: &[&str]) -> Result<String> {
        let endpoints = format!("--endpoints={}", self.setup.etcd_url());
        crate::process::run(
            self.setup
                .command("etcdctl")
                .args([&endpoints, "--dial-timeout=60s", "--command-timeout=60s"])
                .args(arguments),
            "",
        )
    }

    /// Kills the API server. Its port then refuses connections, while etcd keeps every object.
    pub fn stop_api_server(&self) {
        self.api_server.lock().take();
    }

    /// Starts the API server again, on the same port.
    pub fn start_api_server(&self) -> Result<()> {
        let mut api_server = self.api_server.lock();
        if api_server.is_none() {
            *api_server = Some(self.setup.start_api_server(&self.kube)?);
        }
        Ok(())
    }
}

impl Setup {
    fn new(programs: &Programs) -> Result<Self> {
        let setup = Self {
            programs: programs.clone(),
            directory: Scratch::new("cluster")?,
            authority: Authority::new()?,
            etcd_port: free_port()?,
            api_port: free_port()?,
            admin_token: new_token()?,
            controller_manager_token: new_token()?,
            windlass_token: new_token()?,
            api_server_flags: Vec::new(),
        };
        setup.write_files()?;
        Ok(setup)
    }

    fn write_files(&self) -> Result<()> {
        let server = self.authority.server()?;
        self.directory.write("ca.crt", self.authority.certificate())?;
        self.directory.write("server.crt", server.certificate)?;
        self.directory.write("server.key", server.key)?;
        let signer = rcgen::KeyPair::generate()?;
        self.directory.write("accounts.key", signer.serialize_pem())?;
        self.directory.write("accounts.pub", signer.public_key_pem())?;
        self.directory.write("audit-policy.json", audit::policy(false).to_string())?;
        self.directory.write("audit.log", "")?;

        let users = [
            (ADMIN_USER, &self.admin_token),
            (CONTROLLER_MANAGER_USER, &self.controller_manager_token),
            (WINDLASS_USER, &self.windlass_token),
        ];
        let rows = users.map(|(user, token)| format!("{token},{user},{user},system:masters\n"));
        self.directory.write("tokens.csv", rows.concat())?;
        for (user, token) in users {
            let cluster = json!({"server": self.url(), "certificate-authority-data": self.ca_data()});
            let config = json!({
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": "testbed",
                "contexts": [{"name": "testbed", "context": {"cluster": "testbed", "user": user}}],
                "clusters": [{"name": "testbed", "cluster": cluster}],
                "users": [{"name": user, "user": {"token": token}}],
            });
            std::fs::write(self.kubeconfig(user), config.to_string())?;
        }
        Ok(())
    }

    fn start_etcd(&self) -> Result<Process> {
        let mut command = self.command("etcd");
        command
            .arg("--data-dir=etcd")
            .arg(format!("--listen-client-urls={}", self.etcd_url()))
            .arg(format!("--advertise-client-urls={}", self.etcd_url()))
            .arg(format!("--listen-peer-urls=http://127.0.0.1:{}", free_port()?))
            // As kubeadm sets it. Without it, the API server sends no bookmarks for a kind that does not change.
            .arg("--experimental-watch-progress-notify-interval=5s")
            .arg("--unsafe-no-fsync");
        let mut etcd = Process::spawn(&mut command, &self.directory)?;
        etcd.await_ready(|| TcpStream::connect((Ipv4Addr::LOCALHOST, self.etcd_port)).is_ok())?;
        Ok(etcd)
    }

    fn start_api_server(&self, kube: &Kube) -> Result<Process> {
        let mut command = self.command("kube-apiserver");
        command
            .arg(format!("--etcd-servers={}", self.etcd_url()))
            .arg(format!("--secure-port={}", self.api_port))
            .args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"])
            // The `kubernetes` Service could not have a loopback endpoint.
            .arg("--endpoint-reconciler-type=none")
            // A webhook or an APIService then cannot send the API server to another host through a Service.
            .arg("--service-cluster-ip-range=127.64.0.0/16")
            .args(["--tls-cert-file=server.crt", "--tls-private-key-file=server.key"])
            .args(["--client-ca-file=ca.crt", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC"])
            .arg(format!("--service-account-issuer={}", self.url()))
            .args(["--service-account-key-file=accounts.pub", "--service-account-signing-key-file=accounts.key"])
            // Otherwise the first Pod of a new namespace is refused until its ServiceAccount has been made.
            .arg("--disable-admission-plugins=ServiceAccount")
            // The size is in megabytes, and large enough that the log is never rotated.
            .args(["--audit-policy-file=audit-policy.json", "--audit-log-path=audit.log", "--audit-log-maxsize=8192"])
            .args(&self.api_server_flags);
        let mut api_server = Process::spawn(&mut command, &self.directory)?;
        api_server.await_ready(|| kube.is_ready())?;
        Ok(api_server)
    }

    fn start_controller_manager(&self, kube: &Kube) -> Result<Process> {
        let mut command = self.command("kube-controller-manager");
        command
            .arg("--kubeconfig")
            .arg(self.kubeconfig(CONTROLLER_MANAGER_USER))
            .args(["--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=1000"])
            .args(["--root-ca-file=ca.crt", "--service-account-private-key-file=accounts.key"])
            // It would find that the Node sends no heartbeats, and evict its Pods.
            .arg("--controllers=*,-node-lifecycle-controller")
            // The default is a system directory, which it would create.
            .arg("--flex-volume-plugin-dir=volume-plugins");
        let mut manager = Process::spawn(&mut command, &self.directory)?;
        manager
            .await_ready(|| kube.request("GET", "/api/v1/namespaces/default/serviceaccounts/default", None).is_ok())?;
        Ok(manager)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = self.programs.command(program);
        // Collecting garbage less often trades memory for the CPU time that tests are short of.
        command.current_dir(self.directory.path()).env("GOGC", "300");
        command
    }

    fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.api_port)
    }

    fn etcd_url(&self) -> String {
        format!("http://127.0.0.1:{}", self.etcd_port)
    }

    fn ca_data(&self) -> String {
        BASE64_STANDARD.encode(self.authority.certificate())
    }

    fn kubeconfig(&self, user: &str) -> PathBuf {
        self.directory.join(format!("{user}.kubeconfig"))
    }
}

fn new_token() -> Result<String> {
    let mut bytes = [0; 16];
    std::io::Read::read_exact(&mut std::fs::File::open("/dev/urandom")?, &mut bytes)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
