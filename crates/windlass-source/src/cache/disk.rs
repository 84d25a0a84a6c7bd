//! Sealed entries in a directory, bounded in size.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

/// A hit records its time only this often, so that steady polling writes nothing.
const USE_PRECISION: Duration = Duration::from_secs(600);

pub(crate) struct Disk {
    directory: PathBuf,
    limit_bytes: u64,
    /// At least the size of all entries. Made exact by each eviction.
    used_bytes: Mutex<u64>,
}

impl Disk {
    pub fn open(directory: PathBuf, limit_bytes: u64) -> io::Result<Self> {
        fs::create_dir_all(&directory)?;
        let disk = Self { directory, limit_bytes, used_bytes: Mutex::new(0) };
        *disk.used_bytes.lock() = disk.evict_down_to(limit_bytes);
        Ok(disk)
    }

    pub fn get(&self, name: &str) -> Option<Vec<u8>> {
        let mut file = File::open(self.directory.join(name)).ok()?;
        let metadata = file.metadata().ok().filter(|metadata| metadata.len() <= self.limit_bytes)?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        if metadata.modified().is_ok_and(|used| used.elapsed().is_ok_and(|age| age > USE_PRECISION)) {
            let _ = file.set_modified(SystemTime::now());
        }
        Some(entry)
    }

    pub fn put(&self, name: &str, entry: &[u8]) {
        if let Err(error) = self.write(name, entry) {
            return tracing::warn!(directory = %self.directory.display(), %error, "could not write to the render cache");
        }
        let mut used = self.used_bytes.lock();
        *used = used.saturating_add(entry.len() as u64);
        if *used > self.limit_bytes {
            // Making room for more than one entry spreads the cost of listing the directory.
            *used = self.evict_down_to(self.limit_bytes / 5 * 4);
        }
    }

    fn write(&self, name: &str, entry: &[u8]) -> io::Result<()> {
        if entry.len() as u64 > self.limit_bytes {
            return Err(io::Error::other("the entry is larger than the whole cache may be"));
        }
        fs::create_dir_all(&self.directory)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(entry)?;
        file.persist(self.directory.join(name))?;
        Ok(())
    }

    /// Removes the entries that have gone unused for longest, and returns the size of the rest.
    fn evict_down_to(&self, target_bytes: u64) -> u64 {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok()?;
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.file_name()))
        };
        let mut entries: Vec<_> = fs::read_dir(&self.directory).into_iter().flatten().filter_map(describe).collect();
        entries.sort_unstable();
        let mut total: u64 = entries.iter().map(|(_, size, _)| size).sum();
        for (_, size, name) in entries {
            if total > target_bytes && fs::remove_file(self.directory.join(name)).is_ok() {
                total -= size;
            }
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entries_unused_for_longest_make_room() {
        let directory = tempfile::tempdir().unwrap();
        let disk = Disk::open(directory.path().into(), 3500).unwrap();
        for (age, name) in (1..).zip(["a", "b", "c"]) {
            disk.put(name, &[0; 1000]);
            let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(age);
            File::open(directory.path().join(name)).unwrap().set_modified(long_ago).unwrap();
        }
        disk.get("a").unwrap();
        disk.put("d", &[0; 1000]);
        assert_eq!(["a", "b", "c", "d"].map(|name| disk.get(name).is_some()), [true, false, false, true]);
    }
}
