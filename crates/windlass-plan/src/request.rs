//! The question that a plan answers.

use serde::Deserialize;
use serde_json::Value;
use windlass_api::Application;
use windlass_core::object::text;
use windlass_core::repo_url;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Request {
    pub repo: String,
    pub revision: String,
    /// Only sources that follow one of these revisions are moved to `revision`. Empty means all.
    pub base: Vec<String>,
}

impl Request {
    /// The same Applications, each at the revision that it follows.
    pub(crate) fn baseline(&self) -> Self {
        Self { revision: String::new(), ..self.clone() }
    }

    fn moves(&self, url: &str, target: &str) -> bool {
        fn short(revision: &str) -> &str {
            Some(revision.trim().trim_start_matches("refs/heads/")).filter(|name| !name.is_empty()).unwrap_or("HEAD")
        }
        repo_url::normalize(url) == repo_url::normalize(&self.repo)
            && (self.base.is_empty() || self.base.iter().any(|base| short(base) == short(target)))
    }

    /// For each source, what to render in place of its own revision, or nothing.
    pub(crate) fn revisions(&self, application: &Application) -> Vec<String> {
        let sources = application.spec.all_sources().iter();
        sources
            .map(|source| {
                if self.moves(&source.repo_url, &source.target_revision) {
                    self.revision.trim().into()
                } else {
                    String::new()
                }
            })
            .collect()
    }

    pub(crate) fn concerns(&self, application: &Application) -> bool {
        application.spec.all_sources().iter().any(|source| self.moves(&source.repo_url, &source.target_revision))
    }

    /// Moves the Git generators, at any depth, to the revision. Returns whether there was one to move.
    pub(crate) fn redirect(&self, generators: &mut Value) -> bool {
        let mut has_moved = false;
        for generator in generators.as_array_mut().into_iter().flatten() {
            if let Some(git) = generator
                .get_mut("git")
                .filter(|git| git.is_object() && self.moves(text(&git["repoURL"]), text(&git["revision"])))
            {
                if !self.revision.is_empty() {
                    git["revision"] = self.revision.trim().into();
                }
                has_moved = true;
            }
            for inner in ["/matrix/generators", "/merge/generators"] {
                has_moved |= generator.pointer_mut(inner).is_some_and(|inner| self.redirect(inner));
            }
        }
        has_moved
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_reads_the_repository_at_a_base_is_moved() {
        let request = Request {
            repo: "https://host/Shop.git".into(),
            revision: "fix".into(),
            base: vec!["main".into(), "HEAD".into()],
        };
        let sources = [("shop", "refs/heads/main"), ("shop/", ""), ("shop", "v1"), ("other", "main")]
            .map(|(name, revision)| json!({"repoURL": format!("https://host/{name}"), "targetRevision": revision}));
        let application = serde_json::from_value(json!({"spec": {"sources": sources}})).unwrap();
        assert_eq!(request.revisions(&application), ["fix", "fix", "", ""]);

        let nested = |revision| json!([{"list": {}}, {"matrix": {"generators": [{"git": {"repoURL": "https://host/shop", "revision": revision}}]}}]);
        let mut generators = nested("main");
        assert!(request.redirect(&mut generators) && generators == nested("fix"));
        assert!(!request.redirect(&mut nested("v1")));
    }
}
