//! Value files, inline values and parameters, in the order in which they override each other.

use std::collections::BTreeSet;

use windlass_api::HelmSource;
use windlass_core::{glob, yaml};

use crate::address::{Address, without_login};
use crate::error::{Result, SourceError};
use crate::published;
use crate::render::Subject;
use crate::render::decrypt::Content;
use crate::render::stage::Stage;
use crate::tree::{Entry, File, Tree, path};

const SECRETS_SCHEME: &str = "secrets";

/// Stages the files, and returns the arguments that name them and the parameters.
pub(super) async fn add(stage: &mut Stage, subject: &Subject<'_>, options: &HelmSource) -> Result<Vec<String>> {
    let mut arguments = Vec::new();
    let mut count = 0;
    let mut place = |whole_name: &str, file: File, content: Option<Content>| {
        let shown = without_login(whole_name.split('?').next().unwrap_or_default());
        // Helm splits its arguments at commas. The name is kept only so that Helm's messages show it.
        let name = path::name(&shown).replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_");
        let staged = format!("values/{count}-{name}");
        count += 1;
        stage.add(staged.clone(), file);
        content.into_iter().for_each(|content| stage.may_decrypt(staged.clone(), &shown, content));
        staged
    };

    for (name, file) in value_files(subject, options).await? {
        arguments.push(format!("--values={}", place(&name, file, Some(Content::Values))));
    }
    let inline = match options.values_object.as_ref().map(|object| &object.0).filter(|object| !object.is_null()) {
        Some(object) => yaml::to_string(object),
        None => options.values.clone(),
    };
    if !inline.is_empty() {
        arguments.push(format!("--values={}", place("inline-values", File::from_text(inline), None)));
    }
    for parameter in &options.parameters {
        let option = if parameter.force_string { "set-string" } else { "set" };
        let value = escape_commas(&subject.environment.expand(&parameter.value));
        arguments.push(format!("--{option}={}={value}", parameter.name));
    }
    for parameter in &options.file_parameters {
        // `a=/etc/passwd,b` would have Helm read a second file.
        if parameter.name.contains(['=', ',']) || parameter.name.ends_with('\\') {
            let reason = format!("has the name '{}', which may hold neither '=' nor ','", parameter.name);
            return Err(SourceError::Spec { field: "helm.fileParameters", reason });
        }
        let (path, _) = without_secrets_scheme(&parameter.path);
        // Without the scheme, an encrypted file is meant for whoever reads the value.
        let content = (path != parameter.path).then_some(Content::Text);
        let location = locate(subject, path)?;
        let file = location.open(subject).await?.ok_or_else(|| location.missing())?;
        arguments.push(format!("--set-file={}={}", parameter.name, place(&location.name(), file, content)));
    }
    Ok(arguments)
}

/// A comma is part of the value, except in a `{list}` or where it is escaped already.
fn escape_commas(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        value.to_owned()
    } else {
        value.replace(r"\,", ",").replace(',', r"\,")
    }
}

/// The file that an address of helm-secrets names, and whether it may be missing. A key that the address names is passed
/// over for the project's own. See <https://github.com/jkroepke/helm-secrets/wiki/ArgoCD-Integration>.
fn without_secrets_scheme(written: &str) -> (&str, bool) {
    let file =
        match written.split_once("://").and_then(|(scheme, rest)| Some((scheme.strip_prefix(SECRETS_SCHEME)?, rest))) {
            Some(("", file)) => file,
            Some(("+age-import" | "+age-import-kubernetes" | "+gpg-import" | "+gpg-import-kubernetes", rest)) => {
                rest.split_once('?').map_or(rest, |(_key, file)| file)
            }
            _ => return (written, false),
        };
    let optional = file.strip_prefix('?');
    (optional.unwrap_or(file).trim_start_matches("sops!"), optional.is_some())
}

enum Location<'a> {
    InTree(&'a Tree, String),
    Remote(String),
}

