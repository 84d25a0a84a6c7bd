//! `windlass completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Cli, Outcome, print};

pub fn run(shell: Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "windlass", &mut script);
    print(&String::from_utf8(script)?)
}
