//! Renders and downloads, encrypted and authenticated: on disk, and the renders also in Redis where there is one.
//!
//! An entry that is missing, cut short, altered or written under another key is a miss. A cache that can't be written
//! costs time and nothing else.

mod disk;
mod redis;
mod seal;

pub(crate) use self::disk::Disk;
pub use self::redis::{Redis, RedisConfig, RedisConfigError};
pub(crate) use self::seal::Seal;
use crate::digest::Digest;
use crate::job::Job;

/// For a download, which stays in this process's data directory.
pub(crate) fn get(job: &Job, key: &Digest) -> Option<Vec<u8>> {
    job.seal.open(key, job.shared.disk.get(&job.seal.name(key))?)
}

pub(crate) fn put(job: &Job, key: &Digest, contents: Vec<u8>) {
    if let Some(entry) = job.seal.close(key, contents) {
        job.shared.disk.put(&job.seal.name(key), &entry);
    }
}

/// For a render. Its key is made of its inputs, so only a request that could read those arrives at it.
pub(crate) async fn get_shared(job: &Job, key: &Digest) -> Option<Vec<u8>> {
    if let Some(contents) = get(job, key) {
        return Some(contents);
    }
    let (redis, name) = (job.shared.redis.as_ref()?, job.seal.name(key));
    let entry = Box::pin(redis.get(&name)).await?;
    let contents = job.seal.open(key, entry.clone());
    redis.count("get", if contents.is_some() { "hit" } else { "damaged" });
    contents.inspect(|_| job.shared.disk.put(&name, &entry))
}

pub(crate) fn put_shared(job: &Job, key: &Digest, contents: Vec<u8>) {
    let (name, Some(entry)) = (job.seal.name(key), job.seal.close(key, contents)) else { return };
    job.shared.disk.put(&name, &entry);
    if let Some(redis) = &job.shared.redis {
        redis.put(&name, entry);
    }
}
