//! A Helm repository's `index.yaml`. Public ones run to tens of megabytes, so it is read as a stream of events, and
//! only three fields of each release are kept.

use std::collections::BTreeMap;

use granit_parser::{Event, Parser};
use windlass_api::any_case::is_named;

#[derive(Debug, Default)]
pub(super) struct Release {
    pub version: Box<str>,
    pub url: Box<str>,
    pub digest: Box<str>,
}

#[derive(Debug, Default)]
pub(super) struct Index(BTreeMap<String, Vec<Release>>);

#[derive(Debug, thiserror::Error)]
pub(super) enum IndexError {
    #[error("{0}")]
    Yaml(String),
    #[error("it has no 'entries', so this is no Helm repository")]
    NoEntries,
    #[error("it is nested too deeply")]
    TooDeep,
}

/// A collection that the parser is inside of.
enum Level {
    List,
    /// With the key whose value is being read, if any.
    Map(Option<String>),
}

impl Index {
    pub fn parse(text: &str) -> Result<Self, IndexError> {
        let (mut index, mut has_entries) = (Self::default(), false);
        let mut levels = Vec::new();
        let mut parser = Parser::new_from_str(text);
        while let Some(event) = parser.next_event() {
            let (event, _) = event.map_err(|error| IndexError::Yaml(error.to_string()))?;
            match &event {
                Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                    if levels.len() >= windlass_core::yaml::MAX_DEPTH {
                        return Err(IndexError::TooDeep);
                    }
                    let is_map = matches!(event, Event::MappingStart { .. });
                    if let Some((chart, [])) = within_releases(&levels).filter(|_| is_map) {
                        index.0.entry(chart.to_owned()).or_default().push(Release::default());
                    }
                    levels.push(if is_map { Level::Map(None) } else { Level::List });
                    continue;
                }
                Event::Scalar { value, .. } => {
                    let is_top_level = levels.len() == 1;
                    if let Some(Level::Map(key @ None)) = levels.last_mut() {
                        has_entries |= is_top_level && is_named(value, "entries");
                        *key = Some(value.to_string());
                        continue;
                    }
                    index.record(&levels, value);
                }
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => drop(levels.pop()),
                Event::Alias { .. } => {}
                _ => continue,
            }
            // A value has ended, so a key comes next.
            if let Some(Level::Map(key)) = levels.last_mut() {
                *key = None;
            }
        }
        if has_entries { Ok(index) } else { Err(IndexError::NoEntries) }
    }

    fn record(&mut self, levels: &[Level], value: &str) {
        let Some((chart, [Level::Map(Some(field)), rest @ ..])) = within_releases(levels) else { return };
        let Some(release) = self.0.get_mut(chart).and_then(|releases| releases.last_mut()) else { return };
        match (field.to_ascii_lowercase().as_str(), rest) {
            ("version", []) => release.version = value.into(),
            ("digest", []) => release.digest = value.into(),
            ("urls", [Level::List]) if release.url.is_empty() => release.url = value.into(),
            _ => {}
        }
    }

    /// Of each chart, those that can be downloaded.
    pub fn versions(&self) -> BTreeMap<String, Vec<String>> {
        let versions = |releases: &[Release]| {
            releases
                .iter()
                .filter(|release| !release.url.is_empty())
                .map(|release| release.version.to_string())
                .collect()
        };
        self.0.iter().map(|(chart, releases)| (chart.clone(), versions(releases))).collect()
    }

    pub fn find(&self, chart: &str, version: &str) -> Option<&Release> {
        let mut releases = self.0.get(chart)?.iter().filter(|release| !release.url.is_empty());
        let version = super::choose(version, releases.clone().map(|release| &*release.version))?;
        releases.find(|release| &*release.version == version)
    }
}

/// The chart in whose list of releases the parser is, and the levels below that list.
fn within_releases(levels: &[Level]) -> Option<(&str, &[Level])> {
    match levels {
        [Level::Map(Some(top)), Level::Map(Some(chart)), Level::List, rest @ ..] if is_named(top, "entries") => {
            Some((chart, rest))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_release_s_own_fields_count() {
        let text = "
entries:
  web:
  - version: 1.10.0
    dependencies: [{name: db, version: 9.9.9}]
    urls: [first.tgz, second.tgz]
    digest: abc
  - {version: 1.11.0, urls: []}
  - {urls: [old.tgz], annotations: {version: 7.0.0}, version: 1.2.0}
";
        let index = Index::parse(text).unwrap();
        let newest = index.find("web", "*").unwrap();
        assert_eq!([&*newest.version, &newest.url, &newest.digest], ["1.10.0", "first.tgz", "abc"]);
        assert_eq!(&*index.find("web", "v1.2.0").unwrap().url, "old.tgz");
        assert!(index.find("db", "*").is_none());
        assert_eq!(index.versions()["web"], ["1.10.0", "1.2.0"]);
        assert!(matches!(Index::parse("<html>Welcome</html>"), Err(IndexError::NoEntries)));
    }
}
