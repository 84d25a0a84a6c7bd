//! Builds `ui/` in a copy under `OUT_DIR`, since the checkout may be cargo's own, and compresses the result.

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const SKIP: &str = "WINDLASS_SKIP_UI";
const PACKAGES: &str = "node_modules";
const LOCK: &str = "package-lock.json";
/// What a developer's tools leave in `ui/`, and what the build does not read.
const NOT_SOURCES: [&str; 6] = [PACKAGES, "dist", "e2e", "test-results", "playwright-report", "playwright.config.js"];

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() {
    println!("cargo::rerun-if-env-changed={SKIP}");
    if let Err(error) = run() {
        println!("cargo::error=The web UI cannot be built: {error}");
        println!("cargo::error=It needs Node.js 20.19 or later with npm, and the npm registry.");
        println!(
            "cargo::error=To build Windlass without its web UI, set {SKIP}=1. The API and the CLI work all the same."
        );
    }
}

fn run() -> Result<()> {
    let (out, mut entries) = (PathBuf::from(env::var("OUT_DIR")?), String::new());
    if env::var(SKIP).is_ok_and(|flag| !matches!(flag.as_str(), "" | "0" | "false")) {
        return Ok(fs::write(out.join("files.rs"), "[]")?);
    }
    let (work, built) = (out.join("ui"), out.join("built"));
    copy_sources(&Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../ui"), &work)?;
    let (lock, installed) = (fs::read(work.join(LOCK))?, work.join(PACKAGES).join(".installed-from"));
    if fs::read(&installed).ok().as_ref() != Some(&lock) {
        npm(&work, &["ci", "--include=dev", "--ignore-scripts", "--prefer-offline"])?;
        fs::write(installed, lock)?;
    }
    npm(&work, &["run", "build", "--", "--outDir", &built.to_string_lossy()])?;

    for (index, file) in files(&built)?.iter().enumerate() {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(&fs::read(file)?)?;
        fs::write(out.join(format!("{index}.gz")), encoder.finish()?)?;
        entries += &format!("({:?}, include_bytes!(\"{index}.gz\")),\n", file.strip_prefix(&built)?);
    }
    Ok(fs::write(out.join("files.rs"), format!("[\n{entries}]"))?)
}

/// Leaves `work` with the sources of the moment, and the packages that it had.
fn copy_sources(ui: &Path, work: &Path) -> Result<()> {
    fs::create_dir_all(work)?;
    for old in children(work)?.iter().filter(|old| !old.ends_with(PACKAGES)) {
        if old.is_dir() { fs::remove_dir_all(old) } else { fs::remove_file(old) }?;
    }
    for source in children(ui)?.iter().filter(|source| !NOT_SOURCES.iter().any(|name| source.ends_with(name))) {
        println!("cargo::rerun-if-changed={}", source.display());
        for file in files(source)? {
            let copy = work.join(file.strip_prefix(ui)?);
            copy.parent().map(fs::create_dir_all).transpose()?;
            fs::copy(file, copy)?;
        }
    }
    Ok(())
}

/// Sorted, so that the same sources give the same program.
fn children(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    Ok(children(path)?.iter().map(|child| files(child)).collect::<io::Result<Vec<_>>>()?.concat())
}

fn npm(directory: &Path, arguments: &[&str]) -> Result<()> {
    let output =
        Command::new("npm").args(arguments).current_dir(directory).output().map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => "npm is not on PATH.".to_owned(),
            _ => format!("npm cannot be run: {cause}."),
        })?;
    if output.status.success() {
        return Ok(());
    }
    // Cargo shows nothing else of a build script that ends with status 0.
    let said = [output.stdout, output.stderr].concat();
    String::from_utf8_lossy(&said).lines().for_each(|line| println!("cargo::error=npm: {line}"));
    Err(format!("`npm {}` failed.", arguments.join(" ")).into())
}
