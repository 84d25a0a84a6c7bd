//! Cookies. A value too long for one is `COUNT:PART` in `NAME`, and goes on in `NAME-1`, `NAME-2` and so on.

use std::collections::HashMap;

use http::header::{COOKIE, SET_COOKIE};
use http::{HeaderMap, HeaderValue};
use secrecy::SecretString;

use super::{Encrypted, Request, Response, header_text};
use crate::Server;

pub const SESSION: &str = "argocd.token";
/// Holds a single sign-on while the browser is away at the provider.
pub const SIGN_ON: &str = "windlass.sign-on";
/// Holds, encrypted, the access and refresh tokens that came with the session's.
pub const GRANT: &str = "windlass.grant";
const PART_BYTES: usize = 3900;

/// Sets cookies that no script can read, and that other sites' requests do not carry.
pub struct Jar {
    is_secure: bool,
    path: String,
    present: Vec<String>,
}

fn all(headers: &HeaderMap) -> HashMap<&str, &str> {
    let pairs = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(';'));
    pairs.filter_map(|pair| pair.trim().split_once('=')).collect()
}

pub fn get(headers: &HeaderMap, name: &str) -> Option<SecretString> {
    let cookies = all(headers);
    let first = cookies.get(name).filter(|value| !value.is_empty())?;
    let (count, first) = first.split_once(':').unwrap_or(("1", first));
    let rest = (1..count.parse::<u8>().ok()?).map(|index| cookies.get(format!("{name}-{index}").as_str()).copied());
    std::iter::once(Some(first)).chain(rest).collect::<Option<String>>().map(SecretString::from)
}

/// The request's cookies without this server's own.
pub fn of_others(headers: &HeaderMap) -> Option<HeaderValue> {
    let others =
        all(headers).into_iter().filter(|(name, _)| ![SESSION, SIGN_ON, GRANT].iter().any(|own| name.starts_with(own)));
    let others: Vec<_> = others.map(|(name, value)| format!("{name}={value}")).collect();
    HeaderValue::try_from(others.join("; ")).ok().filter(|others| !others.is_empty())
}

impl Jar {
    pub fn of(server: &Server, request: &Request) -> Self {
        let is_secure = request.extensions().get::<Encrypted>().is_some()
            || header_text(request.headers(), "x-forwarded-proto") == "https"
            || server.config().has_origin(&format!("https://{}", super::host(request)));
        let path = Some(server.site().base_href.as_str()).filter(|path| !path.is_empty()).unwrap_or("/").to_owned();
        Self { is_secure, path, present: all(request.headers()).into_keys().map(str::to_owned).collect() }
    }

    /// An empty value removes the cookie.
    pub fn set(&self, response: &mut Response, name: &str, value: &str) {
        let parts: Vec<_> = value.as_bytes().chunks(PART_BYTES).map(String::from_utf8_lossy).collect();
        let named = parts.iter().enumerate().map(|(index, part)| match (index, parts.len()) {
            (0, 1) => (name.to_owned(), part.to_string()),
            (0, count) => (name.to_owned(), format!("{count}:{part}")),
            _ => (format!("{name}-{index}"), part.to_string()),
        });
        let is_part = |other: &&String| other.strip_prefix(name).is_some_and(|rest| rest.starts_with('-'));
        let earlier = self.present.iter().filter(is_part).map(String::as_str).chain([name]);
        let mut cookies: HashMap<String, String> = earlier.map(|name| (name.into(), "; Max-Age=0".into())).collect();
        cookies.extend(named);
        let (path, secure) = (&self.path, if self.is_secure { "; Secure" } else { "" });
        for (name, value) in cookies {
            if let Ok(line) =
                HeaderValue::try_from(format!("{name}={value}; Path={path}; HttpOnly; SameSite=Lax{secure}"))
            {
                response.headers_mut().append(SET_COOKIE, line);
            }
        }
    }
}
