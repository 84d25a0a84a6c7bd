//! A stand-in for a node: runs Windlass, or a component of Argo CD, for as long as its Pod exists. Windlass has the
//! arguments, variables, files and token that the Pod would have, and Argo CD the token.
//!
//! There are no containers, so each Pod gets a loopback address and a directory, to which its addresses and paths are moved.

use std::collections::BTreeMap;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::{fs, io, thread};

use base64::prelude::{BASE64_STANDARD, Engine};
use windlass_testbed::{ArgoCdComponents, ControlPlane, Process, Programs, Scratch, free_port};

use super::release::{Release, outcome};
use crate::harness::{Value, binary, items, json, text, wait};

pub struct Pods<'a> {
    plane: &'a ControlPlane,
    namespace: String,
    pub argo_cd: ArgoCdComponents,
    last_host: u8,
    /// The port on this machine for each port of a container.
    ports: BTreeMap<u64, u16>,
    pods: Vec<Pod>,
}

struct Pod {
    object: Value,
    address: String,
    directory: Scratch,
    process: Option<Process>,
}

pub fn decode(value: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(text(value)).unwrap()).unwrap()
}

pub fn get(address: &str, path: &str) -> Option<String> {
    let agent = ureq::Agent::config_builder().proxy(None).timeout_global(Some(wait::PATIENCE)).build().new_agent();
    agent.get(format!("http://{address}{path}")).call().ok()?.into_body().read_to_string().ok()
}

impl Pod {
    fn is_windlass(&self) -> bool {
        self.object["metadata"]["labels"]["windlass.dev/release"].is_string()
    }

    fn container(&self) -> &Value {
        &self.object["spec"]["containers"][0]
    }

    fn port(&self, name: &Value) -> u64 {
        let named = items(&self.container()["ports"])
            .iter()
            .find(|port| port["name"] == *name || port["containerPort"] == *name);
        named.unwrap()["containerPort"].as_u64().unwrap()
    }

    fn is_selected_by(&self, service: &Value) -> bool {
        let mut selector = service["spec"]["selector"].as_object().unwrap().iter();
        selector.all(|(label, value)| self.object["metadata"]["labels"][label] == *value)
    }
}

impl<'a> Pods<'a> {
    pub fn new(plane: &'a ControlPlane, namespace: &str) -> Self {
        let ports = [5556, 5558, 8080, 8081, 8082, 8083, 8443].map(|port| (port, free_port().unwrap())).into();
        let argo_cd = ArgoCdComponents::new(&Programs::on_path(), namespace).unwrap();
        Self { plane, namespace: namespace.to_owned(), argo_cd, last_host: 0, ports, pods: Vec::new() }
    }

    /// Ends the processes whose Pods are gone, and starts those that Pods lack.
    pub fn follow(&mut self) {
        let mut listed = self.plane.kube().list("Pod", &self.namespace);
        listed.retain(|pod| pod["status"]["phase"] == "Running" && pod["metadata"]["deletionTimestamp"].is_null());
        let is_same = |a: &Value, b: &Value| a["metadata"]["uid"] == b["metadata"]["uid"];
        for pod in self.pods.extract_if(.., |pod| !listed.iter().any(|other| is_same(other, &pod.object))) {
            let is_windlass = pod.is_windlass();
            drop(pod.process.filter(|_| is_windlass).map(Process::terminate));
        }
        listed.retain(|object| !self.pods.iter().any(|pod| is_same(object, &pod.object)));
        for object in listed {
            self.last_host += 1;
            let (address, directory) = (format!("127.65.0.{}", self.last_host), Scratch::new("pod").unwrap());
            self.pods.push(Pod { object, address, directory, process: None });
        }
        for index in 0..self.pods.len() {
            if self.pods[index].process.as_mut().is_none_or(|process| process.check_running().is_err()) {
                self.pods[index].process = self.spawn(&self.pods[index]);
            }
        }
    }

    /// None while something that the Pod needs is missing.
    fn spawn(&self, pod: &Pod) -> Option<Process> {
        let (kube, spec) = (self.plane.kube(), &pod.object["spec"]);
        if pod.is_windlass() {
            let needed = items(&spec["volumes"]).iter().filter(|volume| volume["secret"]["optional"] != true);
            let mut secrets = needed.filter_map(|volume| volume["secret"]["secretName"].as_str());
            let is_mountable = secrets.all(|name| kube.get("Secret", &self.namespace, name).is_some());
            return is_mountable.then(|| Process::spawn(&mut self.command(pod), &pod.directory).unwrap());
        }
        let name = |pod: &Pod| text(&pod.object["metadata"]["labels"]["app.kubernetes.io/name"]).to_owned();
        // A component has one address, so one process stands for all of its replicas.
        let first = self.pods.iter().find(|other| !other.is_windlass() && name(other) == name(pod))?;
        let component = name(pod).strip_prefix("argocd-").filter(|_| first.address == pod.address)?.to_owned();
        let kubeconfig = self.kubeconfig(spec["serviceAccountName"].as_str().unwrap_or("default"))?;
        let kubeconfig = pod.directory.write("kubeconfig", kubeconfig).unwrap();
        self.argo_cd.spawn(&component, &kubeconfig).unwrap().map(|(process, _)| process)
    }

