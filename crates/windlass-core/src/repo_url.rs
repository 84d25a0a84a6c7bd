//! How two spellings of one repository are recognised.

/// The form in which repository addresses, and patterns of them, are compared. It is not itself an address.
///
/// Case, a final `/` or `.git`, and the choice between `ssh://git@host/path` and `git@host:path` make no difference.
pub fn normalize(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let url = url.trim_end_matches('/');
    let url = url.strip_suffix(".git").unwrap_or(url);
    match (url.strip_prefix("ssh://"), split_scp(url)) {
        (Some(rest), _) => rest.to_owned(),
        (None, Some((login, ""))) => login.to_owned(),
        (None, Some((login, path))) => format!("{login}/{}", path.trim_start_matches('/')),
        (None, None) => url.to_owned(),
    }
}

/// Splits `user@host:path` into `user@host` and `path`.
pub fn split_scp(url: &str) -> Option<(&str, &str)> {
    url.split_once(':').filter(|(login, _)| login.contains('@') && !login.contains('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_repository_agree() {
        for (left, right) in [
            ("https://Git.example.com/Team/shop.git", " https://git.example.com/team/shop/ "),
            ("git@example.com:team/shop.git", "ssh://git@example.com/team/shop"),
            ("git@example.com:/team/*", "ssh://git@example.com/team/*"),
        ] {
            assert_eq!(normalize(left), normalize(right));
        }
    }

    #[test]
    fn another_scheme_port_or_path_is_another_repository() {
        for (left, right) in [
            ("https://example.com/shop", "http://example.com/shop"),
            ("https://example.com/shop", "https://example.com:8443/shop"),
            ("ssh://git@example.com:22/shop", "git@example.com:22/shop"),
            ("https://example.com/shop", "https://example.com/shop.github"),
        ] {
            assert_ne!(normalize(left), normalize(right));
        }
    }
}
