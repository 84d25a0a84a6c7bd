//! Renders and downloads on disk: encrypted, authenticated, and bounded in size.
//!
//! An entry that is missing, cut short, altered or written under another key is a miss. A cache that can't be written
//! costs time and nothing else.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::rand::{SecureRandom, SystemRandom};
use ring::{hkdf, hmac};
use secrecy::{ExposeSecret, SecretString};

use crate::digest::Digest;

/// A hit records its time only this often, so that steady polling writes nothing.
const USE_PRECISION: Duration = Duration::from_secs(600);

pub(crate) struct Cache {
    folder: PathBuf,
    limit_bytes: u64,
    /// At least the size of all entries. Made exact by each eviction.
    used_bytes: Mutex<u64>,
    cipher: LessSafeKey,
    /// Names are keyed, so that nobody can confirm a guess at a render's inputs from a file's name.
    namer: hmac::Key,
}

impl Cache {
    pub fn open(folder: PathBuf, limit_bytes: u64, secret: &SecretString) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        let master = hkdf::Salt::new(hkdf::HKDF_SHA256, b"windlass cache").extract(secret.expose_secret().as_bytes());
        let underivable = |_| io::Error::other("the cache's keys could not be derived");
        let cipher = UnboundKey::from(master.expand(&[b"contents"], &CHACHA20_POLY1305).map_err(underivable)?);
        let namer = master.expand(&[b"names"], hmac::HMAC_SHA256).map_err(underivable)?.into();
        let cache = Self { folder, limit_bytes, used_bytes: Mutex::new(0), cipher: LessSafeKey::new(cipher), namer };
        *cache.used_bytes.lock() = cache.evict_down_to(limit_bytes);
        Ok(cache)
    }

    pub fn get(&self, key: &Digest) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(key)).ok()?;
        let metadata = file.metadata().ok().filter(|metadata| metadata.len() <= self.limit_bytes)?;
        let (mut nonce, mut contents) = ([0; NONCE_LEN], Vec::new());
        file.read_exact(&mut nonce).ok()?;
        file.read_to_end(&mut contents).ok()?;
        let nonce = Nonce::assume_unique_for_key(nonce);
        let length = self.cipher.open_in_place(nonce, Aad::from(key), &mut contents).ok()?.len();
        contents.truncate(length);
        if metadata.modified().is_ok_and(|used| used.elapsed().is_ok_and(|age| age > USE_PRECISION)) {
            let _ = file.set_modified(SystemTime::now());
        }
        Some(contents)
    }

    pub fn put(&self, key: &Digest, contents: Vec<u8>) {
        match self.write(key, contents) {
            Ok(written) => {
                let mut used = self.used_bytes.lock();
                *used = used.saturating_add(written);
                if *used > self.limit_bytes {
                    // Making room for more than one entry spreads the cost of listing the folder.
                    *used = self.evict_down_to(self.limit_bytes / 5 * 4);
                }
            }
            Err(error) => {
                tracing::warn!(folder = %self.folder.display(), %error, "could not write to the render cache")
            }
        }
    }

    fn write(&self, key: &Digest, mut contents: Vec<u8>) -> io::Result<u64> {
        let unsealable = |_| io::Error::other("the entry could not be encrypted");
        let mut nonce = [0; NONCE_LEN];
        SystemRandom::new().fill(&mut nonce).map_err(unsealable)?;
        let unique = Nonce::assume_unique_for_key(nonce);
        self.cipher.seal_in_place_append_tag(unique, Aad::from(key), &mut contents).map_err(unsealable)?;
        let size = (NONCE_LEN + contents.len()) as u64;
        if size > self.limit_bytes {
            return Err(io::Error::other("the entry is larger than the whole cache may be"));
        }
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&nonce)?;
        file.write_all(&contents)?;
        file.persist(self.path(key))?;
        Ok(size)
    }

    fn path(&self, key: &Digest) -> PathBuf {
        self.folder.join(hex::encode(hmac::sign(&self.namer, key)))
    }

    /// Removes the entries that have gone unused for longest, and returns the size of the rest.
    fn evict_down_to(&self, target_bytes: u64) -> u64 {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok()?;
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.file_name()))
        };
        let mut entries: Vec<_> = fs::read_dir(&self.folder).into_iter().flatten().filter_map(describe).collect();
        entries.sort_unstable();
        let mut total: u64 = entries.iter().map(|(_, size, _)| size).sum();
        for (_, size, name) in entries {
            if total > target_bytes && fs::remove_file(self.folder.join(name)).is_ok() {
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
    fn an_entry_is_found_only_under_its_own_key_and_secret() {
        let folder = tempfile::tempdir().unwrap();
        let open = |secret: &str| Cache::open(folder.path().into(), 1 << 20, &secret.into()).unwrap();
        let cache = open("one");
        cache.put(&[1; 32], b"contents".to_vec());
        assert_eq!(open("one").get(&[1; 32]).unwrap(), b"contents");
        assert_eq!(open("two").get(&[1; 32]), None);

        fs::copy(cache.path(&[1; 32]), cache.path(&[2; 32])).unwrap();
        assert_eq!(cache.get(&[2; 32]), None);
    }

    #[test]
    fn the_entries_unused_for_longest_make_room() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(folder.path().into(), 3500, &"key".into()).unwrap();
        for number in 1..=3 {
            cache.put(&[number; 32], vec![0; 1000]);
            let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(number.into());
            File::open(cache.path(&[number; 32])).unwrap().set_modified(long_ago).unwrap();
        }
        cache.get(&[1; 32]).unwrap();
        cache.put(&[4; 32], vec![0; 1000]);
        assert_eq!([1, 2, 3, 4].map(|number| cache.get(&[number; 32]).is_some()), [true, false, false, true]);
    }
}
