//! Whether a commit changed the files of sources that cannot be rendered, so that no render can tell.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use windlass_api::ApplicationSource;

use crate::digest::Key;
use crate::error::Result;
use crate::git_tree::Revision;
use crate::job::Job;
use crate::request::{SourceRequest, Topic};
use crate::tree::{Directory, Entry, Tree, path};
use crate::{Freshness, Sources, limits};

impl Sources {
    /// The fetched commit of each Git source whose directory, bases or value files are not what they were. `seen` has earlier
    /// commits, the newest last, and each source is compared with the last that its repository has. What cannot be read
    /// counts as unchanged.
    pub async fn edits_since(&self, sources: &[ApplicationSource], project: &str, seen: &[String]) -> Vec<String> {
        let mut edits = Vec::new();
        for source in sources.iter().filter(|source| source.chart.is_empty() && !source.repo_url.starts_with("oci://"))
        {
            let identify = async |revision: &str| {
                let request =
                    IdentifyPaths { at: Revision::new(&source.repo_url, revision), paths: paths(source, sources) };
                self.ask(request, project, Freshness::Cached).await.ok()
            };
            let Some((head, contents)) = identify(&source.target_revision).await else { continue };
            for commit in seen.iter().rev() {
                if let Some((_, earlier)) = identify(commit).await {
                    edits.extend((earlier != contents).then_some(head));
                    break;
                }
            }
        }
        edits
    }
}

/// What the spec itself says is read from the repository of `source`.
fn paths(source: &ApplicationSource, all: &[ApplicationSource]) -> Vec<String> {
    let value_files =
        |source: &ApplicationSource| source.helm.iter().flat_map(|helm| helm.value_files.clone()).collect::<Vec<_>>();
    let mut paths = Vec::new();
    if !source.path.is_empty() {
        paths.push(source.path.clone());
        paths.extend(source.directory.iter().flat_map(|directory| directory.jsonnet.libs.clone()));
        let components = source.kustomize.iter().flat_map(|kustomize| &kustomize.components);
        paths.extend(components.map(|component| path::join(&source.path, component)));
        for file in value_files(source).iter().filter(|file| !file.starts_with('$')) {
            paths.push(if file.starts_with('/') { file.clone() } else { path::join(&source.path, file) });
        }
    }
    let prefix = format!("${}/", source.reference);
    paths.extend(all.iter().flat_map(value_files).filter_map(|file| Some(file.strip_prefix(&prefix)?.to_owned())));
    // A glob stands for the directory that it begins in.
    let literal = |path: String| match path.split_once(['*', '?', '[']) {
        Some((start, _)) => path::parent(start).to_owned(),
        None => path,
    };
    paths.into_iter().map(literal).collect()
}

#[derive(Serialize, Deserialize)]
pub(crate) struct IdentifyPaths {
    at: Revision,
    paths: Vec<String>,
}

impl SourceRequest for IdentifyPaths {
    const NAME: &'static str = "IdentifyPaths";
    /// The commit, and a digest of all that lies at the paths.
    type Answer = (String, [u8; 32]);

    fn topic(&self) -> Topic<'_> {
        Topic::repository(&self.at.repo_url)
    }

    async fn answer(&self, job: Job) -> Result<Self::Answer> {
        let (tree, mut key) = (self.at.open(job).await?, Key::new("paths"));
        let (mut pending, mut seen) = (self.paths.clone(), HashSet::new());
        while let Some(path) = pending.pop() {
            match tree.find(&path).await {
                Ok(Some((real, _))) if seen.len() >= limits::KUSTOMIZATIONS || !seen.insert(real.clone()) => {}
                Ok(Some((real, Entry::Directory(Directory::Git(directory))))) => {
                    directory.identify(&mut key);
                    pending.extend(references(&tree, &real).await);
                }
                Ok(Some((_, Entry::File(file)))) => file.identify(&mut key).await?,
                // It may be this very path that breaks the render.
                _ => key.add("absent"),
            }
        }
        Ok((tree.revision, key.finish()))
    }
}

/// The paths that a kustomization or a chart in `directory` may name. Its file is read as words, since it may be the one
/// that does not parse. A word that only looks like a path at worst makes a prune wait.
async fn references(tree: &Tree, directory: &str) -> Vec<String> {
    let mut found = BTreeSet::new();
    for name in ["kustomization.yaml", "kustomization.yml", "Kustomization", "Chart.yaml"] {
        let Ok(Some(file)) = tree.optional_file(&path::join(directory, name)).await else { continue };
        let text = file.read().await.unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let words = text.split(|character: char| character.is_whitespace() || "\"',[]{}=".contains(character));
        found.extend(words.filter_map(|word| path::resolve(directory, word.trim_start_matches("file://")).ok()));
    }
    found.into_iter().take(limits::ENTRIES).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_source_is_watched_for_its_directory_and_for_the_value_files_in_its_repository() {
        let files = ["../prod.yaml", "/shared/*.yaml", "$values/shop.yaml"];
        let sources = json!([{"path": "charts/shop", "helm": {"valueFiles": files}}, {"ref": "values"}]);
        let sources: Vec<ApplicationSource> = serde_json::from_value(sources).unwrap();
        assert_eq!(paths(&sources[0], &sources), ["charts/shop", "charts/shop/../prod.yaml", "/shared"]);
        assert_eq!(paths(&sources[1], &sources), ["shop.yaml"]);
    }
}
