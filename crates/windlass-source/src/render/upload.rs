//! Renders files that a client has sent, in place of a repository's. The result is only ever shown.
//!
//! Whoever writes the files can have a template print all that the render reads. So it decrypts nothing, and for someone
//! who may only read the Application it has no credentials and no plugins either.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use windlass_api::ApplicationSource;
use windlass_core::repo_url;

use super::{fetch, locate, render_trees};
use crate::credentials::Secrets;
use crate::digest::sha256_hex;
use crate::error::{Result, SourceError};
use crate::job::Job;
use crate::remote::wire::Base64;
use crate::request::{SourceRequest, Topic};
use crate::tree::{Tree, archive};
use crate::{RenderRequest, Rendered, Sources, limits};

const NAME: &str = "the upload";

/// What the sender may do to the Application.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Uploader {
    Reader,
    /// They could as well point it at anything that its project permits.
    Editor,
}

pub struct Upload {
    /// A gzipped tar archive of the repository's root.
    pub archive: Vec<u8>,
    pub uploader: Uploader,
}

impl Sources {
    pub async fn render_upload(&self, request: RenderRequest, upload: Upload) -> Result<Rendered> {
        let Upload { archive, uploader } = upload;
        if let Some(limit) = self.parameters().max_upload_bytes.filter(|limit| archive.len() > *limit) {
            return Err(SourceError::too_large(NAME, limit));
        }
        let (project, freshness) = (request.project.clone(), request.freshness);
        self.ask(RenderUpload { request, archive: Base64(archive), uploader }, &project.metadata.name, freshness).await
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct RenderUpload {
    request: RenderRequest,
    archive: Base64,
    uploader: Uploader,
}

/// For each source, whether the upload stands for it. It is the first Git repository, or else the first source.
fn replaced(sources: &[ApplicationSource]) -> Vec<bool> {
    let repository = |source: &ApplicationSource| {
        let url = repo_url::normalize(&source.repo_url);
        (source.chart.is_empty() && !url.starts_with("oci://")).then_some(url)
    };
    let first = sources.iter().find_map(repository);
    let is_replaced = |(index, source)| if first.is_some() { repository(source) == first } else { index == 0 };
    sources.iter().enumerate().map(is_replaced).collect()
}

impl SourceRequest for RenderUpload {
    const NAME: &'static str = "RenderUpload";
    type Answer = Rendered;

    fn topic(&self) -> Topic<'_> {
        self.request.sources.first().map(Topic::source).unwrap_or_default()
    }

    async fn answer(&self, job: Job) -> Result<Rendered> {
        let Self { request, archive: Base64(bytes), uploader } = self;
        let secrets = match uploader {
            Uploader::Reader => Secrets::default(),
            Uploader::Editor => job.settings.secrets.clone(),
        };
        let settings = Arc::new(job.settings.without_keys(secrets));
        let job = Arc::new(Job { settings, project: Some(request.project.clone()), uploader: Some(*uploader), ..job });

        let mut others = Vec::new();
        for (index, (source, is_replaced)) in request.sources.iter().zip(replaced(&request.sources)).enumerate() {
            let fetching = fetch(&job, source, request.revision(index), &[]);
            others.push(if is_replaced { None } else { Some(fetching.await.map_err(locate(request, index))?) });
        }
        let _permit = job.shared.archives.acquire().await;
        let max_bytes = job.parameters.max_unpacked_upload_bytes.unwrap_or(usize::MAX).min(limits::UPLOAD_BYTES);
        let root = archive::unpack(NAME, bytes, true, max_bytes)?;
        // Renders of trees with one name and revision may be merged, so the name has the digest.
        let name = format!("{NAME} {:.32}", sha256_hex(bytes));
        let tree = |(index, other): (usize, Option<super::Fetched>)| match other {
            Some(other) => other.into_tree().map_err(locate(request, index)),
            None => {
                let revision = request.revision(index).to_owned();
                Ok(Tree { root: root.clone(), revision, name: name.clone(), remote: None })
            }
        };
        let trees = others.into_iter().enumerate().map(tree).collect::<Result<Vec<_>>>()?;
        render_trees(&job, request, &trees).await
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_upload_stands_for_the_first_git_repository_or_else_the_first_source() {
        let (chart, artifact) = (json!({"repoURL": "https://c", "chart": "web"}), json!({"repoURL": "oci://r/a"}));
        let git = |url| json!({"repoURL": url});
        let of = |sources| replaced(&serde_json::from_value::<Vec<_>>(sources).unwrap());
        let mixed = json!([chart, git("https://g/a.git"), git("https://g/b"), git("https://g/a"), artifact]);
        assert_eq!(of(mixed), [false, true, false, true, false]);
        assert_eq!(of(json!([chart, artifact])), [true, false]);
    }
}