    /// The names of the Pods whose processes have been started.
    pub fn running(&self) -> Vec<&str> {
        self.pods.iter().filter(|pod| pod.process.is_some()).map(|pod| text(&pod.object["metadata"]["name"])).collect()
    }

    /// Returns once Kubernetes has admitted that many Pods, and each passes its probes.
    pub fn start(release: &Release<'a>, count: usize) -> Self {
        let mut all = Self::new(release.plane, &release.namespace);
        let is_running = |pod: &&Value| pod["status"]["phase"] == "Running";
        wait::until("the release's Pods", || {
            all.plane.kube().list("Pod", &all.namespace).iter().filter(is_running).count() == count
        });
        wait::until("their processes", || {
            all.follow();
            all.running().len() == count
        });
        for (index, probe) in
            (0..count).flat_map(|index| ["startup", "liveness", "readiness"].map(|probe| (index, probe)))
        {
            let pod = &all.pods[index];
            let probe = pod.container()[format!("{probe}Probe")]["httpGet"].clone();
            let address = all.address(pod, pod.port(&probe["port"]));
            let process = all.pods[index].process.as_mut().unwrap();
            process
                .await_ready(|| get(&address, text(&probe["path"])).is_some())
                .unwrap_or_else(|error| panic!("{error}"));
        }
        all
    }

    fn address(&self, pod: &Pod, port: u64) -> String {
        format!("{}:{}", pod.address, self.ports[&port])
    }

    fn find(&self, kind: &str, name: &str) -> Value {
        self.plane.kube().get(kind, &self.namespace, name).unwrap_or_else(|| panic!("no {kind} {name}"))
    }

    fn command(&self, pod: &Pod) -> Command {
        let (spec, container) = (&pod.object["spec"], pod.container());
        assert_eq!(container["securityContext"]["readOnlyRootFilesystem"], true);
        for mount in items(&container["volumeMounts"]) {
            let directory = pod.directory.join(text(&mount["mountPath"]).trim_start_matches('/'));
            fs::create_dir_all(&directory).unwrap();
            let volume = items(&spec["volumes"]).iter().find(|volume| volume["name"] == mount["name"]).unwrap();
            let name = volume["secret"]["secretName"].as_str();
            if let Some(secret) = name.and_then(|name| self.plane.kube().get("Secret", &self.namespace, name)) {
                for (key, value) in secret["data"].as_object().unwrap() {
                    fs::write(directory.join(key), decode(value)).unwrap();
                }
            }
        }
        let (mut command, mut path) = (Command::new(binary()), std::env::var("PATH").unwrap());
        // Only Dex's container has another image, and so a command.
        if let [program, arguments @ ..] = items(&container["command"]) {
            let moved = |word| self.moved(pod, text(word));
            outcome(Command::new(binary()).args(items(&spec["initContainers"][0]["args"]).iter().map(moved))).unwrap();
            super::dex::install_stand_in(pod.directory.path());
            (command, path) = (Command::new(moved(program)), format!("{}:{path}", pod.directory.path().display()));
            command.args(arguments.iter().map(moved));
        }
        command.args(items(&container["args"]).iter().map(text)).current_dir(pod.directory.path()).env_clear();
        command.env("PATH", path).env("TMPDIR", pod.directory.join("tmp"));
        // Like the image's, it cannot be written, so nothing may depend on it.
        command.env("HOME", "/dev/null");
        let mut known = Vec::<(String, String)>::new();
        for variable in items(&container["env"]) {
            let value = match text(&variable["valueFrom"]["fieldRef"]["fieldPath"]) {
                "metadata.name" => text(&pod.object["metadata"]["name"]).to_owned(),
                "metadata.namespace" => self.namespace.clone(),
                "status.podIP" => pod.address.clone(),
                _ => known
                    .iter()
                    .fold(text(&variable["value"]).to_owned(), |value, (name, with)| value.replace(name, with)),
            };
            command.env(text(&variable["name"]), self.moved(pod, &value));
            known.push((format!("$({})", text(&variable["name"])), value));
        }
        self.find("ServiceAccount", text(&spec["serviceAccountName"]));
        if spec["automountServiceAccountToken"] == true {
            command.env(
                "KUBECONFIG",
                pod.directory.write("kubeconfig", self.kubeconfig(text(&spec["serviceAccountName"])).unwrap()).unwrap(),
            );
        }
        command
    }

