//! One declared object, as a source rendered it, and how files and tools' output become such objects.
//!
//! An object that is not read here is pruned. So whatever might have been meant as a manifest is either read or refused.

mod error;
mod intent;
mod objects;
mod read;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::decrypted::Decrypted;
use crate::generated::Field;
use crate::packed::Packed;

pub use error::{ManifestError, Mistake};
pub use read::{SKIP_COMMENT, from_value, read_file, read_rendered};

/// Where an object is declared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The file's path from the repository's root; the source's directory where the tool does not tell.
    pub file: Arc<str>,
    /// The line on which the object starts, counted from 1, where the file holds it literally.
    pub line: Option<u32>,
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(formatter, "{}, line {line}", self.file),
            None => formatter.write_str(&self.file),
        }
    }
}

/// The object is kept as packed JSON text, a small part of the size of a parsed tree. It may be a Secret, so `Debug` omits it.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    json: Packed,
    pub origin: Origin,
    /// What it holds of decrypted values, outside the data of a Secret.
    #[serde(default, skip_serializing_if = "Decrypted::is_empty")]
    pub decrypted: Decrypted,
    /// The fields that another render of the same inputs fills in differently.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub generated: Vec<Field>,
}

impl Manifest {
    pub fn new(object: &Value, origin: Origin) -> Self {
        Self { json: Packed::new(&object.to_string()), origin, decrypted: Decrypted::default(), generated: Vec::new() }
    }

    pub fn with_object(&self, object: &Value) -> Self {
        Self { json: Packed::new(&object.to_string()), ..self.clone() }
    }

    /// What is the same in every render of the same inputs.
    pub fn stable_json(&self) -> String {
        if self.generated.is_empty() {
            return self.json();
        }
        let mut object = self.object();
        self.generated.iter().for_each(|field| field.blank(&mut object));
        object.to_string()
    }

    pub fn object(&self) -> Value {
        serde_json::from_str(&self.json()).unwrap_or_default()
    }

    pub fn json(&self) -> String {
        self.json.text()
    }

    /// For its size, and to compare or hash it without unpacking.
    pub fn packed(&self) -> &Packed {
        &self.json
    }
}

impl fmt::Debug for Manifest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Manifest").field("origin", &self.origin).finish_non_exhaustive()
    }
}
