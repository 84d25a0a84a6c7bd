//! Why a task stops.

use std::io;
use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot run {program}: {cause}. Install it, or put it on PATH")]
    Start { program: String, cause: io::Error },
    #[error("there is no directory for downloads. Set HOME or XDG_CACHE_HOME")]
    NoCacheDirectory,
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("the programs could not be installed. That needs Python 3.10 or later with pip, PyPI and conda-forge")]
    Install,
    #[error("`{0}` failed")]
    Failed(String),
    #[error(
        "the UI's tests need Chromium. Install it, as with `apt install chromium`, or set E2E_CHROMIUM to its path"
    )]
    NoBrowser,
    #[error("the Application {0} did not reach the state that the demo shows")]
    NeverShown(&'static str),
    #[error("the soak failed: {0}")]
    Soak(String),
    #[error("{failed} of the scenarios of the seed {seed} did not pass")]
    Differential { failed: usize, seed: u64 },
    #[error("the benchmark failed: {0}")]
    Bench(String),
    #[error("windlass did not build")]
    Build,
    #[error("the cluster of {} does not answer. Check it with `kubectl version`. {cause}", kubeconfig.display())]
    Unreachable { kubeconfig: PathBuf, cause: windlass_testbed::Error },
    #[error("the Application was not Synced and Healthy after {minutes} minutes. It is {state}")]
    NeverHealthy { minutes: u64, state: String },
    #[error("stopped before the Application was Healthy")]
    Interrupted,
    #[error(transparent)]
    Testbed(#[from] windlass_testbed::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}
