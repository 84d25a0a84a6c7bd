//! The calls, read from `calls.txt`, and which of them a REST path means.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;

use super::schema::lines;

static CALLS: LazyLock<Vec<Call>> = LazyLock::new(|| {
    let (mut calls, mut service) = (Vec::new(), ("", ""));
    for line in lines(include_str!("calls.txt")) {
        match *line.split_whitespace().collect::<Vec<_>>() {
            [short_name, grpc_name] => service = (short_name, grpc_name),
            [method, request, reply, verb, paths, ref body @ ..] => calls.push(Call {
                name: format!("{}.{method}", service.0),
                grpc_path: format!("/{}/{method}", service.1),
                request,
                reply: reply.trim_start_matches("[]"),
                is_stream: reply.starts_with("[]"),
                verb,
                paths: paths.split(',').collect(),
                body: body.first().copied(),
            }),
            _ => {}
        }
    }
    calls
});

#[derive(Debug)]
pub struct Call {
    /// As the registry knows it.
    pub name: String,
    pub grpc_path: String,
    pub request: &'static str,
    pub reply: &'static str,
    pub is_stream: bool,
    pub verb: &'static str,
    pub paths: Vec<&'static str>,
    /// The field that a REST body fills, or `*` for the whole request.
    pub body: Option<&'static str>,
}

pub struct Routed {
    pub call: &'static Call,
    /// The dotted name and the value of each field that the path gives.
    pub parameters: Vec<(&'static str, String)>,
}

impl Call {
    pub fn may_change_something(&self) -> bool {
        // These are POSTs only because their questions do not fit in a query.
        const QUESTIONS: [&str; 3] = ["insight.SyncPlan", "permission.Check", "repository.GetAppDetails"];
        self.verb != "GET" && !QUESTIONS.contains(&self.name.as_str())
    }
}

pub fn calls() -> &'static [Call] {
    &CALLS
}

/// Every call, of any verb, that has this path. One that spells a segment out comes before one that has a field there.
pub fn route(path: &str) -> Vec<Routed> {
    let patterns = calls().iter().flat_map(|call| call.paths.iter().map(move |pattern| (call, *pattern)));
    let mut found: Vec<Routed> =
        patterns.filter_map(|(call, pattern)| Some(Routed { call, parameters: parameters(pattern, path)? })).collect();
    found.sort_by_key(|routed| routed.parameters.len());
    found
}

/// Segments are decoded after the path is split, so a repository's URL can be one.
fn parameters(pattern: &'static str, path: &str) -> Option<Vec<(&'static str, String)>> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (mut segments, mut parameters) = (path.split('/'), Vec::new());
    for part in pattern.split('/') {
        match part.strip_prefix('{').and_then(|part| part.strip_suffix('}')) {
            None if segments.next()? == part => {}
            None => return None,
            Some(name) => parameters.push(match name.strip_suffix("=**") {
                Some(name) => (name, decoded(&segments.by_ref().collect::<Vec<_>>().join("/"))),
                None => (name, decoded(segments.next().filter(|segment| !segment.is_empty())?)),
            }),
        }
    }
    segments.next().is_none().then_some(parameters)
}
