//! `cargo xtask dist`: the files of a release.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use windlass_testbed::{Programs, Scratch};

use crate::error::{Error, Result};
use crate::ui::succeed;
use crate::{cargo, progress};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const MANIFESTS: &str = "install.yaml";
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
    /// The repository of the image that the chart and install.yaml name
    #[arg(long, value_name = "REPOSITORY", default_value = "windlass")]
    image: String,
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

    let stage = Scratch::new("chart")?;
    succeed(programs.command("cp").arg("--recursive").arg(cargo::root().join("chart")).arg(stage.path()))?;
    let values = fs::read_to_string(stage.join("chart/values.yaml"))?;
    stage.write(
        "chart/values.yaml",
        values.replacen("repository: windlass", &format!("repository: {}", options.image), 1),
    )?;
    let mut package = programs.command("helm");
    package.args(["package", "--version", VERSION, "--app-version", VERSION, "--destination"]).arg(&out);
    succeed(package.arg(stage.join("chart")))?;
    let url = options.url.iter().map(|url| format!("--url={url}"));
    succeed(programs.command("helm").args(["repo", "index"]).args(url).arg(&out))?;

    let (sums, chart) = (out.join("SHA256SUMS"), format!("windlass-{VERSION}.tgz"));
    render(&out.join(&chart), &out.join(MANIFESTS), programs)?;
    let file = fs::File::create(&sums).map_err(about(&sums))?;
    succeed(programs.command("sha256sum").args([&archive, &chart, MANIFESTS]).current_dir(&out).stdout(file))?;
    println!("{archive}\n{chart}\nindex.yaml\n{MANIFESTS}\nSHA256SUMS");
    Ok(())
}

fn about(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    |cause| Error::File { path: path.to_owned(), cause }
}

/// A fresh installation in the namespace `argocd`. The ConfigMaps that users patch are there even where they are empty.
fn render(chart: &Path, to: &Path, programs: &Programs) -> Result<()> {
    let mut helm = programs.command("helm");
    helm.args(["template", "windlass", "--namespace=argocd", "--kube-version=1.30.0"]).arg(chart);
    helm.args(["--api-versions=windlass.dev/v1alpha1/ChangePolicy", "--set"]);
    helm.arg("config.empty={argocd-rbac-cm,argocd-cmd-params-cm,argocd-tls-certs-cm}");
    succeed(helm.stdout(fs::File::create(to).map_err(about(to))?))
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
    use super::*;

    #[test]
    fn the_archive_unpacks_its_sums_hold_and_helm_reads_the_index() {
        let (directory, programs) = (Scratch::new("dist-test").unwrap(), Programs::on_path());
        let (out, binary) = (directory.join("out"), Path::new("/bin/true"));
        run(
            &Options {
                out: out.clone(),
                binary: Some(binary.into()),
                url: None,
                image: "registry.example/windlass".into(),
            },
            &programs,
        )
        .unwrap();

        let script = format!(
            "sha256sum --check --strict SHA256SUMS && tar -xf *.tar.gz && windlass-*/windlass && test -f windlass-*/LICENSE \
             && helm repo add release {} && helm template release/windlass --version {VERSION} --kube-version 1.34.0",
            crate::files::serve(out.clone()).unwrap()
        );
        let mut shell = programs.command("sh");
        shell.args(["-c", &script]).current_dir(&out).env("NO_PROXY", "127.0.0.1");
        let ran =
            shell.envs(["HELM_CONFIG_HOME", "HELM_CACHE_HOME"].map(|name| (name, directory.path()))).output().unwrap();
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
        let rendered = String::from_utf8_lossy(&ran.stdout);
        assert!(rendered.contains(&format!("windlass:{VERSION}")) && rendered.contains("applications.argoproj.io"));

        let patch = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-rbac-cm", "namespace": "argocd"}, "data": {"a": "patched"}}"#;
        let kustomization =
            serde_json::json!({"namespace": "cd", "resources": [MANIFESTS], "patches": [{"patch": patch}]});
        directory.write("out/kustomization.yaml", kustomization.to_string()).unwrap();
        let built = programs.command("kustomize").arg("build").arg(&out).output().unwrap();
        let text = String::from_utf8_lossy(&built.stdout);
        for part in ["a: patched", "image: registry.example/windlass:", "mass-deletion", "namespace: cd"] {
            assert!(text.contains(part), "{part}: {}", String::from_utf8_lossy(&built.stderr));
        }
        assert!(
            !text.contains("helm.sh/hook") && !text.contains("namespace: argocd") && !text.contains("value: argocd")
        );
    }
}
