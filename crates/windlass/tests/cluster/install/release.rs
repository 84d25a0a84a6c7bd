//! The Helm release `windlass`, from the chart in the checkout.

use std::path::PathBuf;
use std::process::Command;

use windlass_testbed::{ControlPlane, Programs, Scratch};

use crate::harness::{Value, With, json, objects};

pub struct Release<'a> {
    pub plane: &'a ControlPlane,
    pub namespace: String,
    directory: Scratch,
}

pub fn chart() -> PathBuf {
    std::env::current_dir().unwrap().join("../../chart")
}

/// With no settings or cache but those in `directory`.
pub fn helm(directory: &Scratch) -> Command {
    let mut helm = Programs::on_path().command("helm");
    helm.envs(
        ["HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_DATA_HOME", "KUBECACHEDIR"].map(|name| (name, directory.path())),
    );
    helm
}

/// Standard output, or standard error where the command fails.
pub fn outcome(command: &mut Command) -> Result<String, String> {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

impl<'a> Release<'a> {
    /// Creates its namespace, which admits only Pods that meet the standard `restricted`.
    pub fn new(plane: &'a ControlPlane, namespace: &str) -> Self {
        let labels = json!({"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}});
        plane.kube().create("", &objects::namespace(namespace).with(labels));
        Self { plane, namespace: namespace.to_owned(), directory: Scratch::new("helm").unwrap() }
    }

    pub fn helm(&self, arguments: &[&str]) -> Result<String, String> {
        let mut helm = helm(&self.directory);
        outcome(
            helm.args(arguments)
                .args(["--namespace", &self.namespace, "--kubeconfig"])
                .arg(self.plane.admin_kubeconfig()),
        )
    }

    pub fn try_upgrade(&self, values: &Value) -> Result<String, String> {
        let (chart, values) = (chart(), self.directory.write("values.json", values.to_string()).unwrap());
        let (chart, values) = (chart.to_str().unwrap(), values.to_str().unwrap());
        self.helm(&["upgrade", "--install", "windlass", chart, "--create-namespace", "--values", values])
    }

    #[track_caller]
    pub fn upgrade(&self, values: &Value) {
        self.try_upgrade(values).unwrap();
    }
}
