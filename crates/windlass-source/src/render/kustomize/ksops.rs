//! Does the work of a ksops generator, whose fields are described at <https://github.com/viaduct-ai/kustomize-sops>.
//!
//! Its objects become resources of the kustomization. One that is to merge with or replace a generated object goes
//! through a built-in generator, since only a generator may do that.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use windlass_api::any_case;
use windlass_core::manifest;
use windlass_core::object::{remove_field, set_field, text};
use windlass_core::sops::{EncryptedFile, Format};

use super::document;
use super::gather::{Place, made_up_name};
use crate::error::{Result, SourceError};
use crate::job::Job;
use crate::render::decrypt::Plaintext;
use crate::render::stage::Stage;
use crate::sops;
use crate::tree::{File, path};

const BEHAVIOR: &str = "kustomize.config.k8s.io/behavior";
const NEEDS_HASH: &str = "kustomize.config.k8s.io/needs-hash";
/// What Kustomize turns the latter into: <https://github.com/kubernetes-sigs/kustomize/blob/master/api/internal/utils/annotations.go>.
const HASH_MARK: &str = "internal.config.kubernetes.io/needsHashSuffix";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Configuration {
    files: Vec<String>,
    secret_from: Vec<SecretFrom>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SecretFrom {
    metadata: Value,
    r#type: String,
    files: Vec<String>,
    binary_files: Vec<String>,
    envs: Vec<String>,
}

pub(super) struct Generator {
    configuration: Configuration,
    /// By what the configuration calls them, each with its path in the repository.
    inputs: BTreeMap<String, (String, File)>,
    /// Where the kustomization is staged, and the directory of the outputs below it.
    user: String,
    directory: String,
}

pub(super) fn is_generator(api_version: &str, kind: &str) -> bool {
    api_version.starts_with("viaduct.ai/") && matches!(kind, "ksops" | "ksops-exec")
}

/// `PATH` or `KEY=PATH`.
fn keyed(reference: &str) -> (&str, &str) {
    reference.split_once('=').unwrap_or((path::name(reference), reference))
}

impl Generator {
    /// The inputs are staged, encrypted, so that they count towards the key.
    pub async fn new(stage: &mut Stage, user: &Place, name: &str, written: &Value) -> Result<Self> {
        let decoded = any_case::from_yaml::<Configuration>(written).map_err(|error| SourceError::file(name, error))?;
        let is_known = |field: &&String| ["apiVersion", "kind", "metadata"].contains(&field.as_str());
        if let Some(field) = decoded.unknown.iter().find(|field| !is_known(field)) {
            return Err(SourceError::file(name, format!("the field '{field}' of a ksops generator is unknown")));
        }
        let configuration = decoded.value;
        let mut references: Vec<&str> = configuration.files.iter().map(String::as_str).collect();
        for secret in &configuration.secret_from {
            references.extend(secret.files.iter().chain(&secret.binary_files).map(|reference| keyed(reference).1));
            references.extend(secret.envs.iter().map(String::as_str));
        }
        if references.is_empty() {
            return Err(SourceError::file(name, "a ksops generator needs 'files' or 'secretFrom'"));
        }
        let (directory, mut inputs) = (made_up_name(written.to_string().as_bytes(), "ksops"), BTreeMap::new());
        for reference in references {
            let path = path::resolve(&user.directory, reference)?;
            let file = user.tree.file(&path).await?;
            stage.add(user.staged(&path), file.clone());
            inputs.insert(reference.to_owned(), (path, file));
        }
        Ok(Self { configuration, inputs, user: user.staged_directory(), directory })
    }

    /// The fields of the kustomization that must list its outputs, each with what to list.
    pub fn outputs(&self) -> [(&'static str, String); 2] {
        ["resources", "generators"].map(|field| (field, format!("./{}/{field}.yaml", self.directory)))
    }

    pub async fn run(&self, job: &Job, plaintext: &mut Plaintext) -> Result<()> {
        let mut objects = Vec::new();
        for reference in &self.configuration.files {
            let (name, encrypted) = self.read(reference).await?;
            let plain = plaintext.decrypt_manifests(job, name, &encrypted).await?;
            objects.extend(manifest::read_rendered(name, &plain)?.iter().map(|manifest| manifest.object()));
        }
        for secret in &self.configuration.secret_from {
            objects.push(self.secret(job, secret, plaintext).await?);
        }
        let (mut resources, mut generators) = (Vec::new(), Vec::new());
        for mut object in objects {
            let [behavior, needs_hash] = [BEHAVIOR, NEEDS_HASH]
                .map(|name| remove_field(&mut object, &["metadata", "annotations", name]).unwrap_or_default());
            let needs_hash = text(&needs_hash).eq_ignore_ascii_case("true");
            if matches!(text(&behavior), "merge" | "replace") {
                generators.push(self.built_in(&object, behavior, needs_hash, plaintext)?);
            } else {
                if needs_hash {
                    set_field(&mut object, &["metadata", "annotations", HASH_MARK], "enabled".into());
                }
                resources.push(object);
            }
        }
        for (name, objects) in [("resources.yaml", resources), ("generators.yaml", generators)] {
            let fields = objects.into_iter().filter_map(|mut object| object.as_object_mut().map(std::mem::take));
            self.stage(name, document::to_file(fields), plaintext);
        }
        Ok(())
    }

    /// Returns the path by which the kustomization reaches the file.
    fn stage(&self, name: &str, file: File, plaintext: &mut Plaintext) -> String {
        plaintext.files.insert(path::join(&self.user, &format!("{}/{name}", self.directory)), file);
        format!("./{}/{name}", self.directory)
    }

    async fn read(&self, reference: &str) -> Result<(&str, EncryptedFile)> {
        let (name, file) = self.inputs.get(reference).ok_or(SourceError::Interrupted)?;
        let encrypted = EncryptedFile::read(&file.read().await?, Format::of(name));
        Ok((name, encrypted.ok_or_else(|| SourceError::file(name, "ksops lists it, and SOPS has not encrypted it"))?))
    }

    async fn decrypt(&self, job: &Job, reference: &str) -> Result<Vec<u8>> {
        let (name, encrypted) = self.read(reference).await?;
        sops::decrypt(job, name, &encrypted).await
    }

    async fn secret(&self, job: &Job, from: &SecretFrom, plaintext: &mut Plaintext) -> Result<Value> {
        let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": from.metadata});
        if !from.r#type.is_empty() {
            secret["type"] = from.r#type.as_str().into();
        }
        let mut put = |key: &str, value: &[u8], is_binary: bool| {
            plaintext.note_secret(value);
            match str::from_utf8(value) {
                Ok(text) if !is_binary => set_field(&mut secret, &["stringData", key], text.into()),
                _ => set_field(&mut secret, &["data", key], STANDARD.encode(value).into()),
            }
        };
        for (references, is_binary) in [(&from.files, false), (&from.binary_files, true)] {
            for reference in references {
                let (key, file) = keyed(reference);
                put(key, &self.decrypt(job, file).await?, is_binary);
            }
        }
        for file in &from.envs {
            let plain = self.decrypt(job, file).await?;
            for line in String::from_utf8_lossy(&plain).lines() {
                env_entry(line).into_iter().for_each(|(key, value)| put(key, value.as_bytes(), false));
            }
        }
        Ok(secret)
    }

    fn built_in(&self, object: &Value, behavior: Value, needs_hash: bool, plaintext: &mut Plaintext) -> Result<Value> {
        let (kind, metadata) = (text(&object["kind"]), &object["metadata"]);
        let refuse = |reason: &str| SourceError::file(format!("the {kind} {} of ksops", metadata["name"]), reason);
        let (encoded, literal) = match kind {
            "Secret" => ("data", "stringData"),
            "ConfigMap" => ("binaryData", "data"),
            _ => return Err(refuse("only a Secret or a ConfigMap may merge with or replace another")),
        };
        let mut values = BTreeMap::new();
        for (key, value) in object[encoded].as_object().into_iter().flatten() {
            values.insert(key, STANDARD.decode(text(value)).map_err(|_| refuse("a value is not in base64"))?);
        }
        for (key, value) in object[literal].as_object().into_iter().flatten() {
            values.insert(key, value.as_str().map_or_else(|| value.to_string(), str::to_owned).into());
        }
        let mut files = Vec::new();
        for (key, value) in values {
            if key.contains('=') {
                return Err(refuse("a key holds '='"));
            }
            let name = plaintext.files.len().to_string();
            files.push(format!("{key}={}", self.stage(&name, File::Memory(value.into()), plaintext)));
        }
        let mut options =
            Map::from_iter(["labels", "annotations"].map(|field| (field.to_owned(), metadata[field].clone())));
        options.insert("disableNameSuffixHash".into(), (!needs_hash).into());
        options.insert("immutable".into(), (object["immutable"] == true).into());
        let mut generator = json!({
            "apiVersion": "builtin",
            "kind": format!("{kind}Generator"),
            "metadata": {"name": metadata["name"], "namespace": text(&metadata["namespace"])},
            "behavior": behavior,
            "files": files,
            "options": options,
        });
        if let Some(secret_type) = object.get("type") {
            generator["type"] = secret_type.clone();
        }
        Ok(generator)
    }
}

/// As <https://github.com/joho/godotenv> reads a line for ksops, but for the expansion of variables.
fn env_entry(line: &str) -> Option<(&str, String)> {
    let (key, value) = line.split_once('=').filter(|_| !line.trim_start().starts_with('#'))?;
    let value = value.trim();
    let quoted = |quote: char| Some(value.strip_prefix(quote)?.rsplit_once(quote)?.0);
    let value = match (quoted('\''), quoted('"')) {
        (Some(literal), _) => literal.to_owned(),
        (_, Some(escaped)) => {
            let unescape = |part: &str| part.replace("\\n", "\n").replace("\\r", "\r").replace('\\', "");
            escaped.split("\\\\").map(unescape).collect::<Vec<_>>().join("\\")
        }
        _ => value.split(" #").next().unwrap_or_default().trim_end().to_owned(),
    };
    Some((key.trim().trim_start_matches("export ").trim(), value))
}
