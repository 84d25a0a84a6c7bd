//! The address of a repository, a registry or a file, taken apart and checked.

use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use secrecy::SecretString;
use url::Url;
use windlass_core::repo_url;

use crate::error::{Result, SourceError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scheme {
    Http,
    Https,
    Ssh,
    /// Git's own protocol, without authentication.
    Git,
    Oci,
    Local,
}

#[derive(Clone, Debug)]
pub(crate) struct Address {
    /// The address without a login for HTTP. This is what tools, messages and metrics get.
    pub url: String,
    pub scheme: Scheme,
    pub host: String,
    pub port: Option<u16>,
    /// A user name and password that were written in the address.
    pub login: Option<(SecretString, SecretString)>,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let refuse = |reason: &str| SourceError::Address { url: without_login(text), reason: reason.to_owned() };
        if text.starts_with('-') || text.contains(|c: char| c.is_control() || c == '\\') {
            return Err(refuse("it starts with '-', or holds a backslash or a control character"));
        }
        if text.starts_with('/') || text.starts_with("file://") {
            return Ok(Self {
                url: text.to_owned(),
                scheme: Scheme::Local,
                host: String::new(),
                port: None,
                login: None,
            });
        }
        // Projects and credentials are matched by prefix, which `..` would defeat.
        if percent_decode_str(text).decode_utf8_lossy().split(['/', ':']).any(|segment| segment == "..") {
            return Err(refuse("it holds '..'"));
        }
        let scp = repo_url::split_scp(text).map(|(login, _)| format!("ssh://{login}"));
        let mut url = Url::parse(scp.as_deref().unwrap_or(text)).map_err(|error| {
            refuse(&format!("{error}; write it as https://HOST/PATH, USER@HOST:PATH or oci://HOST/PATH"))
        })?;
        let scheme = match url.scheme() {
            "http" => Scheme::Http,
            "https" => Scheme::Https,
            "ssh" => Scheme::Ssh,
            "git" => Scheme::Git,
            "oci" => Scheme::Oci,
            _ => return Err(refuse("its scheme is none of https, http, ssh, git, oci and file")),
        };
        let host = url.host_str().ok_or_else(|| refuse("it names no host"))?.to_lowercase();
        let port = url.port();
        if matches!(scheme, Scheme::Ssh | Scheme::Git) {
            if url.password().is_some() {
                return Err(refuse("SSH takes a key from a repository Secret, and no password"));
            }
            return Ok(Self { url: text.to_owned(), scheme, host, port, login: None });
        }
        let decode = |part: &str| SecretString::from(percent_decode_str(part).decode_utf8_lossy().into_owned());
        let has_login = !url.username().is_empty() || url.password().is_some();
        let login = has_login.then(|| (decode(url.username()), decode(url.password().unwrap_or_default())));
        let _ = (url.set_username(""), url.set_password(None));
        Ok(Self { url: url.into(), scheme, host, port, login })
    }

    /// As [`Address::parse`], where an address without a scheme is that of an OCI registry.
    pub fn parse_registry(text: &str) -> Result<Self> {
        if text.contains("://") { Self::parse(text) } else { Self::parse(&format!("oci://{}", text.trim())) }
    }

    pub fn is_http(&self) -> bool {
        matches!(self.scheme, Scheme::Http | Scheme::Https)
    }

    pub fn same_origin(&self, other: &Self) -> bool {
        (self.scheme, &self.host, self.port) == (other.scheme, &other.host, other.port)
    }

    /// `HOST` or `HOST:PORT`.
    pub fn authority(&self) -> String {
        self.port.map_or_else(|| self.host.clone(), |port| format!("{}:{port}", self.host))
    }

    /// What follows the host, without slashes around it.
    pub fn path(&self) -> &str {
        let after_host = || self.url.split_once("://")?.1.split_once('/');
        repo_url::split_scp(&self.url).or_else(after_host).map_or("", |(_, path)| path.trim_matches('/'))
    }

    /// The address without its query, which may hold a token.
    pub fn shown(&self) -> &str {
        self.url.split('?').next().unwrap_or_default().trim_end_matches('/')
    }

    /// The real path of a local repository, if it lies in one of `allowed_roots`.
    pub fn local_path(&self, allowed_roots: &[PathBuf]) -> Result<PathBuf> {
        let path = match self.url.strip_prefix("file://") {
            Some(path) => percent_decode_str(path).decode_utf8_lossy(),
            None => self.url.as_str().into(),
        };
        let is_allowed = |path: &PathBuf| {
            allowed_roots.iter().any(|root| root.canonicalize().is_ok_and(|root| path.starts_with(root)))
        };
        let real = PathBuf::from(&*path).canonicalize().ok().filter(is_allowed);
        real.ok_or_else(|| SourceError::LocalRepository(self.url.clone()))
    }
}

/// Makes an address fit for a message, even one that does not parse.
pub(crate) fn without_login(text: &str) -> String {
    let text = text.split('?').next().unwrap_or_default();
    match (text.split_once("://"), text.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, rest))) => format!("{scheme}://{rest}"),
        (None, Some((login, rest))) if login.contains(':') => rest.to_owned(),
        _ => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_taken_apart() {
        for (text, scheme, authority, path) in [
            ("https://ann:pw@Git.example.com/team/shop.git", Scheme::Https, "git.example.com", "team/shop.git"),
            ("git@example.com:team/shop.git", Scheme::Ssh, "example.com", "team/shop.git"),
            ("ssh://git@example.com:2222/shop", Scheme::Ssh, "example.com:2222", "shop"),
            ("oci://example.com:5000/charts/", Scheme::Oci, "example.com:5000", "charts"),
        ] {
            let address = Address::parse(text).unwrap();
            assert_eq!((address.scheme, address.authority().as_str(), address.path()), (scheme, authority, path));
            assert!(!address.url.contains("pw"));
        }
    }

    #[test]
    fn what_git_would_take_for_an_option_a_command_or_another_path_is_refused_without_its_password() {
        for text in [
            "--upload-pack=x",
            "ext::sh -c x",
            "../beside",
            "https://ann:hunter2@example.com/ours/../theirs",
            "https://example.com/ours/%2e%2e/theirs",
            "https://ann:hunter2@example.com:port/",
            "ann:hunter2@example.com/shop",
            "ssh://ann:hunter2@example.com/shop",
        ] {
            assert!(!Address::parse(text).unwrap_err().to_string().contains("hunter2"), "{text}");
        }
    }
}
