//! The command line: one file for each command.

mod action;
mod admin;
mod agent;
mod app;
mod appset;
mod cluster;
mod completions;
mod crds;
mod describe;
mod dex;
mod exit;
mod health;
mod install;
mod login;
mod migrate;
mod notifications;
mod plan;
mod plugin_server;
mod policy;
mod render;
mod repo;
mod run;
mod sandbox_worker;
mod trial;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

const MAX_OPEN_FILES: u64 = 65_536;

/// What a command returns. An error is printed as one line, so it must say what to do.
pub type Outcome = Result<ExitCode, Box<dyn std::error::Error + Send + Sync>>;

#[derive(Parser)]
#[command(version, about)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the CustomResourceDefinitions, for `kubectl apply --server-side -f -`
    Crds,
    /// Keep clusters equal to what their Applications declare, until stopped
    Run(Box<run::Run>),
    /// Run in a cluster that Windlass cannot reach, dial out to it, and carry its requests
    Agent(Box<agent::Agent>),
    /// Serve one config management plugin, as its sidecar
    PluginServer(plugin_server::PluginServer),
    /// Configure and run the Dex that dex.config describes
    #[command(subcommand)]
    Dex(Box<dex::DexCommand>),
    /// Print what an Application would deploy, with no cluster
    Render(render::Render),
    /// Show what a branch or commit would change in the clusters; nothing is written
    Plan(Box<plan::PlanCommand>),
    /// Try ChangePolicies on files, with no cluster
    #[command(subcommand)]
    Policy(policy::PolicyCommand),
    /// Judge the health of one object in a file, with no cluster
    Health(trial::Trial),
    /// Try Lua resource actions on one object in a file, with no cluster
    #[command(subcommand)]
    Action(action::ActionCommand),
    /// Log in to a server, to which later commands then go
    Login(login::LogIn),
    /// End a login, and forget its token
    Logout(login::LogOut),
    /// Look at, sync and delete Applications
    App(Box<app::App>),
    /// Register the clusters that Applications deploy to
    Cluster(Box<cluster::Cluster>),
    /// Store the credentials of repositories
    Repo(Box<repo::Repo>),
    /// Read the first password, and back up or restore an installation
    Admin(Box<admin::Admin>),
    /// Prepare to take over from Argo CD
    #[command(subcommand)]
    Migrate(Box<migrate::MigrateCommand>),
    /// Try notifications
    Notifications(Box<notifications::Notifications>),
    /// Print the script that completes commands and flags in a shell
    Completions {
        /// The shell that is to read the script
        shell: clap_complete::Shell,
    },
    /// Work with ApplicationSets
    #[command(subcommand)]
    Appset(appset::AppsetCommand),
    #[command(hide = true)]
    SandboxWorker,
    #[command(hide = true)]
    Describe,
}

impl Cli {
    pub fn from_arguments() -> Self {
        let program = std::env::args_os().next().unwrap_or_default();
        if std::path::Path::new(&program).ends_with(plugin_server::ARGO_NAME) {
            return Self { command: Command::PluginServer(Parser::parse()) };
        }
        Self::parse()
    }

    pub fn run(self) -> Outcome {
        match self.command {
            Command::Crds => crds::run(),
            Command::Run(options) => block_on(run::run(*options)),
            Command::Agent(options) => block_on(agent::run(*options)),
            Command::PluginServer(options) => block_on(plugin_server::run(options)),
            Command::Dex(command) => block_on(dex::run(*command)),
            Command::Render(options) => block_on(render::run(options)),
            Command::Plan(options) => exit::reporting(block_on(plan::run(*options))),
            Command::Policy(command) => exit::reporting(policy::run(command)),
            Command::Health(trial) => block_on(health::run(trial)),
            Command::Action(command) => block_on(action::run(command)),
            Command::Login(options) => exit::reporting(block_on(login::log_in(options))),
            Command::Logout(options) => exit::reporting(block_on(login::log_out(options))),
            Command::App(command) => exit::reporting(block_on(app::run(*command))),
            Command::Cluster(command) => exit::reporting(block_on(cluster::run(*command))),
            Command::Repo(command) => exit::reporting(block_on(repo::run(*command))),
            Command::Admin(command) => exit::reporting(block_on(admin::run(*command))),
            Command::Migrate(command) => exit::reporting(block_on(migrate::run(*command))),
            Command::Notifications(command) => exit::reporting(block_on(notifications::run(*command))),
            Command::Completions { shell } => completions::run(shell),
            Command::Appset(command) => block_on(appset::run(command)),
            Command::Describe => describe::run(),
            Command::SandboxWorker => sandbox_worker::run(),
        }
    }
}

/// Writes to standard output. A reader that stops early, such as `head`, is no error.
fn print(text: &str) -> Outcome {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Runs the async part of a command. The sandbox worker has no runtime, so `main` starts none.
fn block_on(command: impl Future<Output = Outcome>) -> Outcome {
    windlass_http::tls::install_provider();
    raise_limit_of_open_files();
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let outcome = runtime.block_on(command);
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    outcome
}

/// As Go programs do. The usual soft limit of 1,024 is for programs that use `select`, and a server has more clients.
fn raise_limit_of_open_files() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    // Some child programs close every possible file when they start, so the hard limit of a billion would stall them.
    let wanted = Some(limit.maximum.unwrap_or(u64::MAX).min(MAX_OPEN_FILES));
    if limit.current.is_some() && limit.current < wanted {
        // Where the system refuses, the lower limit stays.
        let _ = setrlimit(Resource::Nofile, Rlimit { current: wanted, ..limit });
    }
}
