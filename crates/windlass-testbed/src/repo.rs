//! A Git repository with a work tree.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::error::must;
use crate::process::run;
use crate::{Result, Scratch};

/// A repository on the branch `main`. A commit is visible to whoever fetches from it at once, with no push.
pub struct Repo {
    path: PathBuf,
    url: String,
    _directory: Scratch,
}

impl Repo {
    /// Makes the repository `name` in `directory`, to be fetched by its path.
    pub fn init(directory: &Scratch, name: &str) -> Result<Self> {
        Self::served_at(directory, name, directory.join(name).to_string_lossy().into_owned())
    }

    pub(crate) fn served_at(directory: &Scratch, name: &str, url: String) -> Result<Self> {
        let repo = Self { path: directory.join(name), url, _directory: directory.clone() };
        fs::create_dir_all(&repo.path)?;
        repo.git(&["init", "--quiet", "--initial-branch=main"])?;
        // In the repository's own settings, so that a commit by hand works too, whatever the user's settings are.
        let settings = fs::read_to_string(repo.path.join(".git/config"))?
            + "[user]\nname = Windlass test bed\nemail = testbed@windlass.example\n\
               [commit]\ngpgSign = false\n\
               [uploadpack]\nallowAnySHA1InWant = true\n";
        fs::write(repo.path.join(".git/config"), settings)?;
        Ok(repo)
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Runs git in the repository, and returns its trimmed output.
    pub fn git(&self, arguments: &[&str]) -> Result<String> {
        Ok(run(git_command().current_dir(&self.path).args(arguments), "")?.trim().to_owned())
    }

    #[track_caller]
    pub fn write(&self, file: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.path.join(file);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, content));
        must(written.map_err(Into::into));
        self
    }

    /// Writes objects as the documents of one YAML file.
    #[track_caller]
    pub fn write_objects(&self, file: &str, objects: &[Value]) -> &Self {
        self.write(file, objects.iter().map(|object| format!("---\n{object:#}\n")).collect::<String>())
    }

    #[track_caller]
    pub fn remove(&self, file: &str) -> &Self {
        must(fs::remove_file(self.path.join(file)).map_err(Into::into));
        self
    }

    /// Commits the work tree, changed or not, and returns the commit's id.
    #[track_caller]
    pub fn commit(&self) -> String {
        must(self.git(&["add", "--all"]));
        must(self.git(&["commit", "--quiet", "--allow-empty", "--message=Change the manifests"]));
        must(self.git(&["rev-parse", "HEAD"]))
    }
}

/// git, without the user's settings, and without the variables that would point it at another repository.
pub(crate) fn git_command() -> Command {
    let mut command = Command::new("git");
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"GIT_")) {
        command.env_remove(name);
    }
    command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    command
}
