//! Runs the image with runc, as a kubelet and its runtime would run a Pod. It shares this machine's network, and listens
//! on loopback.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use base64::prelude::{BASE64_STANDARD, Engine};
use windlass_testbed::{ControlPlane, Process, Scratch, free_port};

use crate::harness::{Value, With, items, json, text};
use crate::install::pods::get;
use crate::install::release::outcome;

/// The default profile of CRI-O and Podman, from the package golang-github-containers-common.
const SECCOMP_PROFILE: &str = "/usr/share/containers/seccomp.json";
const ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub struct Container {
    process: Option<Process>,
    directory: Scratch,
    metrics: String,
}

fn of_image(variable: &str) -> String {
    std::env::var(variable).expect("run this with: cargo xtask image --test")
}

/// What a runtime makes of the profile for a container with no capabilities.
fn seccomp() -> Value {
    let mut profile: Value = serde_json::from_slice(&fs::read(SECCOMP_PROFILE).unwrap()).unwrap();
    let architecture = json!(if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" });
    profile["syscalls"].as_array_mut().unwrap().retain(|rule| {
        let (architectures, capabilities) = (items(&rule["includes"]["arches"]), items(&rule["includes"]["caps"]));
        capabilities.is_empty() && (architectures.is_empty() || architectures.contains(&architecture))
    });
    profile
}

fn bind(source: &Path, destination: &str, mode: &str) -> Value {
    json!({"source": source, "destination": destination, "type": "bind", "options": ["bind", mode]})
}

impl Container {
    /// `files` are mounted over the image's, each at its path.
    pub fn start(plane: &ControlPlane, pod: &Value, token: &str, files: &[(PathBuf, &str)]) -> Self {
        let (spec, container) = (&pod["spec"], &pod["spec"]["containers"][0]);
        let image = serde_json::from_str::<Value>(&of_image("WINDLASS_IMAGE")).unwrap()["OCIv1"]["config"].take();
        let metrics = format!("127.0.0.1:{}", free_port().unwrap());
        let mut started = Self { process: None, directory: Scratch::new("container").unwrap(), metrics };
        started.project(plane, pod, token);

        let mut mounts = vec![
            json!({"source": "proc", "destination": "/proc", "type": "proc"}),
            json!({"source": "tmpfs", "destination": "/dev", "type": "tmpfs", "options": ["mode=755"]}),
            bind(&started.directory.join("account"), ACCOUNT, "ro"),
        ];
        for mount in items(&container["volumeMounts"]) {
            let volume = started.directory.join(text(&mount["name"]));
            fs::create_dir(&volume).unwrap();
            fs::set_permissions(&volume, fs::Permissions::from_mode(0o777)).unwrap();
            mounts.push(bind(&volume, text(&mount["mountPath"]), "rw"));
        }
        mounts.extend(files.iter().map(|(file, path)| bind(file, path, "ro")));

        let (host, port) = plane
            .url()
            .trim_start_matches("https://")
            .split_once(':')
            .map(|(a, b)| (a.to_owned(), b.to_owned()))
            .unwrap();
        let mut variables: Vec<String> =
            items(&image["Env"]).iter().map(|variable| text(variable).to_owned()).collect();
        variables.extend([format!("KUBERNETES_SERVICE_HOST={host}"), format!("KUBERNETES_SERVICE_PORT={port}")]);
        for variable in items(&container["env"]) {
            let value = match (text(&variable["valueFrom"]["fieldRef"]["fieldPath"]), text(&variable["value"])) {
                ("metadata.name", _) | (_, "$(POD_NAME)") => text(&pod["metadata"]["name"]).to_owned(),
                ("metadata.namespace", _) => text(&pod["metadata"]["namespace"]).to_owned(),
                (_, "0.0.0.0:8082") => started.metrics.clone(),
                (_, "0.0.0.0:8080") => format!("127.0.0.1:{}", free_port().unwrap()),
                (_, value) => value.to_owned(),
            };
            variables.push(format!("{}={value}", text(&variable["name"])));
        }

        let security = spec["securityContext"].clone().with(container["securityContext"].clone());
        assert!(
            security["capabilities"] == json!({"drop": ["ALL"]})
                && security["seccompProfile"]["type"] == "RuntimeDefault"
        );
        let config = json!({
            "ociVersion": "1.0.2",
            "root": {"path": of_image("WINDLASS_IMAGE_ROOT"), "readonly": security["readOnlyRootFilesystem"]},
            "process": {
                "args": ([items(&image["Entrypoint"]), items(&container["args"])].concat()),
                "env": variables,
                "cwd": "/",
                "user": {"uid": security["runAsUser"], "gid": security["runAsGroup"], "additionalGids": [security["fsGroup"]]},
                "capabilities": {},
                "noNewPrivileges": security["allowPrivilegeEscalation"] == false,
                "rlimits": [{"type": "RLIMIT_NOFILE", "soft": 1024, "hard": 1024}],
            },
            "mounts": mounts,
            "linux": {"namespaces": (["pid", "ipc", "uts", "mount"].map(|kind| json!({"type": kind}))), "seccomp": seccomp()},
        });
        started.directory.write("config.json", config.to_string()).unwrap();
        let mut process = Process::spawn(&mut started.runc("run"), &started.directory).unwrap();
        let probe = text(&container["readinessProbe"]["httpGet"]["path"]);
        process.await_ready(|| get(&started.metrics, probe).is_some()).unwrap_or_else(|error| panic!("{error}"));
        started.process = Some(process);
        started
    }

    /// Writes the account's files as the kubelet does: into a new directory, to which one link is then moved.
    pub fn project(&self, plane: &ControlPlane, pod: &Value, token: &str) {
        let (account, version) = (self.directory.join("account"), format!("..{}", fastrand::u32(..)));
        fs::create_dir_all(account.join(&version)).unwrap();
        let authority = BASE64_STANDARD.decode(plane.ca_data()).unwrap();
        for (name, content) in [
            ("token", token.as_bytes()),
            ("ca.crt", &authority),
            ("namespace", text(&pod["metadata"]["namespace"]).as_bytes()),
        ] {
            fs::write(account.join(&version).join(name), content).unwrap();
            let _ = symlink(format!("..data/{name}"), account.join(name));
        }
        symlink(version, account.join("..new")).unwrap();
        fs::rename(account.join("..new"), account.join("..data")).unwrap();
    }

    fn runc(&self, verb: &str) -> Command {
        let mut command = Command::new("runc");
        command
            .current_dir(self.directory.path())
            .arg("--root")
            .arg(self.directory.join("state"))
            .args(verb.split(' '));
        command.arg(self.directory.path().file_name().unwrap());
        command
    }

    /// Runs a script in the container, as its user.
    pub fn shell(&self, script: &str) -> Result<String, String> {
        outcome(self.runc("exec").args(["sh", "-c", script]))
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.directory.join("runc.log")).unwrap_or_default()
    }

    /// Sends SIGTERM to its first process alone.
    pub fn stop(&mut self) -> ExitStatus {
        outcome(self.runc("kill").arg("TERM")).unwrap();
        self.process.take().unwrap().await_exit().unwrap()
    }
}

impl Drop for Container {
    fn drop(&mut self) {
        let _ = self.runc("delete --force").output();
        if std::thread::panicking() {
            eprintln!("The container's log:\n{}", self.log());
        }
    }
}
