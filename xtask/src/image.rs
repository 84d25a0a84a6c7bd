//! `cargo xtask image`: the Dockerfile's last stage, from a Debian base that is made here, a program that is built here,
//! and the pinned Helm, Kustomize and SOPS. It pulls no image, and needs root.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Args;
use windlass_testbed::Scratch;

use crate::error::{Error, Result};
use crate::programs::{self, Installation};
use crate::ui::succeed;
use crate::{cargo, files, progress};

/// The release of Debian that the Dockerfile's usual base has.
const SUITE: &str = "bookworm";
const BASE: &str = "localhost/windlass-base";
const IMAGE: &str = "localhost/windlass";

/// Each with the path of its program in its archive. SOPS is published bare.
const TOOLS: [(&str, Option<&str>); 3] =
    [("HELM", Some("linux/helm")), ("KUSTOMIZE", Some("kustomize")), ("SOPS", None)];

#[derive(Args)]
pub struct Options {
    /// Where the image goes, as an OCI archive
    #[arg(long, value_name = "FILE", default_value = "target/dist/windlass-image.tar")]
    out: PathBuf,
    /// Put this program into it, and build none
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Run it as the chart's Pod, and write no archive. Without --binary, it has the tests' build of the program
    #[arg(long)]
    test: bool,
}

/// buildah, with a storage that nothing else uses.
struct Builder {
    installation: Installation,
    directory: Scratch,
}

pub fn run(options: &Options) -> Result<()> {
    let builder = Builder { installation: programs::install()?, directory: Scratch::new("image")? };
    let cargo = || cargo::command(&builder.installation.programs());
    let tests = ["test", "--all-features", "--locked", "--test=cluster"];
    let binary = match &options.binary {
        Some(binary) => binary.clone(),
        None if options.test => cargo::windlass_of(cargo().args(tests).arg("--no-run"))?,
        None => cargo::windlass_of(cargo().args(["build", "--release", "--locked", "--package=windlass"]))?,
    };
    progress::step(&format!("Making a base of Debian {SUITE}"), || builder.make_base())?;
    progress::step("Building the image", || builder.build(&binary))?;
    if options.test {
        let container = builder.output(&["from", "--pull-never", IMAGE])?;
        let mut command = cargo();
        command.env("WINDLASS_IMAGE_ROOT", builder.output(&["mount", &container])?);
        command.env("WINDLASS_IMAGE", builder.output(&["inspect", "--type=image", IMAGE])?);
        return succeed(command.args(tests).args(["--", "--ignored", "install::image::"]));
    }
    options.out.parent().map_or(Ok(()), fs::create_dir_all)?;
    builder.output(&["push", IMAGE, &format!("oci-archive:{}", options.out.display())])?;
    println!("{}", options.out.display());
    Ok(())
}

fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let ran = command.output().map_err(|cause| Error::Start { program: program.clone(), cause })?;
    let [output, errors] = [ran.stdout, ran.stderr].map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned());
    if ran.status.success() {
        Ok(output)
    } else {
        Err(windlass_testbed::Error::Failed { program, output: format!("{output}\n{errors}") }.into())
    }
}

impl Builder {
    fn buildah(&self) -> Command {
        let mut command = Command::new("buildah");
        command.arg("--storage-driver=vfs").arg("--root").arg(self.directory.join("storage"));
        command.arg("--runroot").arg(self.directory.join("run"));
        command
    }

    fn output(&self, arguments: &[&str]) -> Result<String> {
        output(self.buildah().args(arguments))
    }

    fn make_base(&self) -> Result<()> {
        let archive = self.directory.join("base.tar");
        let slim = ["doc", "info", "locale", "man"].map(|name| format!("--dpkgopt=path-exclude=/usr/share/{name}/*"));
        output(Command::new("mmdebstrap").arg("--variant=apt").args(slim).arg(SUITE).arg(&archive))?;
        let container = self.output(&["from", "scratch"])?;
        output(self.buildah().args(["add", &container]).arg(archive).arg("/"))?;
        self.output(&["commit", "--rm", &container, BASE]).map(drop)
    }

    fn build(&self, binary: &Path) -> Result<()> {
        let (context, tools) = (self.directory.join("context"), self.directory.join("tools"));
        let copy = |from: &Path, to: PathBuf| {
            let copied = to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::copy(from, to));
            copied.map_err(|cause| Error::File { path: from.to_owned(), cause })
        };
        copy(binary, context.join("windlass"))?;
        copy(&cargo::root().join("LICENSE"), context.join("LICENSE"))?;
        // Older versions of buildah look for the bases of the stages that they skip.
        let mut arguments = ["BASE", "NODE", "RUST"].map(|name| format!("{name}_IMAGE={BASE}")).to_vec();
        arguments.push("PROGRAM=given".into());
        let url = files::serve(tools.clone())?;
        for (name, path) in TOOLS {
            copy(&self.installation.bin.join(name.to_lowercase()), tools.join(path.unwrap_or(name)))?;
            if let Some(path) = path {
                output(Command::new("tar").args(["--create", "--file", name, path]).current_dir(&tools))?;
            }
            let sum = output(Command::new("sha256sum").arg(tools.join(name)))?;
            arguments.push(format!("{name}_ARCHIVE={url}/{name}"));
            arguments.push(format!("{name}_SUMS={}", sum.split(' ').next().unwrap_or_default()));
        }
        let mut build = self.buildah();
        build
            .args(["build", "--isolation=chroot", "--pull-never", "--tag", IMAGE, "--file"])
            .arg(cargo::root().join("Dockerfile"));
        output(build.args(arguments.iter().map(|argument| format!("--build-arg={argument}"))).arg(context)).map(drop)
    }
}
