use std::path::PathBuf;

use super::page::{self, Page, root};

/// The file that a link leads to, from the root of the repository, if it exists.
fn target(page: &Page, link: &str) -> Option<PathBuf> {
    let file = link.split('#').next().unwrap();
    if file.is_empty() {
        return Some(page.path.clone());
    }
    let path = root().join(&page.path).with_file_name(file).canonicalize().ok()?;
    Some(path.strip_prefix(root()).ok()?.to_owned())
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let (pages, mut broken) = (page::all(), Vec::new());
    for page in &pages {
        for link in page.links().iter().filter(|link| !link.starts_with("https://")) {
            let has_heading = |path: PathBuf| match link.split_once('#') {
                Some((_, anchor)) => pages.iter().any(|to| to.path == path && to.anchors().iter().any(|a| a == anchor)),
                None => true,
            };
            if !target(page, link).is_some_and(has_heading) {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn an_index_lists_every_page() {
    let pages = page::all();
    let indexes = pages.iter().filter(|page| page.path.starts_with("docs") && page.path.ends_with("README.md"));
    let listed: Vec<_> =
        indexes.flat_map(|index| index.links().into_iter().filter_map(|link| target(index, &link))).collect();
    let paths = pages.iter().map(|page| &page.path);
    let mut missing: Vec<_> = paths.filter(|path| path.starts_with("docs") && !listed.contains(path)).collect();
    missing.retain(|path| path.as_os_str() != "docs/README.md");
    assert!(missing.is_empty(), "add these to docs/README.md: {missing:?}");
}
