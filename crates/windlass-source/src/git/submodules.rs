//! Reads `.gitmodules`. Only `path` and `url` are looked at, so nothing in it can make Git run a command.

use windlass_core::repo_url;

/// The address of the submodule at `path`. One that starts with `./` or `../` is taken from `parent_url`.
pub(super) fn url_of(declarations: &str, path: &str, parent_url: &str) -> Option<String> {
    let mut sections: Vec<(Option<&str>, Option<&str>)> = Vec::new();
    for line in declarations.lines().map(|line| line.trim_start_matches('\u{feff}').trim()) {
        if line.starts_with('[') {
            sections.push((None, None));
        } else if let (Some((key, value)), Some(section)) = (line.split_once('='), sections.last_mut()) {
            match key.trim().to_lowercase().as_str() {
                "path" => section.0 = Some(unquote(value).trim_end_matches('/')),
                "url" => section.1 = Some(unquote(value)),
                _ => {}
            }
        }
    }
    let url = sections.into_iter().rev().find(|section| section.0 == Some(path))?.1?;
    Some(if url.starts_with("./") || url.starts_with("../") { follow(parent_url, url) } else { url.to_owned() })
}

fn unquote(value: &str) -> &str {
    let value = value.trim();
    match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next().unwrap_or_default(),
        None => value.split(['#', ';']).next().unwrap_or_default().trim(),
    }
}

fn follow(base: &str, relative: &str) -> String {
    let (host, path) = match (repo_url::split_scp(base), base.split_once("://")) {
        (Some((login, path)), _) => (format!("{login}:"), path),
        (None, Some((scheme, rest))) => {
            let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
            (format!("{scheme}://{authority}/"), path)
        }
        (None, None) => (String::new(), base),
    };
    let mut names: Vec<&str> = path.trim_end_matches('/').split('/').collect();
    for name in relative.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    host + &names.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_address_is_taken_from_the_parent() {
        let declarations = "[submodule \"a\"]\r\n\tpath = my lib\r\n\tURL = \"../lib.git\" # shared\r\n\
                            [submodule \"b\"]\n\turl = https://example.com/b\n\tpath = b\n";
        for (parent, wanted) in [
            ("https://example.com/team/shop.git/", "https://example.com/team/lib.git"),
            ("git@example.com:shop.git", "git@example.com:lib.git"),
            ("/srv/git/shop", "/srv/git/lib.git"),
        ] {
            assert_eq!(url_of(declarations, "my lib", parent).as_deref(), Some(wanted));
        }
        assert_eq!(url_of(declarations, "b", "").as_deref(), Some("https://example.com/b"));
        assert_eq!(url_of(declarations, "c", ""), None);
    }
}