    /// A path in a volume, a listening address, or a Service's name, as it is on this machine.
    fn moved(&self, pod: &Pod, value: &str) -> String {
        if let Some(path) = value.strip_prefix('/') {
            assert!(pod.directory.join(path).exists(), "{value} is in no volume");
            return pod.directory.join(path).display().to_string();
        }
        let Some((host, Ok(port))) = value.rsplit_once(':').map(|(host, port)| (host, port.parse())) else {
            return value.to_owned();
        };
        let Some(service) = host.strip_suffix(&format!(".{}.svc", self.namespace)) else {
            assert_eq!(host, "0.0.0.0");
            return self.address(pod, port);
        };
        let service = self.find("Service", service);
        let selected = self.pods.iter().filter(|other| other.is_selected_by(&service));
        selected.map(|other| self.address(other, port)).collect::<Vec<_>>().join(",")
    }

    fn kubeconfig(&self, account: &str) -> Option<String> {
        let plane = self.plane;
        let path = plane.kube().path("ServiceAccount", &self.namespace, account) + "/token";
        let issued = plane.kube().request("POST", &path, Some(&json!({"spec": {}}))).ok()?;
        let config = json!({
            "current-context": "pod",
            "contexts": [{"name": "pod", "context": {"cluster": "pod", "user": "pod", "namespace": self.namespace}}],
            "clusters": [{"name": "pod", "cluster": {"server": plane.url(), "certificate-authority-data": plane.ca_data()}}],
            "users": [{"name": "pod", "user": {"token": issued["status"]["token"]}}],
        });
        Some(config.to_string())
    }

    /// Does kube-proxy's work for one Service, whose address is on loopback too.
    pub fn route(&self, service: &str) {
        let service = self.find("Service", service);
        let (port, pod) =
            (&service["spec"]["ports"][0], self.pods.iter().find(|pod| pod.is_selected_by(&service)).unwrap());
        let target = self.address(pod, pod.port(&port["targetPort"]));
        let listener = TcpListener::bind(format!("{}:{}", text(&service["spec"]["clusterIP"]), port["port"])).unwrap();
        wait::until("the Pod to listen", || TcpStream::connect(&target).is_ok());
        thread::spawn(move || {
            for (client, server) in
                listener.incoming().flatten().filter_map(|client| Some((client, TcpStream::connect(&target).ok()?)))
            {
                for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
                {
                    thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
                }
            }
        });
    }

    fn of<'s>(&'s self, role: &'s str) -> impl Iterator<Item = &'s Pod> {
        self.pods.iter().filter(move |pod| pod.object["metadata"]["labels"]["windlass.dev/role"] == role)
    }

    /// The root of the files of a role's Pod.
    pub fn directory<'s>(&'s self, role: &'s str) -> &'s Scratch {
        &self.of(role).next().unwrap().directory
    }

    /// What each Pod of a role answers over plain HTTP.
    pub fn get(&self, role: &str, port: u64, path: &str) -> String {
        self.of(role).map(|pod| get(&self.address(pod, port), path).unwrap()).collect()
    }

    /// The address of the Pod of Windlass that the Service `argocd-server` selects.
    pub fn api_address(&self) -> Option<String> {
        let service = self.find("Service", "argocd-server");
        let port = items(&service["spec"]["ports"]).iter().find(|port| port["port"] == 443).unwrap();
        let pod = self.pods.iter().find(|pod| pod.is_windlass() && pod.is_selected_by(&service))?;
        // `argocd --port-forward` takes a Pod with this label, and this port of it.
        assert_eq!(pod.object["metadata"]["labels"]["app.kubernetes.io/name"], "argocd-server");
        assert_eq!(pod.port(&port["targetPort"]), 8080);
        Some(self.address(pod, 8080))
    }

    /// Logs in there, and runs a command that must succeed.
    pub fn as_admin(&self, arguments: &str) -> String {
        let directory = Scratch::new("login").unwrap();
        let password = decode(&self.find("Secret", "argocd-initial-admin-secret")["data"]["password"]);
        let run = |arguments: &str| {
            let mut command = Programs::on_path().command(binary());
            command.args(arguments.split(' ')).env("WINDLASS_CONFIG", directory.join("logins.json"));
            outcome(command.stdin(fs::File::open(directory.write("password", &password).unwrap()).unwrap())).unwrap()
        };
        run(&format!("login {} --insecure --password-stdin", self.api_address().unwrap()));
        run(arguments)
    }
}

impl Drop for Pods<'_> {
    fn drop(&mut self) {
        if !thread::panicking() {
            return;
        }
        let log = self.argo_cd.log();
        let failures: Vec<_> = log.lines().filter(|line| !line.contains("info") && !line.contains("debug")).collect();
        eprintln!("Argo CD's warnings end:\n{}", failures[failures.len().saturating_sub(20)..].join("\n"));
        for pod in self.pods.iter().filter(|pod| pod.is_windlass()) {
            let log = ["windlass.log", "loader.log"]
                .map(|name| fs::read_to_string(pod.directory.join(name)).unwrap_or_default())
                .concat();
            eprintln!("The log of {}:\n{log}", pod.object["metadata"]["name"]);
        }
    }
}
