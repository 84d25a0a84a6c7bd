//! The files that a render turns out to read, such as the imports of a Jsonnet program.
//!
//! Its output is cached under the contents of every path that was looked at, those with no file too. The lists of those
//! paths are cached beside it. A later render tries each list against its own tree: where all is the same, so would the
//! output be.

use std::collections::BTreeSet;

use parking_lot::Mutex;

use super::Subject;
use crate::cache;
use crate::digest::{Digest, Key};
use crate::error::Result;
use crate::tree::File;

/// Applications at different revisions of one program may import different files.
const KEPT_LISTS: usize = 4;

type Paths = BTreeSet<String>;

#[derive(Default)]
pub(super) struct Imports(Mutex<Paths>);

impl Imports {
    pub async fn open(&self, subject: &Subject<'_>, path: String) -> Result<Option<File>> {
        let file = subject.tree.optional_file(&path).await?;
        self.0.lock().insert(path);
        Ok(file)
    }

    /// Keeps the list, and returns the whole key. `known` is that of the inputs that were known beforehand.
    pub async fn record(&self, subject: &Subject<'_>, known: &Key) -> Result<Key> {
        let paths = self.0.lock().clone();
        let others = lists(subject, known).await.into_iter().filter(|list| *list != paths);
        let lists: Vec<Paths> = [paths.clone()].into_iter().chain(others).take(KEPT_LISTS).collect();
        cache::put_shared(subject.job, &lists_key(known), serde_json::json!(lists).to_string().into());
        whole_key(subject, known, &paths).await
    }
}

/// The keys that an earlier render of this tree would be cached under.
pub(super) async fn candidates(subject: &Subject<'_>, known: &Key) -> Vec<Key> {
    let mut keys = Vec::new();
    for paths in lists(subject, known).await {
        // A path that fails now may be one that the program no longer imports.
        keys.extend(whole_key(subject, known, &paths).await);
    }
    keys
}

fn lists_key(known: &Key) -> Digest {
    known.clone().with("lists").finish()
}

async fn lists(subject: &Subject<'_>, known: &Key) -> Vec<Paths> {
    let stored = cache::get_shared(subject.job, &lists_key(known)).await;
    stored.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

async fn whole_key(subject: &Subject<'_>, known: &Key, paths: &Paths) -> Result<Key> {
    let mut key = known.clone();
    for path in paths {
        key.add(path);
        match subject.tree.optional_file(path).await? {
            Some(file) => file.identify(&mut key).await?,
            None => key.add("absent"),
        }
    }
    Ok(key)
}
