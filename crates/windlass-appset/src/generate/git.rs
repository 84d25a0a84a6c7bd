//! The Git generator. It reads from the fetch that Applications use.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use windlass_api::GitGenerator;
use windlass_core::applicationset::git::{self, Globbing, Selection};
use windlass_core::project::matches_namespace;
use windlass_source::{Freshness, GitTree, Listing};

use super::tree::Bounded;
use super::{Answer, GeneratorError, Result, Run};

/// The directories or files of each repository and revision. A matrix may ask for them once for each of its rows, and
/// must see one commit throughout.
pub type Listings = HashMap<(String, String, bool), (GitTree, Vec<String>)>;

impl Run<'_> {
    pub(super) async fn git(&mut self, generator: &GitGenerator) -> Result<Answer> {
        let wants_directories = !generator.directories.is_empty();
        let selection = match (wants_directories, generator.files.is_empty()) {
            (true, _) if self.request.parameters.hidden_directories => {
                Selection::new(&generator.directories, Globbing::Directories)?.with_hidden_directories()
            }
            (true, _) => Selection::new(&generator.directories, Globbing::Directories)?,
            (false, true) => return Err(GeneratorError::malformed("has neither directories nor files")),
            _ if self.generators.options.new_git_file_globbing => {
                Selection::new(&generator.files, Globbing::DoubleStar)?
            }
            _ => Selection::new(&generator.files, Globbing::Pathspec)?,
        };
        let project = self.project_for_credentials()?;
        self.needs.repositories.insert(generator.repo_url.clone());
        let (tree, paths) =
            match self.listings.entry((generator.repo_url.clone(), generator.revision.clone(), wants_directories)) {
                Entry::Occupied(listed) => listed.into_mut(),
                Entry::Vacant(slot) => {
                    let (sources, freshness) = (&self.generators.sources, Freshness::Since(self.request.since));
                    let key_ids =
                        self.request.project.map(|project| project.spec.signature_key_ids()).unwrap_or_default();
                    let tree = sources
                        .signed_git_tree(&generator.repo_url, &generator.revision, &project, key_ids, freshness)
                        .await?;
                    let tree = tree.with_submodules(self.request.parameters.submodules);
                    // The new globbing looks at a checkout, where a symlink leads on; the old one asks Git.
                    let through_linked_directories = self.generators.options.new_git_file_globbing;
                    let files = Listing::FilesAndBrokenLinks { through_linked_directories };
                    let paths = tree.list(if wants_directories { Listing::Directories } else { files }).await?;
                    slot.insert((tree, paths))
                }
            };
        let (prefix, mut found) = (&generator.path_param_prefix, Bounded::default());
        for path in paths.iter().filter(|path| selection.selects(path)) {
            if wants_directories {
                found.push(git::directory(path, prefix, &self.renderer))?;
            } else {
                let content = tree.read(path).await?;
                git::file(path, &content, prefix, &self.renderer)?.into_iter().try_for_each(|one| found.push(one))?;
            }
        }
        Ok(Answer { parameters: found.all, gap: None })
    }

    /// The project whose repository Secrets may be used; empty for those of no project.
    fn project_for_credentials(&self) -> Result<String> {
        let Some(project) = self.request.project else { return Ok(String::new()) };
        let name = &project.metadata.name;

        let namespace = &self.request.set.metadata.namespace;
        let is_admitted = project.spec.source_namespaces.iter().any(|rule| matches_namespace(rule, namespace));
        if *namespace != self.generators.control_namespace && !is_admitted {
            return Err(GeneratorError::Forbidden(format!(
                "the project {name} lacks {namespace} in its sourceNamespaces"
            )));
        }
        Ok(name.clone())
    }
}
