//! One test's own namespace and repository.

use std::cell::RefCell;

use windlass_testbed::{Repo, Windlass, kubelet};

use super::objects::{self, With, text};
use super::{App, GIT, HOME, IN_CLUSTER, Kube, Metrics, SHARED_NAMESPACE, SHARED_WINDLASS, Value, json, wait};

const LOG_LINES_SHOWN: usize = 40;

/// A test's share of the home cluster. When the test fails, it prints what Windlass logged about it.
pub struct Case {
    /// The name of the namespace, the repository and the main Application. No two tests may use the same.
    pub name: String,
    /// Where Applications, projects, settings and cluster Secrets go.
    pub control_namespace: String,
    pub repo: Repo,
    pub kube: &'static Kube,
    own_windlass: Option<RefCell<Windlass>>,
}

impl Case {
    /// A test on the shared Windlass, whose settings and `default` project it must leave alone.
    pub fn new(name: &str) -> Self {
        std::sync::LazyLock::force(&SHARED_WINDLASS);
        Self::prepare(name, SHARED_NAMESPACE.to_owned())
    }

    /// A test with a Windlass of its own, started with these variables and this data in `argocd-cm`.
    pub fn with_own_windlass(name: &str, variables: &[(&str, &str)], settings: Value) -> Self {
        let mut case = Self::prepare(name, format!("{name}-control"));
        case.kube.create("", &objects::namespace(&case.control_namespace));
        let labels = json!({"metadata": {"labels": {"app.kubernetes.io/part-of": "argocd"}}});
        case.kube.create(&case.control_namespace, &objects::config_map("argocd-cm", settings).with(labels));
        let mut windlass = super::new_windlass(&HOME.windlass_kubeconfig(), &case.control_namespace);
        for (name, value) in variables {
            windlass.env(name, value);
        }
        case.own_windlass = Some(RefCell::new(windlass));
        case.start_windlass();
        case
    }

    fn prepare(name: &str, control_namespace: String) -> Self {
        let kube = HOME.kube();
        kube.create("", &objects::namespace(name));
        Self { name: name.to_owned(), control_namespace, repo: GIT.repo(name).unwrap(), kube, own_windlass: None }
    }

