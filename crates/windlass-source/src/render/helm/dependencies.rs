//! Does the work of `helm dependency build`, so that Helm needs neither the network nor credentials.

use serde_json::Value;
use windlass_api::any_case::field;
use windlass_core::version::{Range, Version};

use super::{CHART, add_chart};
use crate::address::Address;
use crate::error::{Result, SourceError};
use crate::render::stage::Stage;
use crate::render::{Subject, read_yaml};
use crate::tree::{File, path};
use crate::{limits, published};

struct Dependency {
    name: String,
    version: String,
    repository: String,
}

/// A chart of the repository whose dependencies are wanted.
struct Chart {
    directory: String,
    staged: String,
    /// How many charts lie above it.
    depth: usize,
}

/// Helm builds only the dependencies of the top chart, so what a `file://` dependency needs in turn would be left out
/// without a word: <https://github.com/helm/helm/issues/2247>. Here they are built at every level.
pub(super) async fn add(stage: &mut Stage, subject: &Subject<'_>, pass_credentials: bool) -> Result<()> {
    let mut pending = vec![Chart { directory: subject.directory.clone(), staged: CHART.into(), depth: 0 }];
    while let Some(chart) = pending.pop() {
        if chart.depth > limits::NESTING {
            let what = format!("the chain of file:// dependencies to '{}'", chart.directory);
            return Err(SourceError::too_many(what, limits::NESTING, "levels"));
        }
        pending.extend(add_own(stage, subject, &chart, pass_credentials).await?);
    }
    Ok(())
}

/// As in Argo CD, a chart that carries all its dependencies is taken as it is. If one is missing, all are fetched.
/// Returns those that are charts of the repository.
async fn add_own(
    stage: &mut Stage,
    subject: &Subject<'_>,
    chart: &Chart,
    pass_credentials: bool,
) -> Result<Vec<Chart>> {
    let mut local = Vec::new();
    let Some((declaring_file, declared)) = read_list(subject, chart, ["requirements.yaml", "Chart.yaml"]).await? else {
        return Ok(local);
    };
    let carried = carried_charts(stage, chart).await?;
    if declared.iter().all(|dependency| carried.iter().any(|(name, _)| *name == dependency.name)) {
        return Ok(local);
    }
    let lock = read_list(subject, chart, ["Chart.lock", "requirements.lock"]).await?;
    let declared: Vec<Dependency> =
        declared.into_iter().filter(|dependency| !dependency.repository.is_empty()).collect();
    let is_outdated = |path: &str| {
        let mut archives = carried.iter().filter(|(_, place)| place == path && path.ends_with(".tgz"));
        archives.any(|(name, _)| declared.iter().any(|dependency| dependency.name == *name))
    };
    stage.retain(|path| !is_outdated(path));

    for dependency in &declared {
        let blame = |error| match error {
            error @ SourceError::Damaged { .. } => error,
            error => SourceError::file(&declaring_file, format!("the dependency '{}': {error}", dependency.name)),
        };
        if !path::is_plain_name(&dependency.name) {
            return Err(SourceError::file(&declaring_file, format!("'{}' is no name of a chart", dependency.name)));
        }
        if let Some(directory) = dependency.repository.strip_prefix("file://") {
            local.push(add_local(stage, subject, chart, dependency, directory).await.map_err(blame)?);
        } else {
            let version = locked_version(dependency, lock.as_ref())?;
            add_published(stage, subject, chart, dependency, version, pass_credentials).await.map_err(blame)?;
        }
    }
    Ok(local)
}

/// The `dependencies` of the first of these files that exists, with its path.
async fn read_list(
    subject: &Subject<'_>,
    chart: &Chart,
    names: [&str; 2],
) -> Result<Option<(String, Vec<Dependency>)>> {
    for name in names {
        let path = path::join(&chart.directory, name);
        let Some(file) = subject.tree.optional_file(&path).await? else { continue };
        let document = read_yaml(&path, &file).await?;
        let dependency = |entry: &Value| {
            let [name, version, repository] = ["name", "version", "repository"].map(|key| text(field(entry, key)));
            Dependency { name, version, repository }
        };
        return Ok(Some((
            path,
            field(&document, "dependencies").as_array().into_iter().flatten().map(dependency).collect(),
        )));
    }
    Ok(None)
}

