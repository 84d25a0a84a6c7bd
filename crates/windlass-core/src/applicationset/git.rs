//! Which directories and files a Git generator selects, and their parameters.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde_json::{Value, json};
use windlass_api::PathPattern;

use super::parameters::{as_parameters, fields, normalize};
use super::template::Renderer;
use super::{Error, Parameters};
use crate::yaml;

/// The three dialects of pattern that Argo CD's Git generator knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Globbing {
    /// For directories: `*` stops at `/`, and `**` means no more than `*`.
    Directories,
    /// For files, as in `git ls-files`: `*` crosses `/`, and a directory's name selects everything in it.
    Pathspec,
    /// For files, by choice: `*` stops at `/`, `**` does not, and `{a,b}` gives alternatives.
    DoubleStar,
}

pub struct Selection {
    include: GlobSet,
    exclude: GlobSet,
    skips_hidden: bool,
}

impl Selection {
    /// A malformed pattern is an error: read as matching nothing, it would delete Applications.
    pub fn new(patterns: &[PathPattern], globbing: Globbing) -> Result<Self, Error> {
        let compile = |exclude: bool| {
            let invalid = |pattern: &str, error: globset::Error| Error::Pattern {
                pattern: pattern.to_owned(),
                reason: error.kind().to_string(),
            };
            let mut set = GlobSetBuilder::new();
            for PathPattern { path, .. } in patterns.iter().filter(|pattern| pattern.exclude == exclude) {
                for glob in globs(path, globbing, exclude)? {
                    let glob = GlobBuilder::new(&glob).literal_separator(globbing != Globbing::Pathspec).build();
                    set.add(glob.map_err(|error| invalid(path, error))?);
                }
            }
            set.build().map_err(|error| invalid("", error))
        };
        Ok(Self { include: compile(false)?, exclude: compile(true)?, skips_hidden: globbing == Globbing::Directories })
    }

    /// Lets a directory be selected although its name, or that of one above it, begins with a dot.
    pub fn with_hidden_directories(self) -> Self {
        Self { skips_hidden: false, ..self }
    }

    /// An exclusion wins wherever it stands in the list.
    pub fn selects(&self, path: &str) -> bool {
        let hidden = self.skips_hidden && path.split('/').any(|name| name.starts_with('.'));
        !hidden && self.include.is_match(path) && !self.exclude.is_match(path)
    }
}

/// Selecting less than Argo CD would delete Applications. So a loosely written pattern, such as `./apps/*/`, is taken
/// as it is meant where it includes, but excludes only what it does in Argo CD.
fn globs(written: &str, globbing: Globbing, excludes: bool) -> Result<Vec<String>, Error> {
    let refuse = |reason: &str| Err(Error::Pattern { pattern: written.to_owned(), reason: reason.to_owned() });
    let pattern = clean(written);
    match globbing {
        // See https://pkg.go.dev/path#Match.
        Globbing::Directories if pattern.contains("[!") => {
            refuse("Argo CD reads the ! after [ as itself; write [^ to negate, or move the ! further back")
        }
        Globbing::Directories if excludes && pattern != written => Ok(Vec::new()),
        Globbing::Directories => Ok(vec![without_extensions(&pattern)]),
        Globbing::DoubleStar => Ok(vec![pattern]),
        // See "pathspec" in https://git-scm.com/docs/gitglossary.
        Globbing::Pathspec if written.starts_with(':') => refuse("Git's pathspec magic is not supported"),
        Globbing::Pathspec if excludes && (written.is_empty() || written.starts_with('/')) => Ok(Vec::new()),
        Globbing::Pathspec if written.is_empty() => refuse("it is empty; write . for every file"),
        Globbing::Pathspec if pattern.is_empty() => Ok(vec!["*".to_owned()]),
        Globbing::Pathspec => {
            let literal = globset::escape(&pattern);
            let mut globs = vec![format!("{literal}/*")];
            if !(excludes && written.ends_with('/')) {
                globs.extend([literal, without_extensions(&pattern)]);
            }
            Ok(globs)
        }
    }
}

/// Without empty segments, `.` and `..`.
fn clean(pattern: &str) -> String {
    let mut segments = Vec::new();
    for segment in pattern.split('/') {
        match segment {
            "" | "." => {}
            ".." if segments.last().is_some_and(|last| *last != "..") => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    segments.join("/")
}

/// Makes `**` mean no more than `*`, and braces themselves.
fn without_extensions(pattern: &str) -> String {
    let mut glob = String::new();
    for character in pattern.chars() {
        match character {
            '*' if glob.ends_with('*') => {}
            '{' | '}' if !glob.ends_with('\\') => glob.extend(['[', character, ']']),
            _ => glob.push(character),
        }
    }
    glob
}

pub fn directory(path: &str, prefix: &str, renderer: &Renderer) -> Parameters {
    path_parameters(path, None, prefix, renderer)
}

/// A file holds one object or a list of them. An empty file is one object with no fields.
pub fn file(path: &str, content: &[u8], prefix: &str, renderer: &Renderer) -> Result<Vec<Parameters>, Error> {
    let unreadable = |reason| Error::Unreadable { place: path.to_owned(), reason };
    let parsed = yaml::decode(content).and_then(|text| yaml::parse(&text));
    let objects = match parsed.map_err(|error| unreadable(error.to_string()))? {
        Value::Null => vec![json!({})],
        Value::Array(items) => items,
        one => vec![one],
    };
    let (directory, name) = path.rsplit_once('/').unwrap_or((".", path));
    let place = path_parameters(directory, Some(name), prefix, renderer);
    let one = |object| {
        let mut parameters = renderer.shape(as_parameters(object, || format!("an entry of {path}"))?);
        parameters.extend(place.clone());
        Ok(parameters)
    };
    objects.into_iter().map(one).collect()
}

fn path_parameters(directory: &str, file: Option<&str>, prefix: &str, renderer: &Renderer) -> Parameters {
    let basename = directory.rsplit('/').next().unwrap_or(directory);
    let mut parts = fields([("basename", json!(basename)), ("basenameNormalized", json!(normalize(basename)))]);
    if let Some(file) = file {
        parts.extend(fields([("filename", json!(file)), ("filenameNormalized", json!(normalize(file)))]));
    }
    if renderer.is_go() {
        parts.extend(fields([("path", json!(directory)), ("segments", directory.split('/').collect())]));
        let path = fields([("path", parts.into())]);
        return if prefix.is_empty() { path } else { fields([(prefix, path.into())]) };
    }
    let name = if prefix.is_empty() { "path".to_owned() } else { format!("{prefix}.path") };
    let parts = parts.into_iter().map(|(part, value)| (format!("{name}.{part}"), value));
    let segments =
        directory.split('/').enumerate().map(|(index, segment)| (format!("{name}[{index}]"), json!(segment)));
    parts.chain(segments).chain([(name.clone(), json!(directory))]).collect()
}
