//! `cargo xtask dist`: the files of a release.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use windlass_testbed::{Programs, Scratch};

use crate::error::{Error, Result};
use crate::ui::succeed;
use crate::{cargo, progress};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const SHIPPED: [&str; 4] = ["LICENSE", "README.md", "docs", "examples"];

#[derive(Args)]
pub struct Options {
    /// Where the files go. Charts that are there already stay in the index
    #[arg(long, value_name = "DIR", default_value = "target/dist")]
    out: PathBuf,
    /// Pack this program, and build none
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Where the packaged chart will be served [default: beside the index]
    #[arg(long, value_name = "URL")]
    url: Option<String>,
}

pub fn run(options: &Options, programs: &Programs) -> Result<()> {
    let binary = match &options.binary {
        Some(binary) => binary.clone(),
        None => {
            progress::announce("Building windlass for release");
            cargo::windlass_of(cargo::command(programs).args(["build", "--release", "--locked", "--package=windlass"]))?
        }
    };
    let out =
        fs::create_dir_all(&options.out).and_then(|()| options.out.canonicalize()).map_err(about(&options.out))?;
    progress::announce(&format!("Packing into {}", out.display()));
    let archive = pack(&binary, &out, programs)?;

    let mut package = programs.command("helm");
    package.args(["package", "--version", VERSION, "--app-version", VERSION, "--destination"]).arg(&out);
    succeed(package.arg(cargo::root().join("chart")))?;
    let url = options.url.iter().map(|url| format!("--url={url}"));
    succeed(programs.command("helm").args(["repo", "index"]).args(url).arg(&out))?;

    let (sums, chart) = (out.join("SHA256SUMS"), format!("windlass-{VERSION}.tgz"));
    let file = fs::File::create(&sums).map_err(about(&sums))?;
    succeed(programs.command("sha256sum").args([&archive, &chart]).current_dir(&out).stdout(file))?;
    println!("{archive}\n{chart}\nindex.yaml\nSHA256SUMS");
    Ok(())
}

fn about(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    |cause| Error::File { path: path.to_owned(), cause }
}

/// Returns the archive's name.
fn pack(binary: &Path, out: &Path, programs: &Programs) -> Result<String> {
    let name = format!("windlass-{VERSION}-{}-{}", std::env::consts::OS, std::env::consts::ARCH);
    let (stage, archive) = (Scratch::new("dist")?, format!("{name}.tar.gz"));
    fs::create_dir(stage.join(&name))?;
    fs::copy(binary, stage.join(&name).join("windlass")).map_err(about(binary))?;
    succeed(programs.command("cp").arg("--recursive").args(SHIPPED).arg(stage.join(&name)).current_dir(cargo::root()))?;
    // The same files give the same archive, whoever packs them and when.
    let mut tar = programs.command("tar");
    tar.args([
        "--sort=name",
        "--mtime=2000-01-01 00:00Z",
        "--owner=0",
        "--group=0",
        "--numeric-owner",
        "--mode=u=rwX,go=rX",
    ]);
    succeed(tar.args(["--create", "--gzip", "--file"]).arg(out.join(&archive)).arg(&name).current_dir(stage.path()))?;
    Ok(archive)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    /// Serves a directory's files on loopback.
    fn serve(directory: PathBuf) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let head: Vec<_> = BufReader::new(&stream)
                    .lines()
                    .map_while(|line| line.ok().filter(|line| !line.is_empty()))
                    .collect();
                let body =
                    fs::read(directory.join(head[0].split(' ').nth(1).unwrap().trim_start_matches('/'))).unwrap();
                write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len())
                    .unwrap();
                stream.write_all(&body).unwrap();
            }
        });
        url
    }

    #[test]
    fn the_archive_unpacks_its_sums_hold_and_helm_reads_the_index() {
        let (directory, programs) = (Scratch::new("dist-test").unwrap(), Programs::on_path());
        let (out, binary) = (directory.join("out"), Path::new("/bin/true"));
        run(&Options { out: out.clone(), binary: Some(binary.into()), url: None }, &programs).unwrap();

        let script = format!(
            "sha256sum --check --strict SHA256SUMS && tar -xf *.tar.gz && windlass-*/windlass && test -f windlass-*/LICENSE \
             && helm repo add release {} && helm template release/windlass --version {VERSION} --kube-version 1.34.0",
            serve(out.clone())
        );
        let mut shell = programs.command("sh");
        shell.args(["-c", &script]).current_dir(&out).env("NO_PROXY", "127.0.0.1");
        let ran =
            shell.envs(["HELM_CONFIG_HOME", "HELM_CACHE_HOME"].map(|name| (name, directory.path()))).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        let rendered = String::from_utf8_lossy(&ran.stdout);
        assert!(rendered.contains(&format!("windlass:{VERSION}")) && rendered.contains("applications.argoproj.io"));
    }
}
