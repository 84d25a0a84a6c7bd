//! What the tests share: the control planes, a Git server and a running Windlass.

mod app;
mod case;
mod metrics;
pub mod objects;
pub mod openshift;
pub mod remote;

use std::path::Path;
use std::sync::LazyLock;

pub use serde_json::{Value, json};
use windlass_testbed::{ControlPlane, GitServer, Kubectl, Programs, Windlass};
pub use windlass_testbed::{Kube, wait};

pub use self::app::App;
pub use self::case::Case;
pub use self::metrics::Metrics;
pub use self::objects::{With, items, text};

pub const IN_CLUSTER: &str = "https://kubernetes.default.svc";

/// Where the Applications of the shared Windlass live.
const SHARED_NAMESPACE: &str = "argocd";

/// The cluster that every Windlass runs in.
pub static HOME: LazyLock<ControlPlane> = LazyLock::new(|| {
    let plane = start_control_plane();
    let kubectl = Kubectl::new(&Programs::on_path(), &plane.admin_kubeconfig()).unwrap();
    kubectl.install_crds(binary()).unwrap_or_else(|error| panic!("{error}"));
    plane
});

/// A second cluster to deploy to. It has none of Windlass's CRDs.
pub static REMOTE: LazyLock<ControlPlane> = LazyLock::new(start_control_plane);

pub static GIT: LazyLock<GitServer> = LazyLock::new(|| GitServer::start().unwrap());

/// Runs with no settings at all. Applications may also live in the namespaces `tenant-*`.
static SHARED_WINDLASS: LazyLock<Windlass> = LazyLock::new(|| {
    HOME.kube().create("", &objects::namespace(SHARED_NAMESPACE));
    let mut windlass = new_windlass(&HOME.windlass_kubeconfig(), SHARED_NAMESPACE);
    windlass.env("WINDLASS_APPLICATION_NAMESPACES", "tenant-*").start().unwrap_or_else(|error| panic!("{error}"));
    windlass
});

/// A control plane of the caller's own, for a test that breaks it.
pub fn start_control_plane() -> ControlPlane {
    ControlPlane::start(&Programs::on_path()).unwrap_or_else(|error| panic!("{error}"))
}

pub fn new_windlass(kubeconfig: &Path, namespace: &str) -> Windlass {
    Windlass::new(&Programs::on_path(), binary(), kubeconfig, namespace).unwrap()
}

pub fn binary() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_windlass"))
}
