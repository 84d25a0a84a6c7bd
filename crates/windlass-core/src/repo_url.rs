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

/// What a repository's web page, its HTTPS address and its SSH address have in common: the host and the path.
/// It takes what [`normalize`] gives. Different servers can agree in it, so it must never decide on access.
pub fn location(normalized: &str) -> String {
    let rest = normalized.split_once("://").map_or(normalized, |(_, rest)| rest);
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    let host = ["ssh.", "altssh."].iter().find_map(|prefix| host.strip_prefix(prefix)).unwrap_or(host);
    match host {
        "dev.azure.com" => format!("{host}/{}", path.strip_prefix("v3/").unwrap_or(path).replace("/_git/", "/")),
        _ => format!("{host}/{path}"),
    }
}

/// What an HTTP client asks for: the address without its login, a default port, or `.` and `..` segments.
pub fn resolved(url: &str) -> Option<String> {
    let mut url = url::Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    url.set_username("").and(url.set_password(None)).ok()?;
    Some(url.into())
}

/// Splits `user@host:path` into `user@host` and `path`.
pub fn split_scp(url: &str) -> Option<(&str, &str)> {
    url.split_once(':').filter(|(login, _)| login.contains('@') && !login.contains('/'))
}

/// The same for every address of one repository, whether it is reached over SSH or HTTPS.
pub fn identity(url: &str) -> String {
    location(&normalize(url)).to_string()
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
    fn a_web_page_locates_the_addresses_of_its_repository_only() {
        let located = |url| location(&normalize(url));
        for (page, address, is_same) in [
            ("https://example.com/Team/shop", "git@example.com:team/shop.git", true),
            ("https://example.com/team/shop", "ssh://git@ssh.example.com:443/team/shop.git", true),
            ("https://example.com/team/shop", "http://ci@example.com:8080/team/shop/", true),
            ("https://dev.azure.com/org/team/_git/shop", "git@ssh.dev.azure.com:v3/org/team/shop", true),
            ("https://example.com/team/shop", "https://example.com/team/shop-old", false),
            ("https://example.com/team/shop", "https://example.org/team/shop", false),
        ] {
            assert_eq!(located(page) == located(address), is_same, "{page} and {address}");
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
