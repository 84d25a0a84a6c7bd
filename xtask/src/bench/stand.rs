//! A control plane, a repository and one system under measurement.

use std::fmt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use clap::ValueEnum;
use serde_json::{Value, json};
use windlass_testbed::{ArgoCd, ControlPlane, GitServer, Kube, Kubectl, Programs, Repo, Windlass, wait};

use super::mirror::Mirror;
use super::{usage, workload};
use crate::client::Client;
use crate::error::Result;

pub const CONTROL_NAMESPACE: &str = "argocd";
pub const DEPLOYED: &str = "Synced Healthy Succeeded";
const WRITERS: usize = 8;
const QUIET_SPAN: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum System {
    Argocd,
    /// Argo CD with `manifest-generate-paths` on each Application
    ArgocdTuned,
    Windlass,
}

impl fmt::Display for System {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.to_possible_value().as_ref().map_or("", |value| value.get_name()))
    }
}

enum Running {
    ArgoCd(Box<ArgoCd>),
    Windlass(Box<Windlass>),
}

pub struct Stand {
    running: Running,
    system: System,
    pub client: Client,
    pub repo: Repo,
    head: String,
    _git: GitServer,
    pub plane: ControlPlane,
}

impl Stand {
    pub fn start(programs: &Programs, binary: &Path, system: System) -> Result<Self> {
        let (plane, git) = (ControlPlane::start(programs)?, GitServer::start()?);
        let (kube, kubeconfig) = (plane.kube(), plane.windlass_kubeconfig());
        Kubectl::new(programs, &plane.admin_kubeconfig())?.install_crds(binary)?;
        kube.create("", &workload::object("v1", "Namespace", CONTROL_NAMESPACE, json!({})));
        // Argo CD's own installation sets these, and it is slower without them.
        let settings = json!({
            "resource.exclusions": json!([{"apiGroups": ["*"], "kinds": ["Endpoints", "EndpointSlice", "Lease"]}]).to_string(),
            "resource.customizations.ignoreResourceUpdates.all": json!({"jsonPointers": ["/status"]}).to_string(),
        });
        kube.create(CONTROL_NAMESPACE, &workload::object("v1", "ConfigMap", "argocd-cm", json!({"data": settings})));
        let (running, address) = if system == System::Windlass {
            let mut windlass = Windlass::new(programs, binary, &kubeconfig, CONTROL_NAMESPACE)?;
            windlass.start()?;
            let address = windlass.api_address().to_owned();
            (Running::Windlass(windlass.into()), address)
        } else {
            let argo_cd = ArgoCd::start(programs, kube, &kubeconfig, CONTROL_NAMESPACE)?;
            let address = argo_cd.api_address();
            (Running::ArgoCd(argo_cd.into()), address)
        };
        wait::until("the project default", || kube.get("AppProject", CONTROL_NAMESPACE, "default").is_some());
        let (client, repo) = (Client::new(address, None), git.repo("fleet")?);
        Ok(Self { running, system, client, repo, head: String::new(), _git: git, plane })
    }

    pub fn kube(&self) -> &Kube {
        self.plane.kube()
    }

    pub fn create_namespace(&self, name: &str) {
        self.kube().create("", &workload::object("v1", "Namespace", name, json!({})));
    }

    /// Creates the objects that `make` gives for each number, several at a time.
    pub fn create_many(&self, count: usize, make: impl Fn(usize) -> (String, Value) + Sync) {
        let (next, kube) = (AtomicUsize::new(0), self.kube());
        let work = || {
            let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for (namespace, object) in numbers.take_while(|number| *number < count).map(&make) {
                kube.create(&namespace, &object);
            }
        };
        std::thread::scope(|scope| (0..WRITERS).for_each(|_| drop(scope.spawn(work))));
    }

