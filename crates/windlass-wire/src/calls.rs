//! The calls, and which of them a REST request means.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use matchit::Router;
use percent_encoding::percent_decode_str;

static CALLS: &[Call] = include!(concat!(env!("OUT_DIR"), "/calls.rs"));

/// A router for each verb, so that `POST applicationsets/generate` does not hide the ApplicationSet of that name.
static ROUTERS: LazyLock<BTreeMap<&str, Router<&Call>>> = LazyLock::new(|| {
    let mut routers: BTreeMap<_, Router<_>> = BTreeMap::new();
    for call in CALLS {
        for pattern in call.paths.iter().flat_map(|path| patterns(path)) {
            // Some calls have a second name with the same route. A test checks that no other is refused.
            let _ = routers.entry(call.verb).or_default().insert(pattern, call);
        }
    }
    routers
});

/// The further segments of a path may be none.
fn patterns(path: &str) -> Vec<String> {
    match path.strip_suffix("=**}").and_then(|rest| rest.rsplit_once("/{")) {
        Some((start, name)) => vec![format!("{start}/{{*{name}}}"), format!("{start}/"), start.to_owned()],
        None => vec![path.to_owned()],
    }
}

#[derive(Debug)]
pub struct Call {
    /// As the registry knows it.
    pub name: &'static str,
    pub grpc_path: &'static str,
    pub request: &'static str,
    pub reply: &'static str,
    pub is_stream: bool,
    /// Over gRPC, its client sends any number of messages.
    pub takes_stream: bool,
    pub verb: &'static str,
    /// None for a call that only gRPC has.
    pub paths: &'static [&'static str],
    /// The field that a REST body fills, or `*` for the whole request.
    pub body: Option<&'static str>,
}

pub struct Routed {
    pub call: &'static Call,
    /// The dotted name and the value of each field that the path gives.
    pub parameters: Vec<(String, String)>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum NoRoute {
    Path,
    /// The path takes other verbs.
    Verb,
}

impl Call {
    pub fn may_change_something(&self) -> bool {
        // These are POSTs only because their questions do not fit in a query.
        const QUESTIONS: &[&str] =
            &["application.GetManifestsWithFiles", "insight.SyncPlan", "permission.Check", "repository.GetAppDetails"];
        self.verb != "GET" && !QUESTIONS.contains(&self.name)
    }
}

pub fn calls() -> &'static [Call] {
    CALLS
}

/// Segments are decoded after the path is split, so a repository's URL can be one.
pub fn route(verb: &str, path: &str) -> Result<Routed, NoRoute> {
    let Some(found) = ROUTERS.get(verb).and_then(|router| router.at(path).ok()) else {
        return Err(if ROUTERS.values().any(|router| router.at(path).is_ok()) { NoRoute::Verb } else { NoRoute::Path });
    };
    let decoded = |(name, text): (&str, &str)| (name.to_owned(), percent_decode_str(text).decode_utf8_lossy().into());
    let parameters: Vec<(String, String)> = found.params.iter().map(decoded).collect();
    if parameters.iter().any(|(_, text)| text.is_empty()) {
        Err(NoRoute::Path)
    } else {
        Ok(Routed { call: found.value, parameters })
    }
}
