//! `windlass migrate`.

mod applications;
mod check;
mod installation;
mod report;
mod sets;
mod text;
mod values;

use clap::Subcommand;

use super::Outcome;

#[derive(Subcommand)]
pub enum MigrateCommand {
    /// List what Windlass lacks, or would decide differently, in an installation of Argo CD; nothing is written
    Check(Box<check::Check>),
    /// Print the values with which Windlass's chart takes the place of an installation of Argo CD; nothing is written
    Values(values::Values),
}

pub async fn run(command: MigrateCommand) -> Outcome {
    match command {
        MigrateCommand::Check(check) => check::run(*check).await,
        MigrateCommand::Values(values) => values::run(values).await,
    }
}
