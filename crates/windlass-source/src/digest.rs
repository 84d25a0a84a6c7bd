//! Keys made of several parts.

use ring::digest::{Context, SHA256};

pub(crate) type Digest = [u8; 32];

/// Hashes a sequence of parts, each with its length, so that no two sequences collide.
#[derive(Clone)]
pub(crate) struct Key(Context);

impl Key {
    pub fn new(purpose: &str) -> Self {
        Self(Context::new(&SHA256)).with(purpose)
    }

    pub fn add(&mut self, part: impl AsRef<[u8]>) {
        self.0.update(&(part.as_ref().len() as u64).to_le_bytes());
        self.0.update(part.as_ref());
    }

    pub fn with(mut self, part: impl AsRef<[u8]>) -> Self {
        self.add(part);
        self
    }

    pub fn finish(self) -> Digest {
        self.0.finish().as_ref().try_into().unwrap_or_default()
    }
}

pub(crate) fn sha256_hex(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&SHA256, bytes))
}
