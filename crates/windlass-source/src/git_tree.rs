//! A repository at one commit, for those who read files and render nothing.

use std::sync::Arc;

use crate::tree::{Entry, Tree};
use crate::{SourceError, Workers};

/// Paths are relative to the repository's root and have no leading `./`. Submodules count as folders.
#[derive(Clone)]
pub struct GitTree {
    tree: Tree,
    workers: Arc<Workers>,
}

impl GitTree {
    pub(crate) fn new(tree: Tree, workers: Arc<Workers>) -> Self {
        Self { tree, workers }
    }

    /// The commit's id.
    pub fn revision(&self) -> &str {
        &self.tree.revision
    }

    /// Every folder but the root, hidden ones too, in the order of a sorted walk.
    pub async fn directories(&self) -> Result<Vec<String>, SourceError> {
        self.list(true).await
    }

    /// Every file, and every symlink to a file inside the repository, in the order of a sorted walk.
    pub async fn files(&self) -> Result<Vec<String>, SourceError> {
        self.list(false).await
    }

    pub async fn read(&self, path: &str) -> Result<Vec<u8>, SourceError> {
        let (tree, path) = (self.tree.clone(), path.to_owned());
        self.workers.run(async move { Ok(tree.file(&path).await?.read().await?.into()) }).await
    }

    async fn list(&self, folders: bool) -> Result<Vec<String>, SourceError> {
        let tree = self.tree.clone();
        let listing = async move {
            let mut paths = Vec::new();
            let mut walk = tree.walk("").await?;
            while let Some(found) = walk.next() {
                let is_wanted = match &found.entry {
                    Entry::Folder(folder) => walk.enter(&found, folder).await.map(|()| folders)?,
                    Entry::File(_) => !folders,
                    Entry::Link(_) if folders => false,
                    Entry::Link(_) => match tree.find(&found.path).await {
                        Err(SourceError::Outside(_) | SourceError::Limit { .. }) => false,
                        target => matches!(target?, Some((_, Entry::File(_)))),
                    },
                };
                if is_wanted {
                    paths.push(found.path);
                }
            }
            Ok(paths)
        };
        self.workers.run(listing).await
    }
}
