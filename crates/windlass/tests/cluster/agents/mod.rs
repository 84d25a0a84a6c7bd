//! Clusters behind an agent.

mod gate;
mod lifecycle;
mod relay;
mod rules;

use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::LazyLock;

use windlass_testbed::{ControlPlane, Kubectl, Process, Programs, Scratch, free_port};

use crate::harness::objects::{automated, namespace, object};
use crate::harness::remote::to_cluster;
use crate::harness::{Case, HOME, Metrics, Value, With, binary, items, json, start_control_plane, text, wait};

/// The cluster of the agents. No Windlass is ever told its address.
static FAR: LazyLock<ControlPlane> = LazyLock::new(start_control_plane);

/// An agent that is installed from the printed manifests, and run as the kubelet would run their Pod.
struct Agent {
    namespace: String,
    command: Command,
    process: Option<Process>,
    metrics_address: String,
    directory: Scratch,
}

/// A Windlass of the test's own, and the test's namespace in the far cluster.
fn far_case(name: &str, variables: &[(&str, &str)]) -> Case {
    FAR.kube().create("", &namespace(name));
    Case::with_own_windlass(name, variables, json!({}))
}

/// The spec of an automated Application on the cluster `far`.
fn on_far() -> Value {
    let mut spec = to_cluster("far");
    spec["syncPolicy"] = automated()["syncPolicy"].take();
    spec
}

fn far_value(case: &Case, note: &str) -> Value {
    FAR.kube().get("ConfigMap", &case.name, note).unwrap_or_default()["data"]["value"].clone()
}

fn policy(name: &str, rules: &[(&str, &str)]) -> Value {
    let rule = |(position, (action, when)): (usize, &(&str, &str))| json!({"name": format!("rule-{position}"), "stage": "Change", "when": when, "action": action});
    let rules: Vec<_> = rules.iter().enumerate().map(rule).collect();
    object("windlass.dev/v1alpha1", "ChangePolicy", name).with(json!({"spec": {"rules": rules}}))
}

fn program() -> Command {
    let mut command = Command::new(binary());
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command
}

/// An administrator who is logged in to one server.
struct Admin {
    home: Scratch,
}

impl Admin {
    fn of(case: &Case, server: &str) -> Self {
        let admin = Self { home: Scratch::new("user").unwrap() };
        let direct = format!("--kubeconfig {} -n {}", HOME.admin_kubeconfig().display(), case.control_namespace);
        let password = admin.home.write("password", admin.run(&format!("admin initial-password {direct}"))).unwrap();
        let mut login = admin.command(&format!("login {server} --insecure --password-stdin"));
        succeeded(login.stdin(std::fs::File::open(password).unwrap()).output().unwrap());
        admin
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = program();
        command.env("HOME", self.home.path()).args(arguments.split_whitespace());
        command
    }

    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        succeeded(self.command(arguments).output().unwrap())
    }

    #[track_caller]
    fn fail(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(!output.status.success(), "{arguments}");
        String::from_utf8(output.stderr).unwrap()
    }

    /// Registers `far`, and installs its agent without starting it.
    fn add_agent(&self, case: &Case, flags: &str) -> Agent {
        let namespace = format!("{}-agent", case.name);
        Agent::install(&namespace, &self.run(&format!("cluster add far --agent --agent-namespace {namespace} {flags}")))
    }
}

#[track_caller]
fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

impl Agent {
    fn install(namespace: &str, manifests: &str) -> Self {
        // Two applies at once would both try to create the CRD.
        static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        let kubectl = Kubectl::new(&Programs::on_path(), &FAR.admin_kubeconfig()).unwrap();
        kubectl
            .run(&["apply", "--warnings-as-errors", "--filename=-"], manifests)
            .unwrap_or_else(|error| panic!("{error}"));
        drop(turn);
        let policies = format!("/apis/windlass.dev/v1alpha1/namespaces/{namespace}/changepolicies");
        wait::until("the CRD to be served", || FAR.kube().request("GET", &policies, None).is_ok());

        let directory = Scratch::new("agent").unwrap();
        let mut kubeconfig: Value = serde_json::from_slice(&std::fs::read(FAR.admin_kubeconfig()).unwrap()).unwrap();
        let pod = wait::until_some("the agent's Pod", || FAR.kube().list("Pod", namespace).pop())["spec"].take();
        kubeconfig["users"][0]["user"]["token"] =
            FAR.kube().token_for(namespace, text(&pod["serviceAccountName"])).into();
        let (container, metrics_address) = (&pod["containers"][0], format!("127.0.0.1:{}", free_port().unwrap()));
        let mut command = program();
        command.args(items(&container["args"]).iter().map(text));
        command.env("KUBECONFIG", directory.write("kubeconfig", kubeconfig.to_string()).unwrap());
        command.env("WINDLASS_METRICS_LISTEN", &metrics_address);
        let mount = text(&container["volumeMounts"][0]["mountPath"]);
        for variable in items(&container["env"]) {
            command.env(
                text(&variable["name"]),
                text(&variable["value"]).replace(mount, directory.path().to_str().unwrap()),
            );
        }
        let secret = FAR.kube().get("Secret", namespace, text(&pod["volumes"][0]["secret"]["secretName"])).unwrap();
        for (file, content) in windlass_core::secret::SettingsSecret::from_object(&secret).data {
            directory.write(&file, secrecy::ExposeSecret::expose_secret(&content)).unwrap();
        }
        Self { namespace: namespace.to_owned(), command, process: None, metrics_address, directory }
    }

    fn start(&mut self) {
        self.process = None;
        self.process = Some(Process::spawn(&mut self.command, &self.directory).unwrap());
    }

    fn connect(&mut self) {
        self.start();
        self.await_ready(true);
    }

    #[track_caller]
    fn await_ready(&self, is_ready: bool) {
        wait::until("the agent's readiness", || {
            self.get("/healthz").is_some() && self.get("/readyz").is_some() == is_ready
        });
    }

    fn get(&self, path: &str) -> Option<String> {
        let http = ureq::Agent::config_builder().proxy(None).build().new_agent();
        http.get(format!("http://{}{path}", self.metrics_address)).call().ok()?.into_body().read_to_string().ok()
    }

    fn metric(&self, name: &str, labels: &[(&str, &str)]) -> f64 {
        Metrics::parse(&self.get("/metrics").unwrap_or_default()).sum(name, labels).unwrap_or_default()
    }

    fn file(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    fn token(&self) -> String {
        std::fs::read_to_string(self.file("token")).unwrap()
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.file("windlass.log")).unwrap_or_default()
    }

    #[track_caller]
    fn await_log(&self, words: &str) {
        wait::until(words, || self.log().contains(words));
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let log = self.log();
            eprintln!("The agent's log ends:\n{}", &log[log.ceil_char_boundary(log.len().saturating_sub(3000))..]);
        }
    }
}
