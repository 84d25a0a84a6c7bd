//! The limits on every input, as `docs/reference/limits.md` states them.

use std::time::Duration;

use windlass_sandbox::tool::Limits;

const MIB: usize = 1 << 20;

/// One file of a repository, and one download.
pub const FILE_BYTES: usize = 100 * MIB;
/// The files of one render together, and an archive once unpacked.
pub const INPUT_BYTES: usize = 256 * MIB;
/// The files that a client sends to be rendered, once unpacked.
pub const UPLOAD_BYTES: usize = 64 * MIB;
/// The files of a directory source and the manifests in them, together.
pub const DIRECTORY_BYTES: usize = 128 * MIB;
/// A tool's output.
pub const OUTPUT_BYTES: usize = windlass_core::yaml::MAX_BYTES;
/// The files and directories that one walk visits, or that one archive holds.
pub const ENTRIES: usize = 200_000;
pub const DIRECTORY_DEPTH: usize = 100;
pub const SYMLINK_HOPS: usize = 40;
pub const SYMLINK_BYTES: usize = 4096;
/// Submodules in submodules, tags of tags, and archives in archives.
pub const NESTING: usize = 10;
pub const KUSTOMIZATIONS: usize = 2000;
/// The documents that one chart's schema refers to.
pub const SCHEMAS: usize = 100;

/// The messages to and from the repo role.
pub const REQUEST_BYTES: usize = 64 * MIB;
pub const REPLY_BYTES: usize = 256 * MIB;

pub const CONNECT_TIME: Duration = Duration::from_secs(15);
/// How long a transfer may make no progress.
pub const STALL_TIME: Duration = Duration::from_secs(60);
pub const DOWNLOAD_TIME: Duration = Duration::from_secs(300);
pub const CONCURRENT_FETCHES: usize = 32;
/// Published charts and OCI artifacts are unpacked in memory, so only a few are rendered at once.
pub const CONCURRENT_ARCHIVES: usize = 8;

pub const CONCURRENT_PLUGIN_CALLS: usize = 8;
pub const PLUGIN_TIME: Duration = Duration::from_secs(90);
/// How long what a plugin answered is kept. It may have read anything, such as a vault.
pub const PLUGIN_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// How long a render is kept whose chart's schema could not be followed.
pub const UNVALIDATED_LIFETIME: Duration = Duration::from_secs(3600);

pub const GIT: Limits =
    Limits { time: Duration::from_secs(900), output_bytes: FILE_BYTES, memory_bytes: 8 << 30, file_bytes: 8 << 30 };
pub const RENDERER: Limits =
    Limits { time: Duration::from_secs(90), output_bytes: OUTPUT_BYTES, memory_bytes: 4 << 30, file_bytes: 1 << 30 };
