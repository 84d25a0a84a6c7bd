//! Runs `sops` on one file, with the keys of one project.

mod keys;

use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;
use windlass_core::decrypted::Decrypted;
use windlass_core::sops::{Access, EncryptedFile, Service};
use windlass_sandbox::tool::{self, Confinement, Core, Tool, ToolError};

use self::keys::KeySecret;
pub(crate) use self::keys::Keys;
use crate::error::{Result, SourceError};
use crate::job::Job;

/// Exit codes, from <https://github.com/getsops/sops/blob/v3.13.1/cmd/sops/codes/codes.go>.
const NO_KEY: i32 = 128;
const ALTERED: [i32; 4] = [24, 25, 51, 52];

/// `name` is what messages call the file.
pub(crate) async fn decrypt(job: &Job, name: &str, file: &EncryptedFile) -> Result<Vec<u8>> {
    let fail = |reason: String| SourceError::Decrypt { file: name.to_owned(), reason };
    if job.uploader.is_some() {
        return Err(fail("nothing is decrypted in a render of uploaded files".into()));
    }
    let keys = job.settings.sops_keys.of(&job.project_name);
    let local: Vec<Service> = keys.iter().flat_map(|key| key.local_services()).collect();
    let mut notes: Vec<String> = keys.iter().flat_map(|key| key.faults.clone()).collect();
    // First with no network, then with the credentials of one Secret at a time.
    for remote in [None].into_iter().chain(keys.iter().copied().map(Some)).collect::<Vec<_>>() {
        let services = [&local[..], remote.map_or(&[], |key| &key.remote_services)].concat();
        let (metadata, used) = Access(&services).vet(&file.metadata);
        if !used.iter().any(|service| remote.is_none() || service.is_remote()) {
            continue;
        }
        let text = file.with_metadata(&metadata).ok_or_else(|| fail("it is not laid out as sops writes it".into()))?;
        match run(job, &keys, remote, file, text).await? {
            Ok(plaintext) => return Ok(plaintext),
            Err(ToolError::Failed { status, stderr, .. }) => match status.code() {
                Some(NO_KEY) => notes.extend(remote.map(|key| refusal(key, &stderr))),
                Some(code) if ALTERED.contains(&code) => {
                    return Err(fail("it was changed after it was encrypted; edit it only with sops".into()));
                }
                // What it printed may quote the plaintext.
                _ => {
                    return Err(fail(format!(
                        "sops could not read it ({status}); if it was edited by hand, restore it"
                    )));
                }
            },
            Err(error) => return Err(fail(error.to_string())),
        }
    }
    let (project, wanted) = (&job.project_name, Access::describe(&file.metadata));
    let advice = format!(
        "the project {project} has no key for it ({wanted}); add a Secret with the label windlass.dev/secret-type: sops-key that lists the project"
    );
    Err(fail([advice].into_iter().chain(notes).collect::<Vec<_>>().join("; ")))
}

fn refusal(key: &KeySecret, stderr: &str) -> String {
    let credentials = key
        .variables
        .iter()
        .filter(|(name, _)| ["TOKEN", "SECRET", "CREDENTIALS"].iter().any(|word| name.contains(word)));
    let said = stderr.split_whitespace().filter(|word| *word != "|").collect::<Vec<_>>().join(" ");
    let said = Decrypted::of(credentials.map(|(_, value)| value.expose_secret())).masker().text(&said);
    format!("with the Secret {}, sops says: {said:.700}", key.name)
}

async fn run(
    job: &Job,
    keys: &[&KeySecret],
    remote: Option<&KeySecret>,
    file: &EncryptedFile,
    text: String,
) -> Result<std::result::Result<Vec<u8>, ToolError>> {
    let program = match tool::locate("sops") {
        Ok(program) => program,
        Err(error) => return Ok(Err(error)),
    };
    let core = Core::acquire().await;
    let home = job.shared.scratch_in_memory()?;
    let write = |name: &str, parts: Vec<&[u8]>| {
        let path = home.path().join(name);
        std::fs::write(&path, parts.concat()).map_err(|error| SourceError::storage(&path, error)).map(|()| path)
    };
    let identities = write("age", keys.iter().map(|key| key.age.expose_secret().as_bytes()).collect())?;
    write("secring.gpg", keys.iter().map(|key| key.pgp.expose_secret()).collect())?;

    let variables = remote.iter().flat_map(|key| &key.variables).map(|(name, value)| (name, value.expose_secret()));
    let tokens = variables.clone().filter(|(name, _)| name.ends_with("_TOKEN_FILE"));
    let confinement = Confinement {
        programs: vec![program.clone()],
        directory: home.path().into(),
        // The kubelet replaces a projected token by renaming what lies beside it.
        files: tokens.filter_map(|(_, path)| Path::new(path).parent().map(PathBuf::from)).collect(),
        has_network: remote.is_some(),
    };
    let is_federated = variables.clone().any(|(name, _)| name == "AZURE_FEDERATED_TOKEN_FILE");
    let format = file.format.as_str();
    let tool = Tool::new(&program, home.path(), job.shared.render_limits)
        .args(["decrypt", "--input-type", format, "--output-type", format])
        .envs(["HOME", "GNUPGHOME", "TMPDIR", "PATH"].map(|name| (name, home.path())))
        .envs([("SOPS_AGE_KEY_FILE", identities)])
        .envs([
            ("AWS_EC2_METADATA_DISABLED", "true"),
            (
                "AZURE_TOKEN_CREDENTIALS",
                if is_federated { "WorkloadIdentityCredential" } else { "EnvironmentCredential" },
            ),
        ])
        .envs(variables)
        .input(text.into());
    Ok(tool.run_confined(confinement, &core).await)
}
