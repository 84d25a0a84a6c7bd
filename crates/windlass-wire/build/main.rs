//! Compiles `proto/` into static tables and typed messages, so that the program holds no descriptors in memory.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "a build script reads and writes files")]

mod descriptors;
mod tables;
mod types;

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto");
    let mut files = fs::read_dir("proto")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "proto"));
    files.sort();
    let pool = protox::Compiler::new(["proto"])?.open_files(files)?.descriptor_pool();
    let out = env::var("OUT_DIR")?;
    fs::write(Path::new(&out).join("calls.rs"), tables::calls(&pool))?;
    fs::write(Path::new(&out).join("fields.rs"), tables::fields(&pool))?;
    Ok(fs::write(Path::new(&out).join("types.rs"), types::module(&pool))?)
}
