//! Programs for the tests that conda-forge lacks, unpacked from Debian or Ubuntu packages without root.

use std::path::Path;
use std::process::Command;

use windlass_testbed::Scratch;

use crate::progress;

/// Each is the package of the program `/usr/bin/NAME`, and needs no library but the system's.
const PACKAGES: [&str; 1] = ["docker-registry"];

/// apt keeps its lists in the current directory, so the system's are neither needed nor changed.
const UNPACK: &str = r#"
    mkdir -p lists/partial cache
    apt() { apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/cache" -o APT::Sandbox::User="$(id -un)" "$@"; }
    apt update
    apt download "$1"
    dpkg-deb --extract ./*.deb files
    cp "files/usr/bin/$1" "$2/$1.$$"
    mv "$2/$1.$$" "$2/$1"
"#;

/// Puts each program that is not on `PATH` into `bin`. Only a few tests need them, so a failure is a warning.
pub fn provide(bin: &Path) {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let directories: Vec<_> = std::env::split_paths(&path).chain([bin.to_owned()]).collect();
    for package in PACKAGES.iter().filter(|name| directories.iter().all(|directory| !directory.join(name).exists())) {
        if !progress::step(&format!("Unpacking {package}, once, with apt"), || unpack(package, bin)) {
            eprintln!("warning: {package} could not be fetched. The tests that need it fail until it is on PATH");
        }
    }
}

fn unpack(package: &str, bin: &Path) -> bool {
    Scratch::new("apt").is_ok_and(|directory| {
        let mut command = Command::new("sh");
        command.args(["-ec", UNPACK, "unpack", package]).arg(bin).current_dir(directory.path());
        command.status().is_ok_and(|status| status.success())
    })
}
