//! The places where the hosts name the repository. The rest of a payload is skipped, not held.

use serde::Deserialize;
use serde_json::value::RawValue;
use windlass_core::push::Push;

const MAX_CLONE_LINKS: usize = 8;
/// The files of a push only decide who looks first, so a longer list of commits is not worth its memory.
const MAX_COMMITS_BYTES: usize = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Payload<'a> {
    #[serde(borrow)]
    repository: Option<Repository<'a>>,
    /// GitLab's word for the repository.
    project: Option<Repository<'a>>,
    /// Azure DevOps has the repository in this.
    resource: Option<Holder<'a>>,
    event_type: Option<String>,
    /// And Bitbucket Server in this.
    pull_request: Option<PullRequest<'a>>,
    commits: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Holder<'a> {
    #[serde(borrow)]
    repository: Option<Repository<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PullRequest<'a> {
    #[serde(borrow)]
    to_ref: Option<Holder<'a>>,
}

/// As GitHub, GitLab and Gitea send it.
#[derive(Deserialize)]
struct Commit {
    added: Option<Vec<String>>,
    modified: Option<Vec<String>>,
    removed: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Repository<'a> {
    html_url: Option<String>,
    web_url: Option<String>,
    clone_url: Option<String>,
    ssh_url: Option<String>,
    git_ssh_url: Option<String>,
    #[serde(rename = "remoteUrl")]
    remote_url: Option<String>,
    links: Option<Links>,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    full_name: Option<String>,
    path_with_namespace: Option<String>,
    name: Option<String>,
    slug: Option<String>,
    project: Option<Project>,
}

#[derive(Deserialize)]
struct Project {
    key: Option<String>,
    name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Links {
    html: Option<Link>,
    clone: Vec<Link>,
}

#[derive(Deserialize)]
struct Link {
    href: String,
}

impl<'a> Payload<'a> {
    pub fn is_of_pull_request(&self) -> bool {
        self.event_type.as_ref().is_some_and(|event| event.starts_with("git.pullrequest."))
    }

    fn repositories(self) -> impl Iterator<Item = Repository<'a>> {
        let held = [self.resource, self.pull_request.and_then(|pull| pull.to_ref)].into_iter().flatten();
        [self.repository, self.project].into_iter().chain(held.map(|holder| holder.repository)).flatten()
    }

    pub fn push(self) -> Push {
        let commits = self.commits.map(RawValue::get).filter(|commits| commits.len() <= MAX_COMMITS_BYTES);
        let commits: Vec<Commit> = commits.and_then(|commits| serde_json::from_str(commits).ok()).unwrap_or_default();
        let lists = commits.iter().flat_map(|commit| [&commit.added, &commit.modified, &commit.removed]);
        let files: Vec<&str> = lists.flatten().flatten().map(String::as_str).collect();
        let urls: Vec<String> = self.repositories().flat_map(Repository::urls).collect();
        Push::new(urls.iter().map(String::as_str), files)
    }

    pub fn pull_requests(self) -> Push {
        Push::of_pull_requests(self.repositories().flat_map(Repository::names))
    }
}

impl Repository<'_> {
    fn urls(self) -> impl Iterator<Item = String> {
        let Links { html, clone } = self.links.unwrap_or_default();
        let links = html.into_iter().chain(clone.into_iter().take(MAX_CLONE_LINKS)).map(|link| link.href);
        let named = [self.html_url, self.web_url, self.clone_url, self.ssh_url, self.git_ssh_url, self.remote_url];
        named.into_iter().flatten().chain(links)
    }

    /// What a generator may call it. GitLab's project goes by its number too.
    fn names(self) -> impl Iterator<Item = String> {
        let number = self.path_with_namespace.as_ref().and(self.id).map(|id| id.get().to_owned());
        let in_project = self.project.and_then(|project| project.key.or(project.name)).zip(self.slug.or(self.name));
        let whole = self.full_name.or(self.path_with_namespace);
        number.into_iter().chain(whole.or(in_project.map(|(project, name)| format!("{project}/{name}"))))
    }
}
