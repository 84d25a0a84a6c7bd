//! The variables that parameters may refer to. They are expanded here, and are the only ones: not the process's.

use windlass_api::ApplicationSource;

use crate::RenderRequest;
use crate::address::Address;

#[derive(Clone)]
pub(super) struct BuildEnvironment(pub Vec<(&'static str, String)>);

impl BuildEnvironment {
    pub fn new(request: &RenderRequest, source: &ApplicationSource, revision: &str) -> Self {
        let short = |length| revision.chars().take(length).collect();
        let without_password = Address::parse(&source.repo_url).ok().filter(|address| address.login.is_some());
        Self(vec![
            ("ARGOCD_APP_NAME", request.app_name.clone()),
            ("ARGOCD_APP_NAMESPACE", request.destination_namespace.clone()),
            ("ARGOCD_APP_PROJECT_NAME", request.project.metadata.name.clone()),
            ("ARGOCD_APP_REVISION", revision.to_owned()),
            ("ARGOCD_APP_REVISION_SHORT", short(7)),
            ("ARGOCD_APP_REVISION_SHORT_8", short(8)),
            ("ARGOCD_APP_SOURCE_PATH", source.path.clone()),
            (
                "ARGOCD_APP_SOURCE_REPO_URL",
                without_password.map_or_else(|| source.repo_url.clone(), |address| address.url),
            ),
            ("ARGOCD_APP_SOURCE_TARGET_REVISION", source.target_revision.clone()),
        ])
    }

    /// Replaces `$NAME` and `${NAME}`, an unknown name by nothing. `$$` is one `$`.
    pub fn expand(&self, mut text: &str) -> String {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once('$') {
            expanded += before;
            let (name, after) = split_name(rest);
            expanded += match name {
                None | Some("$") => "$",
                Some(name) => self.0.iter().find(|(known, _)| *known == name).map_or("", |(_, value)| value),
            };
            text = after;
        }
        expanded + text
    }
}

/// The name at the start of `text`, as a shell reads it after a `$`, and what follows it.
fn split_name(text: &str) -> (Option<&str>, &str) {
    if let Some(braced) = text.strip_prefix('{') {
        return braced.split_once('}').map_or((Some(""), braced), |(name, after)| (Some(name), after));
    }
    let length = if text.starts_with(|c: char| c.is_ascii_digit() || "*#$@!?-".contains(c)) {
        1
    } else {
        text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len())
    };
    let (name, after) = text.split_at(length);
    ((length > 0).then_some(name), after)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_expanded_once() {
        let environment = BuildEnvironment(vec![("A", "one".into()), ("B", "$A".into())]);
        for (text, wanted) in [
            ("$A-${A}x", "one-onex"),
            ("$$A", "$A"),
            ("$B", "$A"),
            ("$Ax$HOME.", "."),
            ("5$ $é$", "5$ $é$"),
            ("$12", "2"),
            ("${A", "A"),
        ] {
            assert_eq!(environment.expand(text), wanted, "{text}");
        }
    }
}
