//! `cargo xtask demo`: a commit reaches a real cluster.

mod follow;
pub mod gallery;
pub mod hints;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};
use windlass_testbed::node::Node;
use windlass_testbed::{ControlPlane, GitServer, Kubectl, Programs, Repo, Windlass};

use self::follow::{Follower, State};
use crate::error::{Error, Result};
use crate::{cargo, programs, progress};

/// As in `examples/application.yaml`.
const APPLICATION: &str = "windlass-demo";

/// Holds the Application, the settings and the example. It is not `argocd`, so that on the user's own cluster the demo
/// never takes on the Applications of an Argo CD.
pub const NAMESPACE: &str = "windlass-demo";

const PATIENCE_MINUTES: u64 = 10;

#[derive(clap::Args)]
pub struct Options {
    /// Use the cluster of this kubeconfig's current context, in the namespace windlass-demo
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// End, with status 0, once the Application is Healthy
    #[arg(long)]
    exit: bool,
    /// Run this `windlass`, and build nothing
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<()> {
    let own_kubeconfig = options.kubeconfig.as_deref().map(absolute).transpose()?;
    let installation = programs::install()?;
    let programs = installation.programs();
    let build = || {
        progress::announce("Building Windlass. The first build takes some minutes");
        cargo::build_windlass(&programs)
    };
    let binary = options.binary.as_deref().map_or_else(build, absolute)?;

    let interrupted = catch_interrupts()?;
    let cluster = Cluster::connect(&programs, own_kubeconfig)?;
    let git = GitServer::start()?;
    let repo = progress::step("Making a Git repository from examples/", || example_repository(&git))?;
    let new_crds = progress::step("Installing the CRDs", || prepare(&cluster.kubectl, &binary))?;

    let mut windlass = Windlass::new(&programs, &binary, &cluster.kubeconfig, NAMESPACE)?;
    let outcome = show(options, &cluster, (&git, &repo), &mut windlass, &interrupted, &installation.bin);
    if cluster.local.is_none() {
        println!("{}", hints::cleanup(&installation.bin, &cluster.kubeconfig, &new_crds));
    }
    progress::announce("Stopping everything that the demo started");
    outcome
}

fn show(
    options: &Options,
    cluster: &Cluster,
    (git, repo): (&GitServer, &Repo),
    windlass: &mut Windlass,
    interrupted: &AtomicBool,
    bin: &Path,
) -> Result<()> {
    progress::step("Starting Windlass", || windlass.start())?;
    let password = admin_password(&cluster.kubectl)?;
    println!(
        "    The UI and the API are at https://{}. The user is admin, and the password is {password}",
        windlass.api_address()
    );
    progress::announce("Creating the Application, with automated sync off");
    create_application(&cluster.kubectl, repo)?;
    let mut follower = Follower::start(&cluster.kubectl)?;

    let deadline = Instant::now() + Duration::from_secs(PATIENCE_MINUTES * 60);
    let mut follow_until = |windlass: &mut Windlass, deadline: Option<Instant>, reached: fn(&State) -> bool| loop {
        if interrupted.load(Ordering::Relaxed) {
            return Err(Error::Interrupted);
        }
        windlass.check_running()?;
        if reached(follower.advance()?) {
            return Ok(());
        }
        if deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Err(Error::NeverHealthy { minutes: PATIENCE_MINUTES, state: follower.advance()?.to_string() });
        }
    };
    follow_until(windlass, Some(deadline), State::is_compared)?;
    progress::announce("Turning automated sync on");
    let automate = json!({"spec": {"syncPolicy": {"automated": {"enabled": true}}}}).to_string();
    let patch = ["patch", "applications.argoproj.io", APPLICATION, "--type=merge", "--patch", &automate];
    cluster.kubectl.run(&[&patch[..], &["--namespace", NAMESPACE]].concat(), "")?;
    follow_until(windlass, Some(deadline), State::is_deployed)?;
    progress::announce("The cluster holds what Git declares, and it is healthy");
    // They crash on purpose, and bring a policy, neither of which belongs in anyone's own cluster.
    let mut shop = None;
    if let Some((_, plane)) = &cluster.local {
        shop = Some(progress::step("Adding Applications in other states", || gallery::add(plane.kube(), git))?);
        gallery::STATES.iter().for_each(|(name, state)| println!("    {name:<16} {state}"));
    }

    if options.exit {
        println!(
            "    Without --exit the demo keeps running, so that you can commit a change or edit an object by hand."
        );
        return Ok(());
    }
    println!(
        "{}",
        hints::next_steps(bin, &cluster.kubeconfig, (repo.path(), shop.as_ref().map(Repo::path)), windlass, &password)
    );
    match follow_until(windlass, None, |_| false) {
        Err(Error::Interrupted) => Ok(()),
        outcome => outcome,
    }
}