/// Helm takes `version: 1.2` for text.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

/// The name of each chart under `charts/`, and the staged file that tells so.
async fn carried_charts(stage: &Stage, chart: &Chart) -> Result<Vec<(String, String)>> {
    let prefix = format!("{}/charts/", chart.staged);
    let mut charts = Vec::new();
    for (staged, file) in stage.files() {
        let Some(path) = staged.strip_prefix(&prefix) else { continue };
        if path.split_once('/').is_some_and(|(_, rest)| rest == "Chart.yaml") {
            charts.push((text(field(&read_yaml(path, file).await?, "name")), staged.to_owned()));
        } else if let Some(stem) = path.strip_suffix(".tgz").filter(|stem| !stem.contains('/')) {
            let mut splits = stem.match_indices('-').map(|(position, _)| stem.split_at(position));
            let is_version = |text: &str| {
                text.split('-').next().is_some_and(|numbers| numbers.contains('.')) && Version::parse(text).is_some()
            };
            let name = splits.find(|(_, rest)| is_version(rest.trim_start_matches('-'))).map_or(stem, |(name, _)| name);
            charts.push((name.to_owned(), staged.to_owned()));
        }
    }
    Ok(charts)
}

fn fits(range: &str, version: &str) -> bool {
    range.is_empty()
        || Range::parse(range).zip(Version::parse(version)).is_some_and(|(range, version)| range.admits(&version))
}

fn locked_version<'a>(dependency: &'a Dependency, lock: Option<&'a (String, Vec<Dependency>)>) -> Result<&'a str> {
    let Some((lock_file, entries)) = lock else { return Ok(&dependency.version) };
    let entry = entries.iter().find(|entry| entry.name == dependency.name && fits(&dependency.version, &entry.version));
    entry.map(|entry| entry.version.as_str()).ok_or_else(|| {
        let Dependency { name, version, .. } = dependency;
        SourceError::file(
            lock_file,
            format!("it has no version of '{name}' that fits '{version}': run 'helm dependency update'"),
        )
    })
}

async fn add_local(
    stage: &mut Stage,
    subject: &Subject<'_>,
    parent: &Chart,
    dependency: &Dependency,
    directory: &str,
) -> Result<Chart> {
    let directory = path::resolve(&parent.directory, directory)?;
    let chart_file = path::join(&directory, "Chart.yaml");
    let version = text(field(&read_yaml(&chart_file, &subject.tree.file(&chart_file).await?).await?, "version"));
    if !fits(&dependency.version, &version) {
        return Err(SourceError::file(
            chart_file,
            format!("its version '{version}' does not fit '{}'", dependency.version),
        ));
    }
    let mut staged = format!("{}/charts/{}", parent.staged, dependency.name);
    if path::join(&parent.directory, &format!("charts/{}", dependency.name)) != directory {
        staged = format!("{staged}-{}", version.replace('/', "_"));
        add_chart(stage, &staged, subject.tree, &directory).await?;
    }
    Ok(Chart { directory, staged, depth: parent.depth + 1 })
}

async fn add_published(
    stage: &mut Stage,
    subject: &Subject<'_>,
    parent: &Chart,
    dependency: &Dependency,
    version: &str,
    pass_credentials: bool,
) -> Result<()> {
    let (job, repository) = (subject.job, dependency.repository.as_str());
    let address = match repository.strip_prefix('@').or_else(|| repository.strip_prefix("alias:")) {
        None => Address::parse(repository)?,
        Some(name) => (job.settings.secrets.address_named(name, &job.project_name))
            .ok_or_else(|| SourceError::file(repository, format!("no repository Secret has 'name: {name}'")))?,
    };
    let package = published::indirect_chart(job, address, &dependency.name, version, pass_credentials).await?;
    let staged = format!("{}/charts/{}-{}.tgz", parent.staged, dependency.name, package.revision.replace('/', "_"));
    stage.replace(staged, File::Memory(package.archive));
    Ok(())
}
