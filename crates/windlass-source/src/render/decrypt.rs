//! Decrypts the files of a render, and keeps track of the values that must be masked afterwards.

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use windlass_core::decrypted::{self, Decrypted, Masker};
use windlass_core::manifest::{self, Manifest};
use windlass_core::object::{ObjectKey, remove_field};
use windlass_core::sops::{self, EncryptedFile, Format};
use windlass_core::yaml;

use crate::error::{Result, SourceError};
use crate::job::Job;
use crate::tree::File;

/// A Secret's value is looked for in other objects only from this length. A user's name is often a word of theirs too.
const DISTINCT_LENGTH: usize = 12;

/// What a staged file is to its tool. It is decrypted if SOPS has encrypted it.
#[derive(Clone, Copy)]
pub(super) enum Content {
    Manifests,
    /// A chart's values.
    Values,
    /// One value, which is the whole file.
    Text,
}

/// The decrypted files of one render, by their places on the stage.
#[derive(Default)]
pub(super) struct Plaintext {
    pub files: BTreeMap<String, File>,
    /// The files of a chart, with a decoy for each decrypted value.
    pub decoys: BTreeMap<String, File>,
    values: Vec<String>,
}

/// The objects of a file of a directory source, if it is an encrypted one.
pub(super) async fn manifests(job: &Job, name: &str, bytes: &[u8]) -> Result<Option<Vec<Manifest>>> {
    let Some(encrypted) = read_manifests(name, bytes) else { return Ok(None) };
    let mut plaintext = Plaintext::default();
    let mut manifests = manifest::read_file(name, &plaintext.decrypt_manifests(job, name, &encrypted).await?)?;
    trace(&plaintext.masker(), &mut manifests, None);
    Ok(Some(manifests))
}

fn structured_format(name: &str) -> Format {
    if Format::of(name) == Format::Json { Format::Json } else { Format::Yaml }
}

fn read_manifests(name: &str, bytes: &[u8]) -> Option<EncryptedFile> {
    EncryptedFile::read(bytes, structured_format(name)).filter(EncryptedFile::holds_manifests)
}

fn documents(name: &str, bytes: &[u8]) -> Result<Vec<Value>> {
    let documents = yaml::parse_documents(bytes).map_err(|error| SourceError::file(name, error))?;
    Ok(documents.into_iter().map(|document| document.value).collect())
}

impl Plaintext {
    /// `name` is the file's path in its repository.
    pub async fn add(&mut self, job: &Job, staged: &str, name: &str, bytes: &[u8], content: Content) -> Result<()> {
        let encrypted = match content {
            Content::Manifests => read_manifests(name, bytes),
            Content::Values => EncryptedFile::read(bytes, structured_format(name)),
            Content::Text => EncryptedFile::read(bytes, Format::of(name)),
        };
        let Some(encrypted) = encrypted else { return Ok(()) };
        let plain = match content {
            Content::Manifests => self.decrypt_manifests(job, name, &encrypted).await?,
            Content::Values | Content::Text => crate::sops::decrypt(job, name, &encrypted).await?,
        };
        let decoy = match content {
            Content::Manifests => None,
            Content::Values => Some(self.note_values(&encrypted, documents(name, &plain)?)),
            Content::Text => Some(self.note_text(String::from_utf8_lossy(&plain).into_owned())),
        };
        self.decoys.extend(decoy.map(|decoy| (staged.to_owned(), File::from_text(decoy))));
        self.files.insert(staged.to_owned(), File::Memory(plain.into()));
        Ok(())
    }

    pub async fn decrypt_manifests(&mut self, job: &Job, name: &str, encrypted: &EncryptedFile) -> Result<Vec<u8>> {
        let plain = crate::sops::decrypt(job, name, encrypted).await?;
        for (encrypted, mut object) in encrypted.documents.iter().zip(documents(name, &plain)?) {
            let is_secret = ObjectKey::of(&object).is_secret();
            // A file that is encrypted whole also hides what names and selects its object, which is no secret.
            let mut annotations = remove_field(&mut object, &["metadata", "annotations"]).unwrap_or_default();
            for field in ["apiVersion", "kind", "metadata", "type"] {
                remove_field(&mut object, &[field]);
            }
            let mut visit = |value: &mut Value| self.note(value, DISTINCT_LENGTH);
            sops::visit_decrypted(&encrypted["metadata"]["annotations"], &mut annotations, &mut visit);
            let shortest = if is_secret { DISTINCT_LENGTH } else { 0 };
            sops::visit_decrypted(encrypted, &mut object, &mut |value| self.note(value, shortest));
        }
        Ok(plain)
    }

    /// For a value that goes into a Secret.
    pub fn note_secret(&mut self, value: &[u8]) {
        self.note(&String::from_utf8_lossy(value).into(), DISTINCT_LENGTH);
    }

    fn note(&mut self, value: &Value, shortest: usize) {
        let text = match value {
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            _ => return,
        };
        let decoded = STANDARD.decode(&text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        self.values.extend(decoded.filter(|decoded| decoded.len() >= DISTINCT_LENGTH));
        self.values.extend((text.len() >= shortest).then_some(text));
    }

    /// Returns the file's decoy.
    fn note_values(&mut self, encrypted: &EncryptedFile, mut documents: Vec<Value>) -> String {
        for (encrypted, document) in encrypted.documents.iter().zip(&mut documents) {
            sops::visit_decrypted(encrypted, document, &mut |value| {
                self.note(value, 0);
                if let Some(text) = value.as_str() {
                    *value = decrypted::decoy(text).into();
                } else if let Some(number) = value.as_u64() {
                    *value = decrypted::decoy(&number.to_string()).parse().unwrap_or(number).into();
                }
            });
        }
        documents.iter().map(|document| format!("---\n{}", yaml::to_string(document))).collect()
    }

    fn note_text(&mut self, text: String) -> String {
        let decoy = decrypted::decoy(&text);
        self.values.push(text);
        decoy
    }

    pub fn masker(&self) -> Masker {
        Decrypted::of(self.values.iter().map(String::as_str)).masker()
    }
}

/// Notes in each manifest what it holds of the values. `decoys` are the manifests that the decoys gave, if any.
/// `decoys` is absent where no tool can have transformed a value.
pub(super) fn trace(masker: &Masker, manifests: &mut [Manifest], decoys: Option<&[Manifest]>) {
    let (missing, decoys) = (decoys.map(|_| Value::Null), decoys.unwrap_or_default());
    let by_key: HashMap<ObjectKey, &Manifest> =
        decoys.iter().map(|decoy| (ObjectKey::of(&decoy.object()), decoy)).collect();
    let are_paired = decoys.len() == manifests.len();
    for (position, manifest) in manifests.iter_mut().enumerate() {
        let object = manifest.object();
        // A name may be made from a value too.
        let decoy = by_key.get(&ObjectKey::of(&object)).copied().or(decoys.get(position).filter(|_| are_paired));
        manifest.decrypted = masker.trace(&object, decoy.map(Manifest::object).as_ref().or(missing.as_ref()));
    }
}