fn locate<'a>(subject: &Subject<'a>, written: &str) -> Result<Location<'a>> {
    let reference = written.strip_prefix('$').map(|rest| rest.split_once('/').unwrap_or((rest, "")));
    if let Some((name, rest)) = reference {
        if let Some(tree) = subject.references.get(name) {
            return Ok(Location::InTree(
                tree,
                path::resolve("", subject.environment.expand(rest).trim_start_matches('/'))?,
            ));
        }
        // Expanded as an unknown variable, it would name a file at this repository's root.
        if !name.trim_start_matches(['{', '$']).starts_with("ARGOCD_") {
            return Err(SourceError::file(written, format!("no source of this Application has 'ref: {name}'")));
        }
    }
    let expanded = subject.environment.expand(written);
    if let Some((scheme, _)) = expanded.split_once("://") {
        let allowed = subject.job.settings.value_file_schemes();
        if !allowed.split(',').any(|allowed| allowed.trim().eq_ignore_ascii_case(scheme)) {
            let reason = format!("the scheme '{scheme}' is not among the helm.valuesFileSchemes of argocd-cm");
            return Err(SourceError::file(without_login(&expanded), reason));
        }
        if !["http", "https"].contains(&scheme.to_lowercase().as_str()) {
            return Err(SourceError::Unsupported(format!(
                "the scheme '{scheme}' for value files, which needs a Helm plugin,"
            )));
        }
        return Ok(Location::Remote(expanded));
    }
    let directory = if expanded.starts_with('/') { "" } else { &subject.directory };
    Ok(Location::InTree(subject.tree, path::resolve(directory, expanded.trim_start_matches('/'))?))
}

impl Location<'_> {
    async fn open(&self, subject: &Subject<'_>) -> Result<Option<File>> {
        match self {
            Self::InTree(tree, path) => tree.optional_file(path).await,
            Self::Remote(url) => {
                let remote = subject.job.indirect_remote(Address::parse(url)?, None);
                Ok(Some(File::Memory(published::file(subject.job, remote).await?)))
            }
        }
    }

    /// Tells apart the files of one render.
    fn name(&self) -> String {
        match self {
            Self::InTree(tree, path) => format!("{}/{path}", tree.name),
            Self::Remote(url) => url.clone(),
        }
    }

    fn missing(&self) -> SourceError {
        match self {
            Self::InTree(tree, path) => tree.missing("value file", path),
            Self::Remote(url) => SourceError::file(without_login(url), "it does not exist"),
        }
    }
}

/// Each file counts once. One that is named outright keeps its place, even if an earlier glob matches it.
pub(in crate::render) async fn value_files(subject: &Subject<'_>, options: &HelmSource) -> Result<Vec<(String, File)>> {
    let written = options.value_files.iter().map(|written| without_secrets_scheme(written));
    let locations =
        written.map(|(file, is_optional)| Ok((locate(subject, file)?, is_optional))).collect::<Result<Vec<_>>>()?;
    let named: BTreeSet<String> = locations.iter().map(|(location, _)| location.name()).collect();
    let (mut files, mut seen) = (Vec::new(), BTreeSet::new());
    for (location, is_optional) in locations {
        let mut found = Vec::new();
        if let Some(file) = location.open(subject).await? {
            found.push((location.name(), file));
        } else if let Location::InTree(tree, pattern) = &location {
            found = matching_files(tree, pattern).await?;
        }
        if found.is_empty() && !is_optional && !options.ignore_missing_value_files {
            return Err(location.missing());
        }
        for (name, file) in found {
            if (name == location.name() || !named.contains(&name)) && seen.insert(name.clone()) {
                files.push((name, file));
            }
        }
    }
    Ok(files)
}

/// The files that a glob matches: in each directory by name, and a directory's own files before those of its subdirectories.
async fn matching_files(tree: &Tree, pattern: &str) -> Result<Vec<(String, File)>> {
    let Some((literal, _)) = pattern.split_once(['*', '?', '[']) else { return Ok(Vec::new()) };
    let start = path::parent(literal.split('{').next().unwrap_or_default());
    if !matches!(tree.find(start).await?, Some((_, Entry::Directory(_)))) {
        return Ok(Vec::new());
    }
    let (glob, depth) = (glob::Pattern::for_paths(pattern), pattern.matches('/').count());
    let mut files = Vec::new();
    let mut walk = tree.walk(start).await?;
    while let Some(found) = walk.next() {
        let path = path::join(start, &found.path);
        match &found.entry {
            Entry::Directory(directory) if pattern.contains("**") || path.matches('/').count() < depth => {
                walk.enter(&found, directory).await?;
            }
            Entry::Directory(_) => {}
            _ if glob.matches(&path) => files.push((tree.file(&path).await?, path)),
            _ => {}
        }
    }
    files.sort_by(|(_, left), (_, right)| path::parent(left).split('/').cmp(path::parent(right).split('/')));
    Ok(files.into_iter().map(|(file, path)| (Location::InTree(tree, path).name(), file)).collect())
}
