//! Tells what a kustomization's `resources` mean: a path, a file on the web, or a directory of another repository.

use windlass_core::repo_url;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct RemoteBase {
    pub url: String,
    pub directory: String,
    pub revision: String,
    /// Nothing in the address says that it is Git's, so it is first tried as that of a file.
    pub may_be_file: bool,
}

/// `None` for a path.
pub(super) fn parse(reference: &str) -> Option<RemoteBase> {
    let forced = reference.strip_prefix("git::");
    let reference = forced.unwrap_or(reference);
    let (location, query) = reference.split_once('?').unwrap_or((reference, ""));
    let (host, path) = if let Some((scheme, rest)) = location.split_once("://") {
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        (format!("{scheme}://{authority}/"), path)
    } else if let Some((login, path)) = repo_url::split_scp(location) {
        (format!("{login}:"), path)
    } else if let Some(path) = location.strip_prefix("git@github.com/") {
        ("git@github.com:".to_owned(), path)
    } else {
        ("https://github.com/".to_owned(), location.strip_prefix("github.com")?.strip_prefix(['/', ':'])?)
    };
    let parameter =
        |name| url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value);
    let revision = parameter("ref").or_else(|| parameter("version")).unwrap_or_default().into_owned();

    // The repository's name ends after `_git/NAME`, before `//`, after `.git`, or else after two segments.
    let after_segments = |start: usize, count: usize| {
        path.match_indices('/').map(|(position, _)| position).filter(|position| *position >= start).nth(count - 1)
    };
    let marked = (path.find("_git/").map(|position| after_segments(position, 2).unwrap_or(path.len())))
        .or_else(|| path.find("//"))
        .or_else(|| format!("{path}/").find(".git/").map(|position| position + ".git".len()));
    let unmarked = || if host.starts_with("file:") { None } else { after_segments(0, 2) };
    let (repository, directory) = path.split_at(marked.or_else(unmarked).unwrap_or(path.len()));
    let names_file = [".yaml", ".yml", ".json"].iter().any(|ending| path.ends_with(ending));
    let may_be_file =
        location.starts_with("http") && (names_file || (forced.is_none() && marked.is_none() && revision.is_empty()));
    Some(RemoteBase {
        url: host + repository,
        directory: directory.trim_matches('/').to_owned(),
        revision,
        may_be_file,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_split_into_repository_directory_and_revision() {
        for (reference, url, directory, revision) in [
            ("https://example.com/a/b/c//base/x?ref=v1&timeout=9", "https://example.com/a/b/c", "base/x", "v1"),
            ("git::https://example.com/shop.git/base?version=v2", "https://example.com/shop.git", "base", "v2"),
            ("github.com/team/shop/base?ref=a%2Fb", "https://github.com/team/shop", "base", "a/b"),
            ("git@example.com:team/shop.git", "git@example.com:team/shop.git", "", ""),
            ("ssh://git@example.com:22/team/shop/base", "ssh://git@example.com:22/team/shop", "base", ""),
            ("https://example.com/org/team/_git/shop/base", "https://example.com/org/team/_git/shop", "base", ""),
            ("file:///srv/git/shop//base", "file:///srv/git/shop", "base", ""),
        ] {
            let wanted = RemoteBase {
                url: url.into(),
                directory: directory.into(),
                revision: revision.into(),
                may_be_file: false,
            };
            assert_eq!(parse(reference), Some(wanted));
        }
        assert!(parse("https://example.com/releases/all.yaml?ref=v1").unwrap().may_be_file);
        assert!(["../base", "web@2.yaml", "github.company/x"].into_iter().all(|path| parse(path).is_none()));
    }
}
