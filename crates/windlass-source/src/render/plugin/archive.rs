//! The files that a plugin is sent.

use std::io::Write;

use bytes::Bytes;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use tar::EntryType;
use windlass_core::glob;

use crate::digest::Key;
use crate::error::{Result, SourceError};
use crate::render::Subject;
use crate::tree::{Directory, Entry, path};
use crate::{cache, git, limits};

/// A directory of the source's tree, which holds the source's own.
pub(super) struct Archive {
    root: String,
    pub key: Key,
}

impl Archive {
    pub async fn new(subject: &Subject<'_>, root: String) -> Result<Self> {
        let (job, tree) = (subject.job, subject.tree);
        let mut key = Key::new("archive").with(&root).with(job.parameters.plugin_exclusions.join(";"));
        if let (Directory::Git(_), Some(remote)) = (&tree.root, &tree.remote) {
            // The project decides which submodules can be read.
            key = key.with(remote.identity()).with(&tree.revision).with(&job.project_name);
            key.add([u8::from(job.parameters.skips_submodules)]);
        } else {
            for (path, entry) in members(subject, &root).await? {
                key.add(path);
                if let Entry::File(file) | Entry::Link(file) = entry {
                    key.add([u8::from(file.is_executable())]);
                    file.identify(&mut key).await?;
                }
            }
        }
        Ok(Self { root, key })
    }

    /// The source's directory in it.
    pub fn directory(&self, subject: &Subject<'_>) -> String {
        subject.directory.strip_prefix(&self.root).unwrap_or_default().trim_start_matches('/').to_owned()
    }

    /// Every Application of a repository sends the same, so it is packed once.
    pub async fn bytes(&self, subject: &Subject<'_>) -> Result<Bytes> {
        let key = self.key.clone().finish();
        if let Some(packed) = cache::get(subject.job, &key) {
            return Ok(packed.into());
        }
        let packed = self.pack(subject).await?;
        cache::put(subject.job, &key, packed.clone());
        Ok(packed.into())
    }

    async fn pack(&self, subject: &Subject<'_>) -> Result<Vec<u8>> {
        let mut packer = Packer(tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast())));
        let mut size = 0;
        for (name, entry) in members(subject, &self.root).await? {
            match entry {
                Entry::Directory(_) => packer.add(&name, EntryType::Directory, 0o755, &[])?,
                Entry::Link(link) => {
                    // This fails for a link that leaves the repository.
                    subject.tree.find(&path::join(&self.root, &name)).await?;
                    packer.add(&name, EntryType::Symlink, 0o777, &link.read().await?)?;
                }
                Entry::File(file) => {
                    let contents = file.read().await?;
                    size += contents.len();
                    if size > limits::INPUT_BYTES {
                        let what = "what a plugin would be sent, without the reposerver.plugin.tar.exclusions,";
                        return Err(SourceError::too_large(what, limits::INPUT_BYTES));
                    }
                    packer.add(
                        &name,
                        EntryType::Regular,
                        if file.is_executable() { 0o755 } else { 0o644 },
                        &contents,
                    )?;
                }
            }
            tokio::task::coop::consume_budget().await;
        }
        let is_excluded = exclusions(subject);
        if self.root.is_empty() && !is_excluded(".git") && !is_excluded(".git/HEAD") {
            packer.add_git_directory(subject)?;
        }
        packer.0.into_inner().and_then(GzEncoder::finish).map_err(unpackable)
    }
}

/// The deepest directory that holds the source's own and all of the Application's `manifest-generate-paths`.
pub(super) fn root(subject: &Subject<'_>) -> String {
    let written = subject.request.generate_paths.split(';').map(str::trim).filter(|written| !written.is_empty());
    let written: Vec<&str> = written.filter(|_| subject.job.parameters.plugins_use_generate_paths).collect();
    let mut shared: Vec<&str> = subject.directory.split('/').filter(|_| !written.is_empty()).collect();
    for written in written {
        let start = if written.starts_with('/') { "" } else { &subject.directory };
        let path = path::resolve(start, written.trim_start_matches('/')).unwrap_or_default();
        shared.truncate(shared.iter().zip(path.split('/')).take_while(|(own, other)| *own == other).count());
    }
    shared.join("/")
}

fn exclusions(subject: &Subject<'_>) -> impl Fn(&str) -> bool + use<> {
    // Here `**` is no more than `*`.
    let patterns = subject.job.parameters.plugin_exclusions.iter().map(|text| text.replace("**", "*"));
    let patterns: Vec<_> = patterns.map(|text| glob::Pattern::for_paths(&text)).collect();
    move |path| patterns.iter().any(|pattern| pattern.matches(path))
}

async fn members(subject: &Subject<'_>, root: &str) -> Result<Vec<(String, Entry)>> {
    let (is_excluded, mut members, mut walk) = (exclusions(subject), Vec::new(), subject.tree.walk(root).await?);
    while let Some(found) = walk.next() {
        if is_excluded(&found.path) {
            continue;
        }
        if let Entry::Directory(directory) = &found.entry {
            walk.enter(&found, directory).await?;
        }
        members.push((found.path, found.entry));
    }
    Ok(members)
}

fn unpackable(error: std::io::Error) -> SourceError {
    SourceError::file("the archive for the plugin", error)
}

struct Packer(tar::Builder<GzEncoder<Vec<u8>>>);

impl Packer {
    fn add(&mut self, name: &str, kind: EntryType, mode: u32, contents: &[u8]) -> Result<()> {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        let added = if kind == EntryType::Symlink {
            header.set_size(0);
            self.0.append_link(&mut header, name, &*String::from_utf8_lossy(contents))
        } else {
            header.set_size(contents.len() as u64);
            self.0.append_data(&mut header, name, contents)
        };
        added.map_err(unpackable)
    }

    /// Argo CD sends a whole clone. This much of one lets a script ask `git` for the root, the commit and the remote.
    fn add_git_directory(&mut self, subject: &Subject<'_>) -> Result<()> {
        let (Directory::Git(_), Some(remote)) = (&subject.tree.root, &subject.tree.remote) else { return Ok(()) };
        let Some(commit) = git::commit_object(subject.job, subject.tree)? else { return Ok(()) };
        let id = &subject.tree.revision;
        let mut object = ZlibEncoder::new(Vec::new(), Compression::fast());
        let written = write!(object, "commit {}\0", commit.len()).and_then(|()| object.write_all(&commit));
        let object = written.and_then(|()| object.finish()).map_err(unpackable)?;
        let url = serde_json::Value::from(remote.address.shown());
        let config = format!("[core]\n\trepositoryformatversion = 0\n[remote \"origin\"]\n\turl = {url}\n");
        let (line, (fan, rest)) = (format!("{id}\n"), id.split_at(2));
        for directory in [".git", ".git/refs", ".git/objects", &format!(".git/objects/{fan}")] {
            self.add(directory, EntryType::Directory, 0o755, &[])?;
        }
        let loose = format!("objects/{fan}/{rest}");
        for (name, contents) in
            [("HEAD", line.as_bytes()), ("shallow", line.as_bytes()), ("config", config.as_bytes()), (&loose, &object)]
        {
            self.add(&format!(".git/{name}"), EntryType::Regular, 0o644, contents)?;
        }
        Ok(())
    }
}
