//! Copies the program into a volume, for the container of another image.

use std::collections::BTreeSet;
use std::path::Path;
use std::{fs, io};

/// That image may have another C library, as Alpine does, or none. So the loader and the libraries go along, into the
/// subdirectory `windlass`. Returns the name of the loader, if the program has one.
pub fn copy_program(directory: &Path) -> io::Result<Option<String>> {
    let own = directory.join("windlass");
    fs::create_dir_all(&own)?;
    let maps = fs::read_to_string("/proc/self/maps")?;
    let mapped = maps.lines().filter_map(|line| Some(Path::new(&line[line.find('/')?..])));
    let mut loader = None;
    for library in mapped.collect::<BTreeSet<_>>() {
        let name = library.file_name().unwrap_or_default().to_string_lossy();
        if name.contains(".so") {
            fs::copy(library, own.join(&*name))?;
            loader = loader.or(name.starts_with("ld-").then(|| name.into_owned()));
        }
    }
    fs::copy(std::env::current_exe()?, own.join("windlass"))?;
    Ok(loader)
}

pub fn unwritable(path: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("cannot use {}: {error}; mount a volume there that may be written", path.display())
}
