//! What a command asks of its user: consent, and secrets, which are never arguments.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};

use secrecy::SecretString;
use windlass_core::yaml;

use super::Page;

/// Far above any key or certificate bundle.
const MAX_SECRET_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("there is no terminal to ask on; {0}")]
    NoTerminal(&'static str),
    #[error("nothing was changed")]
    Declined,
    #[error("cannot read from the terminal: {0}")]
    Terminal(#[from] io::Error),
    #[error("cannot read {}: {}", describe(.0), .1)]
    Read(PathBuf, io::Error),
    #[error("{} is larger than {} MiB", describe(.0), .1 >> 20)]
    TooLarge(PathBuf, usize),
    #[error("{}, {}", describe(.0), .1)]
    NotText(PathBuf, yaml::YamlError),
    #[error("{} is empty", describe(.0))]
    Empty(PathBuf),
}

pub fn describe(path: &Path) -> String {
    if is_stdin(path) { "standard input".to_owned() } else { path.display().to_string() }
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn is_interactive() -> bool {
    io::stdin().is_terminal()
}

/// `instead` tells a script what to pass.
pub fn ask(question: &str, instead: &'static str) -> Result<String, InputError> {
    if !is_interactive() {
        return Err(InputError::NoTerminal(instead));
    }
    eprint!("{} ", Page::of(question).render(false).trim_end());
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(answer.trim().to_owned())
}

/// Fails unless `--yes` was given or the user agrees.
pub fn confirm(has_agreed: bool, question: &str) -> Result<(), InputError> {
    if has_agreed {
        return Ok(());
    }
    let answer = ask(&format!("{question} [y/N]"), "pass --yes to go ahead")?;
    if matches!(answer.to_lowercase().as_str(), "y" | "yes") { Ok(()) } else { Err(InputError::Declined) }
}

pub fn ask_password(instead: &'static str) -> Result<SecretString, InputError> {
    if !is_interactive() {
        return Err(InputError::NoTerminal(instead));
    }
    Ok(rpassword::prompt_password("Password: ")?.into())
}

/// A file, or standard input for `-`.
pub fn read(path: &Path, limit: usize) -> Result<Vec<u8>, InputError> {
    let failed = |error| InputError::Read(path.into(), error);
    let input: Box<dyn Read> =
        if is_stdin(path) { Box::new(io::stdin()) } else { Box::new(File::open(path).map_err(failed)?) };
    let mut bytes = Vec::new();
    input.take(limit as u64 + 1).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.len() > limit { Err(InputError::TooLarge(path.into(), limit)) } else { Ok(bytes) }
}

/// A password, token or key, without the line ends that editors and `echo` put after it.
pub fn read_secret(path: &Path) -> Result<SecretString, InputError> {
    let bytes = read(path, MAX_SECRET_BYTES)?;
    let text = yaml::decode(&bytes).map_err(|error| InputError::NotText(path.into(), error))?.replace("\r\n", "\n");
    match text.trim_end_matches('\n') {
        "" => Err(InputError::Empty(path.into())),
        secret => Ok(secret.into()),
    }
}
