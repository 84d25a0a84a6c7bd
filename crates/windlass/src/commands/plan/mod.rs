//! `windlass plan`.

mod markdown;
mod sections;
mod text;

use clap::{Args, ValueEnum};
use windlass_cluster::Api;
use windlass_inspect::{Context, Options};
use windlass_plan::{Report, Request};

use super::appset::AppsetFlags;
use super::run::params;
use super::{Outcome, exit, print, sandbox_worker};
use crate::client::{Allowances, Client, Connect, Route, entries};

#[derive(Args)]
#[command(after_help = "Exit status: 0 no changes, 1 changes, 2 an error or a denial.")]
pub struct PlanCommand {
    /// The repository, as Applications name it
    #[arg(long, value_name = "URL")]
    repo: String,
    /// The branch, tag, commit or ref to plan
    #[arg(long, value_name = "REV")]
    revision: String,
    /// Plan only the sources that follow one of these revisions, such as main,HEAD [default: all]
    #[arg(long, value_name = "REVS", value_delimiter = ',')]
    base: Vec<String>,
    /// What to print
    #[arg(long, short, value_enum, default_value = "text")]
    output: Output,
    /// Shorten the Markdown to this size, diffs first, as a comment on a pull request needs
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(1000..))]
    max_bytes: Option<u32>,
    /// With a kubeconfig: directories on this machine in which repositories may lie
    #[arg(long, env = "WINDLASS_ALLOW_LOCAL", value_name = "DIRS", value_delimiter = ',')]
    allow_local: Vec<String>,
    /// With a kubeconfig: programs that a cluster Secret may run for its credentials
    #[arg(long, env = "WINDLASS_ALLOW_EXEC", value_name = "COMMANDS", value_delimiter = ',')]
    allow_exec: Vec<String>,
    #[command(flatten)]
    connect: Connect,
    #[command(flatten)]
    applicationsets: AppsetFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Output {
    Text,
    Markdown,
    Json,
}

pub async fn run(command: PlanCommand) -> Outcome {
    let PlanCommand { repo, revision, base, output, max_bytes, connect, .. } = command;
    if max_bytes.is_some() && output != Output::Markdown {
        return Err("--max-bytes needs --output markdown".into());
    }
    let request = Request { repo, revision, base };
    let report: Report = match connect.remote()? {
        Some(remote) => {
            let route = Route::new(&["plan"]).with("repo", &request.repo).with("revision", &request.revision);
            Client::Remote(remote).get(request.base.iter().fold(route, |route, base| route.with("base", base))).await?
        }
        None => {
            let (data_dir, api) = (tempfile::tempdir()?, connect.kube.api().await?);
            let (PlanCommand { allow_local, allow_exec, applicationsets, .. }, params) =
                params::honour(&api, &connect.kube.namespace).await?;
            let mut applicationsets = applicationsets.options()?;
            params
                .add_scm_root_ca(&mut applicationsets.generators)
                .unwrap_or_else(|refusal| tracing::warn!("{refusal}"));
            let allowances = Allowances {
                commands: entries(&allow_exec),
                local_roots: entries(&allow_local),
                ..Allowances::default()
            };
            let options = connect.kube.options(data_dir.path(), allowances);
            through_kubeconfig(api, options, applicationsets, &request).await?
        }
    };
    match output {
        Output::Text => text::page(&report).print().map(drop)?,
        Output::Markdown => {
            print(&markdown::page(&report, max_bytes.map_or(usize::MAX, |bytes| bytes as usize))).map(drop)?
        }
        Output::Json => crate::terminal::print_json(&report).map(drop)?,
    }
    if report.is_blocked() { Ok(exit::ERROR.into()) } else { exit::answer(report.changes.is_empty()) }
}

/// Kubernetes' RBAC is the only one here: whoever holds the kubeconfig reads everything anyway.
async fn through_kubeconfig(
    api: Api,
    options: Options,
    applicationsets: windlass_appset::Options,
    request: &Request,
) -> Result<Report, Box<dyn std::error::Error + Send + Sync>> {
    let context = Context::connect(api, options, sandbox_worker::sandbox()?).await?;
    Ok(windlass_plan::plan(&context, applicationsets, request, &|_, _, _| true).await?)
}
