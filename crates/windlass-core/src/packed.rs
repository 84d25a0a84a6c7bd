//! JSON text that is kept for long and seldom read. Manifests and live objects are most of what a controller holds.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Compressed with LZ4, which unpacks many times faster than JSON is parsed. Equal texts give equal bytes. It may hold
/// a Secret, so it has no `Debug`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Packed {
    bytes: Arc<[u8]>,
    size: usize,
}

impl Packed {
    pub fn new(text: &str) -> Self {
        Self { bytes: lz4_flex::block::compress(text.as_bytes()).into(), size: text.len() }
    }

    /// Of the text, in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    pub fn text(&self) -> String {
        // Neither step can fail on what `new` has made.
        let bytes = lz4_flex::block::decompress(&self.bytes, self.size).unwrap_or_default();
        String::from_utf8(bytes).unwrap_or_default()
    }
}

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text())
    }
}

impl<'de> Deserialize<'de> for Packed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self::new(&text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_comes_back_as_it_was_and_is_stored_as_a_plain_string() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..200 {
            let word: String = (0..random.usize(..40)).map(|_| random.char(..)).collect();
            let text = word.repeat(round * 7);
            let (packed, stored) = (Packed::new(&text), serde_json::to_string(&text).unwrap());
            assert_eq!((packed.text(), packed.size()), (text.clone(), text.len()));
            assert_eq!(serde_json::to_string(&packed).unwrap(), stored);
            assert!(serde_json::from_str::<Packed>(&stored).unwrap() == packed);
            assert!(packed.bytes.len() < 200 + text.len() / 100);
        }
    }
}
