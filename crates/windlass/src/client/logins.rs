//! The logins that `windlass login` keeps, in a file that only its owner can read.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize, Serializer};

use super::ClientError;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Logins {
    /// The address of the server that commands go to.
    pub current: Option<String>,
    pub servers: BTreeMap<String, Login>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Login {
    #[serde(serialize_with = "reveal")]
    pub token: SecretString,
    /// Whether logging in made the token. One that the user brought may be in use elsewhere, and is never revoked.
    pub is_session: bool,
    pub insecure: bool,
    /// The certificates to trust, in PEM form.
    pub authorities: String,
    pub renewal: Option<Renewal>,
}

/// How to get a new token from the identity provider.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Renewal {
    pub token_endpoint: String,
    pub client_id: String,
    #[serde(serialize_with = "reveal")]
    pub refresh_token: SecretString,
}

fn reveal<S: Serializer>(secret: &SecretString, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.expose_secret())
}

impl Logins {
    pub fn load() -> Result<Self, ClientError> {
        let Some(path) = path() else { return Ok(Self::default()) };
        let damaged = |error: serde_json::Error| {
            io::Error::other(format!("line {} is damaged; delete the file and log in again", error.line()))
        };
        match std::fs::read(&path).and_then(|bytes| serde_json::from_slice(&bytes).map_err(damaged)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            read => read.map_err(|error| ClientError::Logins(path, error)),
        }
    }

    pub fn change(change: impl FnOnce(&mut Self)) -> Result<(), ClientError> {
        let (mut logins, path) = (Self::load()?, path().ok_or(ClientError::NoHome)?);
        change(&mut logins);
        let save = || {
            std::fs::DirBuilder::new().recursive(true).mode(0o700).create(directory_of(&path))?;
            write_private(&path, &serde_json::to_vec_pretty(&logins)?)
        };
        save().map_err(|error| ClientError::Logins(path.clone(), error))
    }
}

fn path() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let directory = || variable("XDG_CONFIG_HOME").or_else(|| Some(std::env::home_dir()?.join(".config")));
    variable("WINDLASS_CONFIG").or_else(|| Some(directory()?.join("windlass/logins.json")))
}

fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|directory| !directory.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Replaces a file at once with one of mode 0600, so that it is never seen half written, or by others.
pub fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    if path.metadata().is_ok_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut file = tempfile::NamedTempFile::new_in(directory_of(path))?;
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
