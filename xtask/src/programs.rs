//! Installs the programs of `programs.txt` into the user's cache directory.

use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use windlass_testbed::Programs;

use crate::error::{Error, Result};
use crate::progress;

const PINS: &str = include_str!("../programs.txt");
const INSTALLER: &str = include_str!("../install.py");

pub struct Installation {
    pub bin: PathBuf,
}

impl Installation {
    pub fn programs(&self) -> Programs {
        Programs::in_directory(&self.bin)
    }
}

/// For a task that needs nothing else. It installs the programs only where Helm is missing, since not all of them exist
/// for every machine that makes a release.
pub fn with_helm() -> Result<Programs> {
    let has_helm = Command::new("helm").arg("version").output().is_ok_and(|ran| ran.status.success());
    if has_helm { Ok(Programs::on_path()) } else { Ok(install()?.programs()) }
}

/// Does nothing, and needs no network, once these pins have been installed.
pub fn install() -> Result<Installation> {
    let specs = specs(PINS);
    let cache = cache_directory()?;
    // Each set of pins has its own directory, so checkouts that differ do not undo each other's installation.
    let mut hasher = DefaultHasher::new();
    specs.hash(&mut hasher);
    let prefix = cache.join(format!("programs-{:08x}", hasher.finish() >> 32));
    let complete = prefix.join(".complete");

    if !complete.exists() {
        let _lock = lock(&cache)?;
        if !complete.exists() {
            let step = format!("Installing, once, into {}: {}", cache.display(), specs.join(", ").replace("==", ""));
            progress::step(&step, || run_installer(&cache, &prefix, &specs))?;
            fs::write(&complete, PINS)?;
        }
    }
    Ok(Installation { bin: prefix.join("bin") })
}

fn specs(pins: &str) -> Vec<&str> {
    pins.lines().filter_map(|line| line.split('#').next()).map(str::trim).filter(|spec| !spec.is_empty()).collect()
}

fn cache_directory() -> Result<PathBuf> {
    let configured = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let base = configured.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    Ok(base.ok_or(Error::NoCacheDirectory)?.join("windlass-dev"))
}

fn lock(cache: &Path) -> Result<File> {
    let file = fs::create_dir_all(cache)
        .and_then(|()| File::create(cache.join("lock")))
        .map_err(|cause| Error::File { path: cache.to_owned(), cause })?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::WouldBlock) => progress::step("Waiting for another installation to end", || file.lock())?,
        Err(TryLockError::Error(cause)) => return Err(Error::File { path: cache.to_owned(), cause }),
    }
    Ok(file)
}

fn run_installer(cache: &Path, prefix: &Path, specs: &[&str]) -> Result<()> {
    // What an interrupted installation left cannot be trusted. Its downloads are kept elsewhere.
    if prefix.exists() {
        fs::remove_dir_all(prefix)?;
    }
    let status = Command::new("python3")
        .args(["-c", INSTALLER])
        .args([cache, prefix])
        .args(specs)
        .current_dir(cache)
        .status()
        .map_err(|cause| Error::Start { program: "python3".into(), cause })?;
    status.success().then_some(()).ok_or(Error::Install)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_blank_lines_are_no_specs() {
        assert_eq!(specs("# tools\r\n\r\netcd ==3.4.16  # the store\r\n"), ["etcd ==3.4.16"]);
    }

    #[test]
    fn every_program_is_pinned_to_one_version() {
        for spec in specs(PINS) {
            assert!(spec.contains(" ==") && !spec.contains('*'), "write `{spec}` as `NAME ==VERSION`");
        }
    }
}
