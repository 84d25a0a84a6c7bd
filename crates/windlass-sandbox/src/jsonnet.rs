//! What a Jsonnet evaluation is given.

use serde::{Deserialize, Serialize};

/// All paths are from the repository's root.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JsonnetProgram {
    pub file: String,
    pub ext_vars: Vec<JsonnetVariable>,
    /// Used only if the program is a function.
    pub tlas: Vec<JsonnetVariable>,
    /// An import is looked for beside the importing file, then in these, the last first.
    /// For Argo CD's order, give the Application's directory and then its `libs`.
    pub library_paths: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JsonnetVariable {
    pub name: String,
    pub value: String,
    /// Whether the value is Jsonnet, and not a string.
    pub code: bool,
}

/// `path` as seen from `directory`, with no `.` or `..` left; none if it is absolute or leaves the repository.
pub(crate) fn path_inside(directory: &str, path: &str) -> Option<String> {
    if path.starts_with('/') {
        return None;
    }
    let mut parts = Vec::new();
    for part in directory.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => parts.truncate(parts.len().checked_sub(1)?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
