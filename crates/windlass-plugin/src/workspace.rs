//! The files of one call, in a directory that goes with it.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use tar::EntryType;
use tempfile::TempDir;
use tonic::{Status, Streaming};

use crate::MAX_ARCHIVE_BYTES;
use crate::protocol::{Part, Variable};

pub(crate) struct Workspace {
    _root: TempDir,
    /// The source's directory.
    pub directory: PathBuf,
    pub variables: Vec<Variable>,
    /// Each file, link and directory, by its whole path.
    pub paths: Vec<PathBuf>,
}

impl Workspace {
    pub async fn receive(mut parts: Streaming<Part>, parent: &Path, keeps_modes: bool) -> Result<Self, Status> {
        let header = parts.message().await?.and_then(|part| part.header);
        let header = header.ok_or_else(|| Status::invalid_argument("a call must begin with its metadata"))?;
        let (mut archive, mut size) = (tempfile::tempfile_in(parent)?, 0);
        let mut checksum = ring::digest::Context::new(&ring::digest::SHA256);
        while let Some(part) = parts.message().await? {
            let bytes = part.piece.unwrap_or_default().bytes;
            size += bytes.len();
            if size > MAX_ARCHIVE_BYTES {
                return Err(too_large().into());
            }
            checksum.update(&bytes);
            archive.write_all(&bytes)?;
        }
        if hex::encode(checksum.finish()) != header.checksum {
            return Err(Status::invalid_argument("the repository's archive does not have its checksum"));
        }
        let root = tempfile::tempdir_in(parent)?;
        let unpack = move || {
            let real = root.path().canonicalize()?;
            let paths = unpack(archive, &real, keeps_modes)?;
            let directory = inside(&real, Path::new(&header.directory))?;
            io::Result::Ok(Self { _root: root, directory, variables: header.variables, paths })
        };
        Ok(tokio::task::spawn_blocking(unpack).await.map_err(io::Error::other)??)
    }
}

fn too_large() -> io::Error {
    io::Error::other(format!("the repository passes the limit of {} MiB", MAX_ARCHIVE_BYTES >> 20))
}

/// Where `path` leads from `root`, if that is inside it.
fn inside(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let real = root.join(path).canonicalize();
    match real.map_err(|error| io::Error::new(error.kind(), format!("'{}': {error}", path.display())))? {
        real if real.starts_with(root) => Ok(real),
        _ => Err(io::Error::other(format!("'{}' leads outside the repository", path.display()))),
    }
}

fn unpack(mut archive: File, root: &Path, keeps_modes: bool) -> io::Result<Vec<PathBuf>> {
    archive.rewind()?;
    let mut archive = tar::Archive::new(MultiGzDecoder::new(archive).take(MAX_ARCHIVE_BYTES as u64 + 1));
    archive.set_preserve_mtime(false);
    let (mut paths, mut links) = (Vec::new(), Vec::new());
    for member in archive.entries()? {
        let mut member = member?;
        let (kind, name) = (member.header().entry_type(), member.path()?.into_owned());
        let is_wanted = matches!(kind, EntryType::Regular | EntryType::Directory | EntryType::Symlink);
        if !is_wanted || !member.unpack_in(root)? {
            continue;
        }
        let path = root.join(name.strip_prefix("/").unwrap_or(&name));
        match kind {
            EntryType::Symlink => links.push(name),
            EntryType::Regular if !keeps_modes => fs::set_permissions(&path, Permissions::from_mode(0o644))?,
            _ => {}
        }
        paths.push(path);
    }
    if archive.into_inner().limit() == 0 {
        return Err(too_large());
    }
    for link in links {
        match inside(root, &link) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(paths)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_that_leaves_the_repository_is_refused_however_it_gets_there() {
        for (links, is_allowed) in [
            (&[("a", "missing")][..], true),
            (&[("a", "/")], false),
            (&[("a", "..")], false),
            (&[("a", "."), ("a/b", "..")], false),
        ] {
            let packed = flate2::write::GzEncoder::new(tempfile::tempfile().unwrap(), flate2::Compression::fast());
            let mut builder = tar::Builder::new(packed);
            for (name, target) in links {
                let mut header = tar::Header::new_gnu();
                header.set_entry_type(EntryType::Symlink);
                header.set_size(0);
                builder.append_link(&mut header, name, target).unwrap();
            }
            let root = tempfile::tempdir().unwrap();
            let archive = builder.into_inner().unwrap().finish().unwrap();
            assert_eq!(unpack(archive, &root.path().canonicalize().unwrap(), false).is_ok(), is_allowed, "{links:?}");
        }
    }
}
