//! The files that a tool is given. It gets copies in an empty directory: no symlinks, and nothing that is not in the key.

use std::collections::BTreeMap;
use std::path::Path;

use windlass_core::generated;

use super::decrypt::{Content, Plaintext};
use crate::digest::Key;
use crate::error::{Result, SourceError};
use crate::job::Job;
use crate::limits;
use crate::tree::{Entry, File, Tree, archive, path};

/// Where the source's own repository is staged. Messages are shown without it.
pub(super) const SOURCE: &str = "source";

#[derive(Clone, Default)]
pub(super) struct Stage {
    files: BTreeMap<String, File>,
    /// The files that may be encrypted, each with its own name. Only a render that is not cached looks into them.
    decryptable: BTreeMap<String, (String, Content)>,
}

impl Stage {
    /// Never displaces a file, which may be one that was vetted.
    pub fn add(&mut self, path: String, file: File) {
        self.files.entry(path).or_insert(file);
    }

    pub fn replace(&mut self, path: String, file: File) {
        self.files.insert(path, file);
    }

    pub fn may_decrypt(&mut self, path: String, name: &str, content: Content) {
        self.decryptable.insert(path, (name.to_owned(), content));
    }

    pub async fn decrypt(&self, job: &Job) -> Result<Plaintext> {
        let mut plaintext = Plaintext::default();
        for (path, (name, content)) in &self.decryptable {
            if let Some(file) = self.files.get(path) {
                Box::pin(plaintext.add(job, path, name, &file.read().await?, *content)).await?;
            }
        }
        Ok(plaintext)
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.files.retain(|path, _| keep(path));
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &File)> {
        self.files.iter().map(|(path, file)| (path.as_str(), file))
    }

    /// Copies `directory` of `tree` to `target`, following symlinks. `skip` is given each path below the directory, and
    /// whether that is a directory.
    pub async fn add_directory(
        &mut self,
        target: &str,
        tree: &Tree,
        directory: &str,
        skip: impl Fn(&str, bool) -> bool,
    ) -> Result<()> {
        let mut walk = tree.walk(directory).await?;
        while let Some(found) = walk.next() {
            let mut entry = found.entry.clone();
            if matches!(entry, Entry::Link(_)) && !skip(&found.path, false) {
                let link = path::join(&walk.start, &found.path);
                let dangling = || SourceError::file(&link, "it is a symlink to something that does not exist");
                entry = tree.find(&link).await?.ok_or_else(dangling)?.1;
            }
            match entry {
                Entry::Directory(directory) if !skip(&found.path, true) => walk.enter(&found, &directory).await?,
                Entry::File(file) if !skip(&found.path, false) => self.add(path::join(target, &found.path), file),
                _ => {}
            }
        }
        if self.files.len() > limits::ENTRIES {
            return Err(SourceError::too_many("the input of this render", limits::ENTRIES, "files"));
        }
        Ok(())
    }

    /// Whether a template, a value that may be one, or a packaged chart names a function that makes up values.
    pub async fn may_generate(&self) -> Result<bool> {
        let (mut files, mut size, mut is_found) = (Vec::new(), 0, false);
        for (path, file) in self.files().filter(|(path, _)| !is_never_template(path)) {
            let contents = file.read().await?;
            size += contents.len();
            if size > limits::INPUT_BYTES {
                return Ok(true);
            }
            files.push((path.to_owned(), contents));
        }
        let visited = archive::visit_nested(
            files,
            |name| !is_never_template(name),
            |_, contents| {
                is_found = is_found || generated::may_generate(contents);
                Ok(())
            },
        );
        // Helm judges whether an archive is any good. What cannot be looked into may hold anything.
        Ok(is_found || visited.is_err())
    }

    pub async fn identify(&self, key: &mut Key) -> Result<()> {
        for (path, file) in &self.files {
            key.add(path);
            file.identify(key).await?;
        }
        self.decryptable.keys().for_each(|path| key.add(format!("decrypted {path}")));
        Ok(())
    }

    /// Each of the `layers` takes the place of the files before it.
    pub async fn write(&self, root: &Path, layers: &[&BTreeMap<String, File>]) -> Result<()> {
        let mut files: BTreeMap<&String, &File> = self.files.iter().collect();
        layers.iter().for_each(|layer| files.extend(*layer));
        let mut size = 0;
        for (path, file) in files {
            if !path.split('/').all(path::is_plain_name) {
                return Err(SourceError::Outside(path.clone()));
            }
            let contents = file.read().await?;
            size += contents.len();
            if size > limits::INPUT_BYTES {
                return Err(SourceError::too_large("the input of this render", limits::INPUT_BYTES));
            }
            let written = std::fs::create_dir_all(root.join(path::parent(path)))
                .and_then(|()| std::fs::write(root.join(path), contents));
            written.map_err(|error| SourceError::storage(Path::new(path), error))?;
        }
        Ok(())
    }
}

/// Documents and schemas often speak of the functions that their chart could use.
fn is_never_template(path: &str) -> bool {
    path.ends_with(".md") || path.ends_with("values.schema.json")
}
