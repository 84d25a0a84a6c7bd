//! kubectl, for what must work with any kubeconfig.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::kube::text;
use crate::process::run;
use crate::{Programs, Result, Scratch};

pub struct Kubectl {
    programs: Programs,
    kubeconfig: PathBuf,
    cache: Scratch,
}

impl Kubectl {
    pub fn new(programs: &Programs, kubeconfig: &Path) -> Result<Self> {
        Ok(Self { programs: programs.clone(), kubeconfig: kubeconfig.to_owned(), cache: Scratch::new("kubectl")? })
    }

    pub fn command(&self) -> Command {
        let mut command = self.programs.command("kubectl");
        command.env("KUBECONFIG", &self.kubeconfig).env("KUBECACHEDIR", self.cache.path());
        command
    }

    /// Runs kubectl with `input` on its standard input, and returns its output.
    pub fn run(&self, arguments: &[&str], input: &str) -> Result<String> {
        run(self.command().args(arguments), input)
    }

    /// Creates those CRDs of `windlass crds` that the cluster lacks, and waits until all are served. Those it has stay
    /// as they are, since an Argo CD may be using them. Returns the names of the new ones.
    pub fn install_crds(&self, windlass: &Path) -> Result<Vec<String>> {
        let yaml = run(Command::new(windlass).arg("crds"), "")?;
        let existing = self.run(&["get", "--filename=-", "--ignore-not-found", "--output=name"], &yaml)?;
        let crds =
            self.run(&["create", "--filename=-", "--dry-run=client", "--validate=false", "--output=json"], &yaml)?;
        let mut created = Vec::new();
        for crd in serde_json::Deserializer::from_str(&crds).into_iter::<Value>() {
            let crd = crd?;
            let name = text(&crd["metadata"]["name"]);
            if !existing.lines().any(|line| line.rsplit('/').next() == Some(name)) {
                self.run(&["create", "--filename=-"], &crd.to_string())?;
                created.push(name.to_owned());
            }
        }
        // `kubectl wait` fails at once on a CRD that has no conditions yet.
        let wait = || self.run(&["wait", "--filename=-", "--for=condition=Established", "--timeout=60s"], &yaml);
        if crate::wait::poll(crate::wait::PATIENCE, || wait().ok()).is_none() {
            wait()?;
        }
        Ok(created)
    }
}
