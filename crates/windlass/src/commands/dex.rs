//! `windlass dex`: the configuration of the real Dex, and the process that keeps Dex running with it.

mod runner;
mod settings;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Subcommand};
use secrecy::ExposeSecret;

use self::settings::Source;
use super::install::{copy_program, unwritable};
use super::{Outcome, print};
use crate::terminal::{Line, NOTE, PLAIN, Page};

#[derive(Subcommand)]
pub enum DexCommand {
    /// Print the configuration that Dex gets from dex.config in argocd-cm
    Config(Config),
    /// Run `dex serve` with that configuration, and start it anew when the configuration changes
    Run(runner::Run),
    /// Copy this program and its libraries into a directory, for the container of Dex's image
    Install {
        /// A volume that the two containers share
        directory: PathBuf,
    },
}

#[derive(Args)]
pub struct Config {
    /// Print the values of Secrets, and not the references to them
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    source: Source,
}

pub async fn run(command: DexCommand) -> Outcome {
    match command {
        DexCommand::Config(options) => config(options).await,
        DexCommand::Run(options) => runner::run(options).await,
        DexCommand::Install { directory } => install(&directory),
    }
}

async fn config(Config { show_secrets, source }: Config) -> Outcome {
    let found = source.read(&source.kube.api().await?, &source.tls_dir).await?;
    let configuration = found.ok_or(settings::NOT_CONFIGURED)?;
    let mut page = Page::default();
    for field in &configuration.unresolved {
        page.paragraph(Line::styled(NOTE, "Note: "), PLAIN, &settings::unresolved(field));
    }
    page.tell();
    print(if show_secrets { configuration.text.expose_secret() } else { &configuration.masked_text })
}

/// One of Dex's images has no shell. So the program is started through its loader, which gets a name that is the same on
/// every architecture.
fn install(directory: &Path) -> Outcome {
    let loader = copy_program(directory).map_err(unwritable(directory))?;
    let loader = loader.ok_or("this program has no loader, so it needs no installing; copy its file as it is")?;
    let own = directory.join("windlass");
    fs::copy(own.join(loader), own.join("loader"))?;
    Ok(ExitCode::SUCCESS)
}
