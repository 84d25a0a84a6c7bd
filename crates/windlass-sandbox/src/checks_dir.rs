//! Reads a directory of health checks and actions laid out like Argo CD's `resource_customizations`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use windlass_core::health::ChecksDirectory;
use windlass_core::yaml;

const SCRIPT_NAMES: [&str; 3] = ["health.lua", "discovery.lua", "action.lua"];
/// `GROUP/KIND/actions/NAME`. Going no deeper also ends a loop of symbolic links.
const MAX_DIRECTORY_DEPTH: usize = 4;
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ChecksDirError {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("{}, {cause}", path.display())]
    NotText { path: PathBuf, cause: yaml::YamlError },
    #[error("{} is larger than the limit of {} MiB", .0.display(), MAX_SCRIPT_BYTES >> 20)]
    TooLarge(PathBuf),
}

pub fn load_checks_dir(directory: &Path) -> Result<ChecksDirectory, ChecksDirError> {
    let mut files = Vec::new();
    collect(directory, "", &mut files)?;
    Ok(ChecksDirectory::new(files))
}

fn collect(directory: &Path, prefix: &str, files: &mut Vec<(String, String)>) -> Result<(), ChecksDirError> {
    let unreadable = |path: &Path, cause| ChecksDirError::Read { path: path.to_owned(), cause };
    for entry in fs::read_dir(directory).map_err(|cause| unreadable(directory, cause))? {
        let entry = entry.map_err(|cause| unreadable(directory, cause))?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if SCRIPT_NAMES.contains(&name.as_str()) {
            if fs::metadata(&path).map_err(|cause| unreadable(&path, cause))?.len() > MAX_SCRIPT_BYTES {
                return Err(ChecksDirError::TooLarge(path));
            }
            let bytes = fs::read(&path).map_err(|cause| unreadable(&path, cause))?;
            let text = yaml::decode(&bytes).map_err(|cause| ChecksDirError::NotText { path, cause })?;
            files.push((format!("{prefix}{name}"), text.into_owned()));
        } else if !name.starts_with('.') && prefix.matches('/').count() < MAX_DIRECTORY_DEPTH && path.is_dir() {
            collect(&path, &format!("{prefix}{name}/"), files)?;
        }
    }
    Ok(())
}
