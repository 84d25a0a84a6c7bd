//! Reads a folder of health checks and actions laid out like Argo CD's `resource_customizations`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use windlass_core::health::ChecksFolder;
use windlass_core::yaml;

const SCRIPT_NAMES: [&str; 3] = ["health.lua", "discovery.lua", "action.lua"];
/// `GROUP/KIND/actions/NAME`. Going no deeper also ends a loop of symbolic links.
const MAX_FOLDER_DEPTH: usize = 4;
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

pub fn load_checks_dir(folder: &Path) -> Result<ChecksFolder, ChecksDirError> {
    let mut files = Vec::new();
    collect(folder, "", &mut files)?;
    Ok(ChecksFolder::new(files))
}

fn collect(folder: &Path, prefix: &str, files: &mut Vec<(String, String)>) -> Result<(), ChecksDirError> {
    let unreadable = |path: &Path, cause| ChecksDirError::Read { path: path.to_owned(), cause };
    for entry in fs::read_dir(folder).map_err(|cause| unreadable(folder, cause))? {
        let entry = entry.map_err(|cause| unreadable(folder, cause))?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        if SCRIPT_NAMES.contains(&name.as_str()) {
            if fs::metadata(&path).map_err(|cause| unreadable(&path, cause))?.len() > MAX_SCRIPT_BYTES {
                return Err(ChecksDirError::TooLarge(path));
            }
            let bytes = fs::read(&path).map_err(|cause| unreadable(&path, cause))?;
            let text = yaml::decode(&bytes).map_err(|cause| ChecksDirError::NotText { path, cause })?;
            files.push((format!("{prefix}{name}"), text.into_owned()));
        } else if !name.starts_with('.') && prefix.matches('/').count() < MAX_FOLDER_DEPTH && path.is_dir() {
            collect(&path, &format!("{prefix}{name}/"), files)?;
        }
    }
    Ok(())
}
