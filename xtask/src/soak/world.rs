//! The real programs of one soak, and the changes that a user makes to them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use windlass_testbed::{ControlPlane, Error as TestbedError, GitServer, Kubectl, Programs, Repo, Windlass, wait};

use super::disk::Disk;
use super::manifests::{self, HOOK_KINDS, KINDS, NAMESPACE};
use super::model::{CLUSTERS, Maker, Model, Object};
use super::webhooks::Webhooks;
use crate::error::Result;

const APPLICATIONS: &str = "/apis/argoproj.io/v1alpha1/namespaces/argocd/applications";

pub struct Controller {
    pub windlass: Windlass,
    pub data_dir: PathBuf,
    pub is_running: bool,
}

pub struct World {
    pub controllers: Vec<Controller>,
    pub webhooks: Webhooks,
    pub plane: ControlPlane,
    pub git: GitServer,
    pub repo: Repo,
    pub disk: Option<Disk>,
    pub head: String,
    files: BTreeMap<String, Vec<Value>>,
    made_by_hand: Vec<String>,
}

/// What is in the cluster, each by its name.
pub struct Snapshot {
    pub apps: BTreeMap<String, Value>,
    pub objects: BTreeMap<String, Value>,
    pub hooks: BTreeMap<String, Value>,
}

impl World {
    pub fn start(programs: &Programs, binary: &Path, controllers: u8, disk: Option<Disk>) -> Result<Self> {
        let (plane, git) = (ControlPlane::start_recording_bodies(programs)?, GitServer::start()?);
        Kubectl::new(programs, &plane.admin_kubeconfig())?.install_crds(binary)?;
        let controller = |index| {
            let name = format!("controller-{index}");
            let mut windlass = Windlass::new(programs, binary, &plane.windlass_kubeconfig(), NAMESPACE)?;
            let data_dir = disk.as_ref().map_or_else(|| windlass.data_dir(), |disk| disk.0.join(&name));
            windlass.env("WINDLASS_DATA_DIR", &data_dir).env("WINDLASS_LOG_FORMAT", "text");
            if controllers > 1 {
                windlass.env("WINDLASS_ROLES", "controller,repo").env("WINDLASS_IDENTITY", &name);
            }
            Ok(Controller { windlass, data_dir, is_running: false })
        };
        let controllers: Vec<Controller> = (0..controllers).map(controller).collect::<Result<_>>()?;
        let webhooks = match &controllers[..] {
            [only] => Webhooks::to(&only.windlass),
            _ => Webhooks::through(Windlass::new(programs, binary, &plane.windlass_kubeconfig(), NAMESPACE)?),
        };
        let (repo, head, files) = (git.repo("soak")?, String::new(), BTreeMap::new());
        Ok(Self { controllers, webhooks, plane, git, repo, disk, head, files, made_by_hand: Vec::new() })
    }

    pub fn install(&mut self, model: &Model) -> Result<()> {
        for name in CLUSTERS.map(manifests::namespace).iter().map(String::as_str).chain([NAMESPACE]) {
            self.request("POST", "/api/v1/namespaces", Some(&json!({"metadata": {"name": name}})))?;
        }
        let plane = &self.plane;
        let secret = manifests::cluster_secret(CLUSTERS[1], &plane.url(), plane.windlass_token(), &plane.ca_data());
        self.request("POST", &collection("Secret", NAMESPACE), Some(&secret))?;
        self.request("POST", &collection("ConfigMap", NAMESPACE), Some(&manifests::settings()))?;
        self.follow(model)?;
        self.request("POST", APPLICATIONS, Some(&manifests::parent(self.repo.url())))?;
        let sets = APPLICATIONS.replace("applications", "applicationsets");
        self.request("POST", &sets, Some(&manifests::application_set(self.repo.url())))?;
        self.controllers.iter_mut().try_for_each(Controller::start)?;
        self.webhooks.start()
    }

