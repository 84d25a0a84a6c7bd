//! The data directory, which belongs to one process at a time.

use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::{Run, STOP_GRACE};

/// Long enough for a predecessor that has been told to stop.
const PATIENCE: Duration = STOP_GRACE.saturating_mul(2);
const RETRY: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum DataDirError {
    #[error("there is no home directory; set WINDLASS_DATA_DIR")]
    NoHome,
    #[error("another process uses the data directory {}; give each its own WINDLASS_DATA_DIR", .0.display())]
    InUse(PathBuf),
    #[error("cannot lock the data directory {}: {cause}; set WINDLASS_DATA_DIR to one that this user can write", .path.display())]
    Unusable { path: PathBuf, cause: io::Error },
}

pub fn path(run: &Run) -> Result<PathBuf, DataDirError> {
    let cache =
        || std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")));
    run.data_dir.clone().or_else(|| Some(cache()?.join("windlass/data"))).ok_or(DataDirError::NoHome)
}

/// The lock lasts until the file is dropped, or the process ends in any way. Two processes would remove each other's
/// scratch files and mirrors.
pub async fn lock(run: &Run) -> Result<File, DataDirError> {
    let (path, started) = (path(run)?, Instant::now());
    let unusable = |cause| DataDirError::Unusable { path: path.clone(), cause };
    DirBuilder::new().recursive(true).mode(0o700).create(&path).map_err(unusable)?;
    let file = File::create(path.join("lock")).map_err(unusable)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) if started.elapsed() < PATIENCE => tokio::time::sleep(RETRY).await,
            Err(TryLockError::WouldBlock) => return Err(DataDirError::InUse(path)),
            Err(TryLockError::Error(cause)) => return Err(unusable(cause)),
        }
    }
}
