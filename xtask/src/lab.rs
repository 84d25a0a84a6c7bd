//! `cargo xtask lab`: a running Windlass with its control plane and a Git server, for work on the UI and for its tests.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use windlass_testbed::{ControlPlane, GitServer, Kubectl, Scratch, Windlass};

use crate::demo::{self, NAMESPACE, gallery, hints};
use crate::error::{Error, Result};
use crate::{cargo, programs, progress, ui};

#[derive(clap::Args, Default)]
pub struct Options {
    /// Run this `windlass`, and build nothing
    #[arg(long, value_name = "FILE")]
    pub binary: Option<PathBuf>,
    /// Add the demo's Applications
    #[arg(long)]
    pub demo: bool,
    /// Serve everything under this path
    #[arg(long, value_name = "PATH", default_value = "")]
    pub root_path: String,
    /// Serve the UI from this directory, as it is at each request
    #[arg(long, value_name = "DIRECTORY")]
    pub ui_dir: Option<PathBuf>,
    /// Listen on this port of 127.0.0.1
    #[arg(long)]
    pub port: Option<u16>,
    /// Run this with the lab's variables, then end. Without it, they are printed
    #[arg(last = true)]
    pub command: Vec<OsString>,
}

/// The command runs in `directory`.
pub fn run(options: &Options, directory: &Path) -> Result<()> {
    let installation = programs::install()?;
    let programs = installation.programs();
    let binary = options.binary.as_deref().map_or_else(|| cargo::build_windlass(&programs), demo::absolute)?;
    let interrupted = demo::catch_interrupts()?;
    let plane = progress::step("Starting a control plane on loopback", || ControlPlane::start(&programs))?;
    let (_node, git, kubeconfig) = (plane.start_node("")?, GitServer::start()?, plane.admin_kubeconfig());
    let kubectl = Kubectl::new(&programs, &kubeconfig)?;
    demo::prepare(&kubectl, &binary)?;

    let mut windlass = Windlass::new(&programs, &binary, &kubeconfig, NAMESPACE)?;
    let address = options.port.map_or_else(|| windlass.api_address().to_owned(), |port| format!("127.0.0.1:{port}"));
    windlass.env("WINDLASS_LISTEN", &address).env("WINDLASS_ROOT_PATH", &options.root_path);
    let plugins = Scratch::new("plugins")?;
    windlass.env("ARGOCD_PLUGINSOCKFILEPATH", plugins.path());
    if let Some(directory) = &options.ui_dir {
        windlass.env("WINDLASS_UI_DIR", std::path::absolute(directory)?);
    }
    progress::step("Starting Windlass", || windlass.start())?;
    if options.demo {
        progress::step("Adding the demo's Applications", || gallery::add(plane.kube(), &git))?;
    }

    let mut variables: Vec<(&str, PathBuf)> = vec![
        ("E2E_URL", format!("https://{address}{}/", options.root_path.trim_end_matches('/')).into()),
        ("E2E_PASSWORD", demo::admin_password(&kubectl)?.into()),
        ("E2E_NAMESPACE", NAMESPACE.into()),
        ("E2E_GIT_DIR", git.directory().into()),
        ("E2E_GIT_URL", git.url().into()),
        ("E2E_PLUGIN_DIR", plugins.path().into()),
        ("E2E_WINDLASS", binary),
        ("E2E_WINDLASS_LOG", windlass.log_path()),
        ("KUBECONFIG", kubeconfig),
    ];
    variables.extend(ui::chromium().ok().map(|path| ("E2E_CHROMIUM", path)));
    if let Some((program, arguments)) = options.command.split_first() {
        let mut command = programs.command(program);
        return ui::succeed(command.args(arguments).envs(variables).current_dir(directory));
    }
    variables.iter().for_each(|(name, value)| println!("export {name}={}", hints::quote(value)));
    println!("export PATH={}:\"$PATH\"", hints::quote(&installation.bin));
    progress::announce("The lab is up. Ctrl-C ends it");
    while !interrupted.load(Ordering::Relaxed) {
        windlass.check_running().map_err(Error::Testbed)?;
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(())
}