    /// Makes Git and the Applications that no file declares what the model says. A new owner exists before the commit
    /// that gives it objects, and an old one until after it.
    pub fn follow(&mut self, model: &Model) -> Result<()> {
        for (name, app) in model.apps.iter().filter(|(_, app)| app.maker == Maker::Hand) {
            if !self.made_by_hand.contains(name) {
                self.request("POST", APPLICATIONS, Some(&manifests::application(name, app, self.repo.url())))?;
                self.made_by_hand.push(name.clone());
            }
        }
        let files = manifests::files(model, self.repo.url());
        if files != self.files {
            let mut changed = Vec::new();
            for path in self.files.keys().filter(|path| !files.contains_key(*path)) {
                self.repo.remove(path);
                changed.push(path.clone());
            }
            for (path, objects) in files.iter().filter(|(path, objects)| self.files.get(*path) != Some(objects)) {
                self.repo.write_objects(path, objects);
                changed.push(path.clone());
            }
            let before = std::mem::replace(&mut self.head, self.repo.commit());
            self.files = files;
            self.webhooks.announce(self.repo.url(), [&before, &self.head], &changed);
        }
        for name in self.made_by_hand.extract_if(.., |name| !model.apps.contains_key(name)).collect::<Vec<_>>() {
            self.request("DELETE", &format!("{APPLICATIONS}/{name}"), None)?;
        }
        Ok(())
    }

    pub fn drift(&self, name: &str, object: &Object) -> Result<()> {
        self.request("PATCH", &path(name, object), Some(&manifests::content(object.kind, 0))).map(drop)
    }

    pub fn delete(&self, name: &str, object: &Object) -> Result<()> {
        self.request("DELETE", &path(name, object), None).map(drop)
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        let of_kinds = |kinds: &[(&str, &str)], query: &str| {
            let mut found = BTreeMap::new();
            for (kind, _) in kinds {
                found.append(&mut self.list(&format!("{}{query}", collection(kind, "")))?);
            }
            Result::Ok(found)
        };
        Ok(Snapshot {
            apps: self.list(APPLICATIONS)?,
            objects: of_kinds(&KINDS, "?fieldSelector=metadata.namespace!=kube-system,metadata.namespace!=argocd")?,
            hooks: of_kinds(&HOOK_KINDS, &format!("?labelSelector={}", manifests::HOOK_LABEL))?,
        })
    }

    fn list(&self, path: &str) -> Result<BTreeMap<String, Value>> {
        let Value::Array(items) = self.request("GET", path, None)?["items"].take() else { return Ok(BTreeMap::new()) };
        Ok(items.into_iter().map(|item| (text(&item["metadata"]["name"]).to_owned(), item)).collect())
    }

    /// Waits out an API server that has just restarted. An object that is missing, or there already, gives `Null`.
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Value> {
        let send = || match self.plane.kube().request(method, path, body) {
            Err(TestbedError::Refused { code: 404 | 409, .. }) if method != "GET" => Ok(Value::Null),
            outcome => outcome,
        };
        Ok(wait::poll(wait::PATIENCE, || send().ok()).map_or_else(send, Ok)?)
    }

    /// Copies what would otherwise go with the processes.
    pub fn save_logs(&self, directory: &Path) -> Result<()> {
        for (index, controller) in self.controllers.iter().enumerate() {
            fs::write(directory.join(format!("controller-{index}.log")), controller.windlass.log())?;
        }
        self.webhooks.server.iter().try_for_each(|server| fs::write(directory.join("server.log"), server.log()))?;
        fs::copy(self.plane.audit().path(), directory.join("audit.log"))?;
        let history = self.repo.git(&["log", "--name-status", "--format=%n%H %cI"])?;
        fs::write(directory.join("git.log"), history)?;
        if let Ok(applications) = self.plane.kube().request("GET", APPLICATIONS, None) {
            fs::write(directory.join("applications.json"), format!("{applications:#}"))?;
        }
        Ok(())
    }
}

impl Controller {
    pub fn start(&mut self) -> Result<()> {
        self.windlass.start()?;
        self.is_running = true;
        Ok(())
    }

    pub fn signal(&self, name: &str) -> Result<()> {
        Ok(self.windlass.process()?.signal(name)?)
    }
}

/// In every namespace, if none is named.
pub fn collection(kind: &str, namespace: &str) -> String {
    let group = KINDS.iter().chain(&HOOK_KINDS).find(|(known, _)| *known == kind).map_or("", |(_, group)| group);
    let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
    format!("/{group}{scope}/{}s", kind.to_lowercase())
}

fn path(name: &str, object: &Object) -> String {
    format!("{}/{name}", collection(object.kind, &manifests::namespace(object.cluster)))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
