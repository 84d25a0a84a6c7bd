//! Paths inside a tree: relative to its root, with `/` between names, and empty for the root itself.

use crate::error::{Result, SourceError};

pub fn join(directory: &str, name: &str) -> String {
    match (directory, name) {
        ("", only) | (only, "") => only.to_owned(),
        _ => format!("{directory}/{name}"),
    }
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Follows `reference` from `directory` by its text alone. An absolute path, or one that climbs past the root, is refused.
pub fn resolve(directory: &str, reference: &str) -> Result<String> {
    let outside = || SourceError::Outside(reference.to_owned());
    if reference.starts_with('/') {
        return Err(outside());
    }
    let mut names = Vec::new();
    for name in directory.split('/').chain(reference.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop().ok_or_else(outside)?),
            name => names.push(name),
        }
    }
    Ok(names.join("/"))
}

/// The way from `directory` to `path`. It starts with `./` or `../`, so no tool takes it for an address or an option.
pub fn relative(directory: &str, path: &str) -> String {
    let [from, to] = [directory, path].map(|path| path.split('/').filter(|name| !name.is_empty()).collect::<Vec<_>>());
    let shared = from.iter().zip(&to).take_while(|(left, right)| left == right).count();
    let climb = if from.len() == shared { "./".to_owned() } else { "../".repeat(from.len() - shared) };
    climb + &to.into_iter().skip(shared).collect::<Vec<_>>().join("/")
}

/// Whether a directory's entry may have this name. Git's own checks don't keep the others out of a repository.
pub fn is_plain_name(name: &str) -> bool {
    !matches!(name, "" | "." | ".." | ".git") && !name.contains(['/', '\0'])
}

/// The path as a message shows it.
pub fn shown(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resolved_path_never_leaves_the_root_and_relative_leads_back_to_it() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let mut path = |names: &[&'static str]| {
                (0..random.usize(0..5)).map(|_| names[random.usize(..names.len())]).collect::<Vec<_>>().join("/")
            };
            let (directory, reference) = (path(&["a", "b"]), path(&["a", "b", "..", ".", ""]));
            if let Ok(resolved) = resolve(&directory, &reference) {
                assert!(resolved.is_empty() || resolved.split('/').all(is_plain_name), "{directory} + {reference}");
                assert_eq!(resolve(&directory, &relative(&directory, &resolved)).unwrap(), resolved);
            }
        }
        assert!(resolve("a", "../../a").is_err() && resolve("a", "/a").is_err());
    }
}
