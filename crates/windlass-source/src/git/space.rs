//! Keeps all mirrors together within a size, by removing those that have gone unused for longest.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::mirror::{Mirror, STATE_FILE};
use crate::digest::Digest;
use crate::job::Shared;

/// Removing a mirror that was used this recently suggests that it will be fetched whole again and again.
const RECENTLY: Duration = Duration::from_secs(3600);

pub(super) struct Space {
    /// 0 means none.
    limit_bytes: u64,
    /// Each mirror's size and last fetch. `None` until the first fetch has had the directory read.
    mirrors: Mutex<Option<HashMap<Digest, (u64, SystemTime)>>>,
}

impl Space {
    pub fn new(limit_bytes: u64) -> Self {
        Self { limit_bytes, mirrors: Mutex::default() }
    }
}

/// Blocks on the file system. A mirror that a request holds is never removed, so `fetched` stays.
pub(super) fn after_fetch(shared: &Shared, fetched: &Mirror) {
    let (space, parent) = (&shared.git.space, shared.data_dir.join("git"));
    if space.limit_bytes == 0 {
        return;
    }
    let measured = (size(&fetched.directory), SystemTime::now());
    let mut mirrors = space.mirrors.lock();
    let mirrors = mirrors.get_or_insert_with(|| survey(&parent));
    mirrors.insert(fetched.identity, measured);
    let mut total: u64 = mirrors.values().map(|(size, _)| size).sum();
    if total <= space.limit_bytes {
        return;
    }
    let mut by_age: Vec<_> = mirrors.iter().map(|(identity, (size, used))| (*used, *size, *identity)).collect();
    by_age.sort_unstable();
    for (used, size, identity) in by_age {
        let Some(bin) = shared.scratch().ok().filter(|_| total > space.limit_bytes) else { return };
        // Only the renaming keeps requests waiting. The files go when `bin` does.
        let is_removed = shared.git.mirrors.unless_held(identity, |mirror| {
            let _ = fs::rename(parent.join(hex::encode(identity)), bin.path().join("mirror"));
            mirror.into_iter().for_each(Mirror::forget);
        });
        if is_removed {
            mirrors.remove(&identity);
            total -= size;
            if used.elapsed().is_ok_and(|age| age < RECENTLY) {
                tracing::warn!(
                    bytes = size,
                    "removed the copy of a repository in use; raise WINDLASS_REPOSITORIES_LIMIT_MIB"
                );
            }
        }
    }
}

fn survey(parent: &Path) -> HashMap<Digest, (u64, SystemTime)> {
    let describe = |entry: fs::DirEntry| {
        let identity = hex::decode(entry.file_name().to_str()?).ok()?.try_into().ok()?;
        let used = entry.path().join(STATE_FILE).metadata().and_then(|metadata| metadata.modified());
        Some((identity, (size(&entry.path()), used.unwrap_or(SystemTime::UNIX_EPOCH))))
    };
    fs::read_dir(parent).into_iter().flatten().flatten().filter_map(describe).collect()
}

fn size(directory: &Path) -> u64 {
    let of = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => size(&entry.path()),
        metadata => metadata.map_or(0, |metadata| metadata.len()),
    };
    fs::read_dir(directory).into_iter().flatten().flatten().map(of).sum()
}