struct Cluster {
    kubectl: Kubectl,
    kubeconfig: PathBuf,
    local: Option<(Node, ControlPlane)>,
}

impl Cluster {
    fn connect(programs: &Programs, own_kubeconfig: Option<PathBuf>) -> Result<Self> {
        if let Some(kubeconfig) = own_kubeconfig {
            let kubectl = Kubectl::new(programs, &kubeconfig)?;
            let step = format!("Using the cluster of {}, in the namespace {NAMESPACE}", kubeconfig.display());
            return match progress::step(&step, || kubectl.run(&["version", "--request-timeout=20s"], "")) {
                Ok(_) => Ok(Self { kubectl, kubeconfig, local: None }),
                Err(cause) => Err(Error::Unreachable { kubeconfig, cause }),
            };
        }
        let step = "Starting etcd, kube-apiserver and kube-controller-manager on loopback";
        let plane = progress::step(step, || ControlPlane::start(programs))?;
        println!("    No containers run here: a stand-in for the kubelet reports each Pod as ready.");
        let kubeconfig = plane.admin_kubeconfig();
        Ok(Self {
            kubectl: Kubectl::new(programs, &kubeconfig)?,
            kubeconfig,
            local: Some((plane.start_node("")?, plane)),
        })
    }
}

/// An operator may delete the Secret once the password is changed.
pub fn admin_password(kubectl: &Kubectl) -> Result<String> {
    let (secret, template) =
        ("secret/argocd-initial-admin-secret", "--output=go-template={{base64decode .data.password}}");
    let password = kubectl.run(&["get", secret, "--namespace", NAMESPACE, "--ignore-not-found", template], "")?;
    Ok(if password.is_empty() { "YOUR_PASSWORD".to_owned() } else { password.trim().to_owned() })
}

pub fn absolute(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|cause| Error::File { path: path.to_owned(), cause })
}

/// The first Ctrl-C asks for an orderly stop. A second ends the demo at once, and the test bed cleans up after it.
pub fn catch_interrupts() -> Result<Arc<AtomicBool>> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_default(signal, interrupted.clone())?;
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    Ok(interrupted)
}

fn example_repository(git: &GitServer) -> Result<Repo> {
    let repo = git.repo("demo")?;
    copy_directory(&cargo::root().join("examples"), repo.path())?;
    repo.git(&["add", "--all"])?;
    repo.git(&["commit", "--message=Add the example"])?;
    println!("    {} is served at {}", repo.path().display(), repo.url());
    Ok(repo)
}

fn copy_directory(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            copy_directory(&entry.path(), &to.join(entry.file_name()))?;
        } else {
            fs::copy(entry.path(), to.join(entry.file_name()))?;
        }
    }
    Ok(())
}

/// Installs the CRDs, the namespace and the settings. Returns the names of the CRDs that the cluster lacked.
pub fn prepare(kubectl: &Kubectl, windlass: &Path) -> Result<Vec<String>> {
    let new_crds = kubectl.install_crds(windlass)?;
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}});
    let settings = json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "argocd-cm", "namespace": NAMESPACE, "labels": {"app.kubernetes.io/part-of": "argocd"}},
        "data": {"timeout.reconciliation": format!("{}s", hints::POLL_SECONDS), "timeout.reconciliation.jitter": "0s"},
    });
    let mut access = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": settings["metadata"]});
    access["metadata"]["name"] = "argocd-rbac-cm".into();
    kubectl.run(&["apply", "--filename=-"], &format!("{namespace}{settings}{access}"))?;
    Ok(new_crds)
}

/// Automated sync is off at first, or the Application would be OutOfSync too briefly to see.
fn create_application(kubectl: &Kubectl, repo: &Repo) -> Result<()> {
    let example = fs::read_to_string(repo.path().join("application.yaml"))?;
    let patch = json!({
        "metadata": {"namespace": NAMESPACE},
        "spec": {"source": {"repoURL": repo.url()}, "syncPolicy": {"automated": {"enabled": false}}},
    });
    let edit = ["patch", "--local", "--filename=-", "--type=merge", "--output=json", "--patch", &patch.to_string()];
    let application = kubectl.run(&edit, &example)?;
    // One from an earlier demo on the same cluster would show its old status. It has no finalizer, so its objects stay.
    kubectl.run(&["delete", "--filename=-", "--ignore-not-found"], &application)?;
    kubectl.run(&["create", "--filename=-"], &application)?;
    Ok(())
}
