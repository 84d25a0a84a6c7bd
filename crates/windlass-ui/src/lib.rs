//! The built files of the web UI. Only the program depends on this crate, so a change to the UI compiles nothing else.

/// Each path with its content, compressed with gzip. There are none in a build with `WINDLASS_SKIP_UI=1`.
pub static FILES: &[(&str, &[u8])] = &include!(concat!(env!("OUT_DIR"), "/files.rs"));