    /// The test's own Windlass.
    pub fn windlass(&self) -> std::cell::RefMut<'_, Windlass> {
        self.own_windlass.as_ref().expect("the shared Windlass is not a test's to stop or change").borrow_mut()
    }

    #[track_caller]
    pub fn start_windlass(&self) {
        self.windlass().start().unwrap_or_else(|error| panic!("{error}"));
    }

    /// Merges into the data of the `argocd-cm` of the test's own Windlass.
    #[track_caller]
    pub fn change_settings(&self, data: Value) {
        assert!(self.own_windlass.is_some(), "the shared settings are not a test's to change");
        self.kube.patch("ConfigMap", &self.control_namespace, "argocd-cm", &json!({"data": data}));
    }

    /// Commits these objects as all that the directory `app` declares, and returns the commit's id.
    #[track_caller]
    pub fn commit(&self, objects: &[Value]) -> String {
        self.repo.write_objects("app/objects.yaml", objects).commit()
    }

    /// An Application that deploys the directory `app` to the test's namespace when it is asked to.
    pub fn application(&self) -> Value {
        objects::object("argoproj.io/v1alpha1", "Application", &self.name).with(json!({
            "metadata": {"namespace": self.control_namespace},
            "spec": {
                "project": "default",
                "source": {"repoURL": self.repo.url(), "path": "app", "targetRevision": "main"},
                "destination": {"server": IN_CLUSTER, "namespace": self.name},
            },
        }))
    }

    /// Creates [`Self::application`] with `changes` merged in.
    #[track_caller]
    pub fn create_app(&self, changes: Value) -> App {
        let application = self.application().with(changes);
        let namespace = text(&application["metadata"]["namespace"]);
        self.kube.create(namespace, &application);
        App::named(namespace, text(&application["metadata"]["name"]))
    }

    /// Creates [`Self::application`] with `spec` merged into its spec.
    #[track_caller]
    pub fn app(&self, spec: Value) -> App {
        self.create_app(json!({"spec": spec}))
    }

    /// Creates a second Application, `NAME-SUFFIX`, that deploys the directory `SUFFIX`.
    #[track_caller]
    pub fn other_app(&self, suffix: &str, mut spec: Value) -> App {
        if spec["source"]["path"].is_null() {
            spec["source"]["path"] = json!(suffix);
        }
        self.create_app(json!({"metadata": {"name": format!("{}-{suffix}", self.name)}, "spec": spec}))
    }

    /// Creates a project with the test's name. It allows every repository and destination, unless `spec` says less.
    #[track_caller]
    pub fn create_project(&self, spec: Value) {
        let open = json!({"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]});
        let project = objects::object("argoproj.io/v1alpha1", "AppProject", &self.name);
        self.kube.create(&self.control_namespace, &project.with(json!({"spec": open.with(spec)})));
    }

    #[track_caller]
    pub fn change_project(&self, spec: Value) {
        self.kube.patch("AppProject", &self.control_namespace, &self.name, &json!({"spec": spec}));
    }

    /// An object in the test's namespace, if it exists.
    #[track_caller]
    pub fn find(&self, kind: &str, name: &str) -> Option<Value> {
        self.kube.get(kind, &self.name, name)
    }

    /// An object in the test's namespace that must exist.
    #[track_caller]
    pub fn live(&self, kind: &str, name: &str) -> Value {
        let Some(object) = self.find(kind, name) else { panic!("{kind} {name} does not exist") };
        object
    }

    #[track_caller]
    pub fn create(&self, object: &Value) -> Value {
        self.kube.create(&self.name, object)
    }

    /// Edits an object by hand, with a JSON merge patch.
    #[track_caller]
    pub fn edit(&self, kind: &str, name: &str, patch: Value) -> Value {
        self.kube.patch(kind, &self.name, name, &patch)
    }

    #[track_caller]
    pub fn await_object(&self, kind: &str, name: &str) -> Value {
        wait::until_some(&format!("{kind} {name} to exist"), || self.find(kind, name))
    }

    #[track_caller]
    pub fn await_gone(&self, kind: &str, name: &str) {
        wait::until(&format!("{kind} {name} to go"), || self.find(kind, name).is_none());
    }

    /// Waits for a Pod whose name starts with `prefix` and that has not ended, and lets it go on from being `held`.
    #[track_caller]
    pub fn release_pod(&self, prefix: &str) {
        let pod = wait::until_some(&format!("a running Pod of {prefix}"), || {
            let is_it =
                |pod: &Value| text(&pod["metadata"]["name"]).starts_with(prefix) && pod["status"]["phase"] == "Running";
            self.kube.list("Pod", &self.name).into_iter().find(is_it)
        });
        kubelet::release(self.kube, &self.name, text(&pod["metadata"]["name"]));
    }

    pub fn metrics(&self) -> Metrics {
        Metrics::parse(&self.inspect_windlass(|windlass| windlass.get("/metrics")).unwrap())
    }

    pub fn log(&self) -> String {
        self.inspect_windlass(Windlass::log)
    }

    fn inspect_windlass<T>(&self, inspect: impl FnOnce(&Windlass) -> T) -> T {
        match &self.own_windlass {
            Some(own) => inspect(&own.borrow()),
            None => inspect(&SHARED_WINDLASS),
        }
    }
}

impl Drop for Case {
    fn drop(&mut self) {
        let log = self.log();
        if !std::thread::panicking() {
            // A panic in one of its tasks would not end the program.
            assert!(self.own_windlass.is_none() || !log.contains("panicked at"), "Windlass panicked:\n{log}");
            return;
        }
        let is_relevant =
            |line: &&str| self.own_windlass.is_some() || line.contains(&self.name) || line.contains("panicked");
        let lines: Vec<_> = log.lines().filter(is_relevant).collect();
        eprintln!("Windlass's log ends:\n{}", lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n"));
    }
}