    /// An automated Application that deploys the directory `apps/NAME`.
    pub fn application(&self, name: &str, namespace: &str) -> Value {
        let spec = json!({
            "project": "default",
            "source": {"repoURL": self.repo.url(), "targetRevision": "main", "path": format!("apps/{name}")},
            "destination": {"server": "https://kubernetes.default.svc", "namespace": namespace},
            "syncPolicy": {"automated": {"prune": true, "selfHeal": true}},
        });
        let mut application = workload::object("argoproj.io/v1alpha1", "Application", name, json!({"spec": spec}));
        if self.is_hinted() {
            application["metadata"]["annotations"] = json!({"argocd.argoproj.io/manifest-generate-paths": ".;/base"});
        }
        application
    }

    /// Shows [`DEPLOYED`] for an Application whose sync is over.
    pub fn follow_applications(&self) -> Mirror {
        Mirror::start(self.kube(), "Application", CONTROL_NAMESPACE, |application| {
            let parts = ["/sync/status", "/health/status", "/operationState/phase"];
            parts.map(|part| application["status"].pointer(part).and_then(Value::as_str).unwrap_or("-")).join(" ")
        })
    }

    /// Shows the `version` of each ConfigMap.
    pub fn follow_versions(&self, namespace: &str) -> Mirror {
        Mirror::start(self.kube(), "ConfigMap", namespace, |found| {
            found["data"]["version"].as_str().unwrap_or("").into()
        })
    }

    pub fn is_hinted(&self) -> bool {
        self.system == System::ArgocdTuned
    }

    pub fn head(&self) -> &str {
        &self.head
    }

    /// Returns the commit before.
    pub fn commit(&mut self) -> String {
        std::mem::replace(&mut self.head, self.repo.commit())
    }

    /// Sends what GitHub sends for a push.
    pub fn announce(&self, before: &str, files: &[String]) -> Result<()> {
        self.client.announce_push(self.repo.url(), [before, &self.head], files)
    }

    /// Edits a ConfigMap by hand, and returns the moment just before.
    pub fn tamper(&self, namespace: &str, name: &str) -> Instant {
        let start = Instant::now();
        self.kube().patch("ConfigMap", namespace, name, &json!({"data": {"version": "by hand"}}));
        start
    }

    /// Kills the controller.
    pub fn stop(&mut self) {
        match &mut self.running {
            Running::ArgoCd(argo_cd) => argo_cd.kill_controller(),
            Running::Windlass(windlass) => windlass.kill(),
        }
    }

    /// Kills the controller, and starts it again after `meanwhile`. Returns the moment of that start.
    pub fn restart(&mut self, meanwhile: impl FnOnce(&Self)) -> Result<Instant> {
        self.stop();
        meanwhile(self);
        let start = Instant::now();
        match &mut self.running {
            Running::ArgoCd(argo_cd) => argo_cd.start_controller()?,
            Running::Windlass(windlass) => windlass.start()?,
        }
        Ok(start)
    }

    /// What the system has printed, over all of its starts.
    pub fn log(&self) -> String {
        match &self.running {
            Running::ArgoCd(argo_cd) => argo_cd.log(),
            Running::Windlass(windlass) => windlass.log(),
        }
    }

    pub fn process_ids(&self) -> Vec<u32> {
        match &self.running {
            Running::ArgoCd(argo_cd) => argo_cd.processes().iter().map(|process| process.id()).collect(),
            Running::Windlass(windlass) => windlass.process().iter().map(|process| process.id()).collect(),
        }
    }

    pub fn cpu_seconds(&self) -> f64 {
        usage::cpu_seconds(&self.process_ids())
    }

    pub fn memory_mib(&self) -> f64 {
        usage::memory_mib(&self.process_ids())
    }

    /// Waits until the system uses less than a twentieth of a core, and returns its CPU time so far.
    pub fn cpu_at_rest(&self) -> f64 {
        loop {
            let before = self.cpu_seconds();
            std::thread::sleep(QUIET_SPAN);
            let after = self.cpu_seconds();
            if after - before < QUIET_SPAN.as_secs_f64() / 20.0 {
                return after;
            }
        }
    }
}
