//! `windlass dex`: the configuration of the real Dex, and the process that keeps Dex running with it.

mod runner;
mod settings;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use secrecy::ExposeSecret;

use self::settings::Source;
use super::{Outcome, plugin_server, print};
use crate::terminal::{Line, NOTE, PLAIN, Page};

#[derive(Subcommand)]
pub enum DexCommand {
    /// Print the configuration that Dex gets from dex.config in argocd-cm
    Config(Config),
    /// Run `dex serve` with that configuration, and start it anew when the configuration changes
    Run(runner::Run),
    /// Copy this program and its libraries into a directory, for the container of Dex's image
    Install { directory: PathBuf },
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
        DexCommand::Install { directory } => install(&directory).await,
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

/// Dex's images have musl or no C library at all, and one of them has no shell. So the program is copied as it is for a
/// plugin, and is started through its loader, which gets a name that is the same on every architecture.
async fn install(directory: &Path) -> Outcome {
    let arguments = [plugin_server::ARGO_NAME.as_ref(), "--install".as_ref(), directory.as_os_str()];
    plugin_server::run(Parser::try_parse_from(arguments)?).await?;
    fs::remove_file(directory.join(plugin_server::ARGO_NAME))?;
    let own = directory.join("windlass");
    let loader = fs::read_dir(&own)?.flatten().find(|file| file.file_name().as_encoded_bytes().starts_with(b"ld-"));
    let loader = loader.ok_or("this program has no loader, so it needs no installing; copy its file as it is")?;
    fs::copy(loader.path(), own.join("loader"))?;
    Ok(ExitCode::SUCCESS)
}
