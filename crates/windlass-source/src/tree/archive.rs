//! Unpacks a tar archive into memory. Nothing in it ever names a place on disk.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;

use bytes::Bytes;
use flate2::read::MultiGzDecoder;
use tar::EntryType;

use super::{Directory, Entry, File, path};
use crate::error::{Result, SourceError};
use crate::limits;

/// The files, directories and links of an archive, in its order and under the paths that it gives them.
/// `name` is what messages call the archive.
pub fn members(name: &str, archive: &[u8], gzipped: bool, max_bytes: usize) -> Result<Vec<(String, Entry)>> {
    let stream: Box<dyn Read> = if gzipped { Box::new(MultiGzDecoder::new(archive)) } else { Box::new(archive) };
    let mut archive = tar::Archive::new(stream.take(max_bytes as u64 + 1));
    let members = read_members(name, &mut archive);
    if archive.into_inner().limit() == 0 {
        return Err(SourceError::too_large(format!("{name}, once unpacked,"), max_bytes));
    }
    members
}

/// Calls `visit` with each of `files` that is no gzipped archive, and with the members of the others whose names `matter`,
/// to any depth. A member is called `ARCHIVE: NAME`.
pub fn visit_nested(
    files: Vec<(String, Bytes)>,
    matters: impl Fn(&str) -> bool,
    mut visit: impl FnMut(&str, &[u8]) -> Result<()>,
) -> Result<()> {
    let (mut pending, mut unpacked) = (Vec::from_iter(files.into_iter().map(|file| (file, 0))), 0);
    while let Some(((path, contents), depth)) = pending.pop() {
        if !contents.starts_with(&[0x1f, 0x8b]) {
            visit(&path, &contents)?;
            continue;
        }
        if depth >= limits::NESTING {
            return Err(SourceError::too_many(path, limits::NESTING, "archives in archives"));
        }
        for (name, entry) in members(&path, &contents, true, limits::INPUT_BYTES)? {
            let Entry::File(File::Memory(contents)) = entry else { continue };
            unpacked += contents.len();
            pending.extend(matters(&name).then(|| ((format!("{path}: {name}"), contents), depth + 1)));
        }
        if unpacked > limits::INPUT_BYTES {
            return Err(SourceError::too_large("the subcharts, once unpacked,", limits::INPUT_BYTES));
        }
    }
    Ok(())
}

fn read_members(name: &str, archive: &mut tar::Archive<impl Read>) -> Result<Vec<(String, Entry)>> {
    let unreadable = |error| SourceError::file(name, format!("the archive can't be read: {error}"));
    let mut members = Vec::new();
    for member in archive.entries().map_err(unreadable)? {
        let mut member = member.map_err(unreadable)?;
        let written = String::from_utf8_lossy(&member.path_bytes()).into_owned();
        let refuse = |reason: &str| SourceError::file(name, format!("'{written}' {reason}"));
        let path = path::resolve("", &written).map_err(|_| refuse("lies outside the archive"))?;
        if members.len() >= limits::ENTRIES {
            return Err(SourceError::too_many(name, limits::ENTRIES, "files and directories"));
        }
        if path.split('/').count() > limits::DIRECTORY_DEPTH {
            return Err(SourceError::too_many(name, limits::DIRECTORY_DEPTH, "levels"));
        }
        let target = String::from_utf8_lossy(&member.link_name_bytes().unwrap_or_default()).into_owned();
        let entry = match member.header().entry_type() {
            EntryType::Directory => Entry::Directory(Directory::Memory(Arc::default())),
            EntryType::Symlink => Entry::Link(File::from_text(target)),
            EntryType::Link => {
                let target = path::resolve("", &target).map_err(|_| refuse("links outside the archive"))?;
                Entry::Link(File::from_text(path::relative(path::parent(&path), &target)))
            }
            EntryType::Regular | EntryType::Continuous => {
                let mut contents = Vec::new();
                member.read_to_end(&mut contents).map_err(unreadable)?;
                let is_executable = member.header().mode().is_ok_and(|mode| mode & 0o100 != 0);
                Entry::File(if is_executable {
                    File::Executable(contents.into())
                } else {
                    File::Memory(contents.into())
                })
            }
            EntryType::XGlobalHeader => continue,
            _ => return Err(refuse("is neither a file, a directory nor a link")),
        };
        members.push((path, entry));
    }
    Ok(members)
}

pub fn unpack(name: &str, archive: &[u8], gzipped: bool, max_bytes: usize) -> Result<Directory> {
    let mut root = BTreeMap::new();
    for (path, entry) in members(name, archive, gzipped, max_bytes)? {
        if path.split('/').all(path::is_plain_name) && insert(&mut root, &path, entry).is_none() {
            return Err(SourceError::file(name, format!("'{path}' lies under something that is no directory")));
        }
    }
    Ok(Directory::Memory(Arc::new(root)))
}

fn insert(directory: &mut BTreeMap<String, Entry>, path: &str, entry: Entry) -> Option<()> {
    let Some((name, rest)) = path.split_once('/') else {
        if !matches!((&entry, directory.get(path)), (Entry::Directory(_), Some(Entry::Directory(_)))) {
            directory.insert(path.to_owned(), entry);
        }
        return Some(());
    };
    match directory.entry(name.to_owned()).or_insert_with(|| Entry::Directory(Directory::Memory(Arc::default()))) {
        Entry::Directory(Directory::Memory(entries)) => insert(Arc::make_mut(entries), rest, entry),
        _ => None,
    }
}

/// Unpacks a packaged chart, and returns the one directory that it holds.
pub fn unpack_chart(name: &str, archive: &[u8], max_bytes: usize) -> Result<Directory> {
    if let Directory::Memory(root) = unpack(name, archive, true, max_bytes)? {
        let mut directories = root.values().filter_map(|entry| match entry {
            Entry::Directory(directory) => Some(directory.clone()),
            _ => None,
        });
        if let (Some(chart), None) = (directories.next(), directories.next()) {
            return Ok(chart);
        }
    }
    Err(SourceError::file(name, "a packaged chart holds exactly one directory"))
}
