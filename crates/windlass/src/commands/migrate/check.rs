//! `windlass migrate check`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use windlass_appset::GeneratorOptions;
use windlass_core::migration::{Gap, Topic};
use windlass_core::settings::parameters::ListenerParameters;
use windlass_inspect::Context;

use super::report::Report;
use super::{applications, installation, sets, text};
use crate::client::{Allowances, Kube, entries};
use crate::commands::appset::AppsetFlags;
use crate::commands::run::params::{self, Params, ParamsError};
use crate::commands::{Outcome, exit, sandbox_worker};

#[derive(Args)]
#[command(after_help = "Give it the flags or variables that `windlass run` will have.\n\
    Exit status: 0 nothing found, 1 something found, 2 the installation could not be read.")]
pub struct Check {
    /// What to print
    #[arg(long, short, value_enum, default_value = "text")]
    output: Output,
    /// List every finding in the text, and not only the first of each kind
    #[arg(long)]
    all: bool,
    /// Directories on this machine in which repositories may lie
    #[arg(long, env = "WINDLASS_ALLOW_LOCAL", value_name = "DIRS", value_delimiter = ',')]
    allow_local: Vec<String>,
    /// Programs that a cluster Secret may run for its credentials; they run on this machine
    #[arg(long, env = "WINDLASS_ALLOW_EXEC", value_name = "COMMANDS", value_delimiter = ',')]
    allow_exec: Vec<String>,
    /// A directory of Lua health checks and actions, laid out as GROUP/KIND/health.lua
    #[arg(long, env = "WINDLASS_CHECKS_DIR", value_name = "DIR")]
    checks_dir: Option<PathBuf>,
    #[command(flatten)]
    kube: Kube,
    #[command(flatten)]
    applicationsets: AppsetFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Text,
    Json,
}

pub async fn run(given: Check) -> Outcome {
    let api = given.kube.api().await?;
    let (check, params) = params::honour::<Check>(&api, &given.kube.namespace).await?;
    let data_dir = tempfile::Builder::new().prefix("windlass-").tempdir()?;
    let allowances = Allowances {
        commands: entries(&check.allow_exec),
        local_roots: entries(&check.allow_local),
        checks_directory: check
            .checks_dir
            .as_deref()
            .map(windlass_sandbox::load_checks_dir)
            .transpose()?
            .unwrap_or_default(),
    };
    let options = check.kube.options(data_dir.path(), allowances);
    let look = async {
        let context = Context::connect(api, options, sandbox_worker::sandbox()?).await?;
        let mut report = Report::default();

        let mut applicationsets = check.applicationsets.options()?;
        report.gaps = start_gaps(&params, &mut applicationsets.generators)?;
        let workloads = installation::check(&context, &mut report).await?;
        applications::check(&context, &mut report).await;
        sets::check(&context, applicationsets, &workloads, &mut report).await?;
        Ok::<_, Box<dyn std::error::Error + Send + Sync>>(report)
    };
    // Returning removes the fetched repositories, which the default way to end on Ctrl-C would leave behind.
    let report = tokio::select! {
        report = look => report?,
        _ = tokio::signal::ctrl_c() => return Err("interrupted".into()),
    };
    match check.output {
        Output::Text => text::page(&report, &check.kube.namespace, check.all).print()?,
        Output::Json => crate::terminal::print_json(&report)?,
    };
    exit::answer(report.is_clean())
}

/// What would stop `windlass run`, besides the values that the settings themselves warn of.
fn start_gaps(params: &Params, generators: &mut GeneratorOptions) -> Result<Vec<Gap>, ParamsError> {
    let mut causes: Vec<_> = params.invalid_for_run()?.iter().map(ToString::to_string).collect();
    let between_roles = ListenerParameters::of(&params.data).ok().and_then(|listeners| listeners.repo_tls_refusal);
    causes.extend(between_roles.into_iter().chain(params.add_scm_root_ca(generators).err()).map(|one| one.to_string()));
    Ok(causes
        .iter()
        .map(|cause| Gap::new(Topic::Settings, format!("{cause}; Windlass does not start with it")))
        .collect())
}
