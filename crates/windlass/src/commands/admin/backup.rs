//! `windlass admin export` and `windlass admin import`.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use serde_json::{Value, json};
use windlass_cluster::{Api, ApiError, Patch, PatchType, Resource};
use windlass_core::backup::{self, KINDS, Kind};
use windlass_core::object::{ObjectKey, join_api_version, text};
use windlass_core::options::Propagation;
use windlass_core::project::matches_namespace;
use windlass_core::{redact, yaml};

use crate::client::Kube;
use crate::client::logins::write_private;
use crate::commands::{Outcome, exit};
use crate::terminal::{BAD, Line, Page, WARN, prompt};

const MAX_BACKUP_BYTES: usize = 1 << 30;

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Args)]
pub struct Export {
    /// Write to this file, which only you can read, and not to standard output
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Args)]
pub struct Import {
    /// The backup; - is standard input
    file: PathBuf,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Delete the Applications, ApplicationSets, projects and credentials that the backup lacks; what they deployed stays
    #[arg(long)]
    prune: bool,
    /// Do not ask before pruning
    #[arg(long, short)]
    yes: bool,
}

fn resource(kind: &Kind, namespace: &str) -> Resource {
    Resource::new(kind.group, kind.version, kind.plural, namespace)
}

/// The objects of an installation, in the order of a restore.
async fn installed(api: &Api, kube: &Kube) -> Result<Vec<(&'static Kind, Value)>, Failure> {
    let mut globs = kube.application_namespaces();
    if globs.is_empty() {
        // Argo CD keeps them here, so a backup made before a migration misses none.
        let parameters = api.get(&Resource::core("configmaps", &kube.namespace), "argocd-cmd-params-cm").await;
        let parameters =
            parameters.map_err(|error| format!("cannot read the settings in {}: {error}", api.server()))?;
        let data = &parameters.unwrap_or_default()["data"];
        let lists = ["application.namespaces", "applicationsetcontroller.namespaces"].map(|key| text(&data[key]));
        let listed = lists.iter().flat_map(|list| list.split(',')).map(str::trim);
        globs = listed.filter(|glob| !glob.is_empty()).map(str::to_owned).collect();
    }
    let mut found = Vec::new();
    for kind in &KINDS {
        let scope = if kind.has_tenants && !globs.is_empty() { "" } else { &kube.namespace };
        let objects = match api.list(&resource(kind, scope), "").await {
            // The cluster lacks that CRD.
            Err(error) if error.is_not_found() => Vec::new(),
            listed => listed.map_err(|error| format!("cannot list {} in {}: {error}", kind.plural, api.server()))?,
        };
        for mut object in objects {
            (object["apiVersion"], object["kind"]) =
                (json!(join_api_version(kind.group, kind.version)), json!(kind.name));
            let namespace = text(&object["metadata"]["namespace"]);
            let is_served = namespace == kube.namespace || globs.iter().any(|glob| matches_namespace(glob, namespace));
            if is_served {
                found.push((kind, object));
            }
        }
    }
    let referenced = backup::referenced_secrets(found.iter().map(|(_, object)| object));
    found.retain(|(_, object)| backup::belongs(object, &referenced));
    Ok(found)
}

pub async fn export(api: &Api, kube: &Kube, options: Export) -> Outcome {
    let mut objects = installed(api, kube).await?;
    if objects.is_empty() {
        return Err(
            format!("the namespace {} holds no installation; name another with --namespace", kube.namespace).into()
        );
    }
    // A backup without one of the settings would restore it as empty.
    windlass_store::seen::require_all(api, &kube.namespace).await?;
    objects.sort_by_key(|(_, object)| backup::is_addition(object));
    let documents =
        objects.iter().map(|(_, object)| yaml::to_string(&backup::exported(object, &kube.namespace)) + "---\n");
    let documents: String = documents.collect();
    match options.out.filter(|path| !prompt::is_stdin(path)) {
        Some(path) => write_private(&path, documents.as_bytes())
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?,
        // A backup that was cut short is an error, even in a pipe.
        None => std::io::stdout().write_all(documents.as_bytes())?,
    }
    Line::from(format!("Exported {} objects. They hold credentials in clear.", objects.len())).tell();
    Ok(ExitCode::SUCCESS)
}

/// Every object of a backup, in the order of a restore. All are checked before any is written.
fn read(options: &Import, namespace: &str) -> Result<Vec<(&'static Kind, Value)>, Failure> {
    let (file, bytes) = (prompt::describe(&options.file), prompt::read(&options.file, MAX_BACKUP_BYTES)?);
    let mut objects = Vec::new();
    for (first_line, part) in parts(&bytes) {
        let at = |line: u32| format!("{file}, line {}", first_line + line as usize);
        for document in yaml::parse_documents(part).map_err(|error| format!("{}: {}", at(error.line), error.cause))? {
            let key = ObjectKey::of(&document.value);
            let (rank, kind) = Kind::of(&key).filter(|_| !key.name.is_empty()).ok_or_else(|| {
                let kinds: Vec<&str> = KINDS.iter().map(|kind| kind.name).collect();
                format!("{}: a backup holds only named objects of these kinds: {}", at(document.line), kinds.join(", "))
            })?;
            objects.push((rank, kind, backup::restored(&document.value, namespace)));
        }
    }
    if objects.is_empty() {
        return Err(format!("{file} holds no objects").into());
    }
    objects.sort_by_key(|(rank, _, object)| (*rank, backup::is_server_secret(&ObjectKey::of(object))));
    Ok(objects.into_iter().map(|(_, kind, object)| (kind, object)).collect())
}

/// Cuts a backup at its `---` lines, because the parser's limits are meant for one manifest file and a backup of
/// thousands of Applications passes them. Each part comes with the number of lines before it.
fn parts(bytes: &[u8]) -> Vec<(usize, &[u8])> {
    let (mut parts, mut start, mut lines_before, mut offset) = (Vec::new(), 0, 0, 0);
    for (number, line) in bytes.split_inclusive(|byte| *byte == b'\n').enumerate() {
        if line.trim_ascii_end() == b"---" {
            parts.push((lines_before, &bytes[start..offset]));
            (start, lines_before) = (offset, number);
        }
        offset += line.len();
    }
    parts.push((lines_before, &bytes[start..]));
    parts
}

pub async fn import(api: &Api, kube: &Kube, options: Import) -> Outcome {
    let saved = read(&options, &kube.namespace)?;
    let live = installed(api, kube).await?.into_iter().map(|(kind, object)| (ObjectKey::of(&object), (kind, object)));
    let mut live: BTreeMap<ObjectKey, _> = live.collect();
    let saved: Vec<_> =
        saved.into_iter().map(|(kind, object)| (live.remove(&ObjectKey::of(&object)), kind, object)).collect();
    // An ApplicationSet goes before its Applications, which it would create again.
    let mut extras: Vec<_> = live.into_iter().filter(|(_, (_, object))| backup::may_prune(object)).collect();
    extras.sort_by_key(|(key, _)| std::cmp::Reverse(Kind::of(key).map(|(rank, _)| rank)));
    if options.prune && !options.dry_run && !extras.is_empty() {
        extras.iter().for_each(|(key, _)| Line::from(format!("  - {key}")).tell());
        prompt::confirm(options.yes, &format!("The backup lacks these objects. Delete them in {}?", api.server()))?;
    }

    let (mut unchanged, mut failures) = (0, 0);
    let mut report = |key: &ObjectKey, done: Result<Option<&str>, String>| match done {
        Ok(Some(verb)) => Page::of(format!("{verb} {key}{}", if options.dry_run { " (dry run)" } else { "" })).print(),
        Ok(None) => {
            unchanged += 1;
            Ok(true)
        }
        Err(cause) => {
            failures += 1;
            Line::styled(BAD, format!("Failed on {key}: ")).and(cause).tell();
            Ok(true)
        }
    };
    let (mut is_bounded, mut has_revocations) = (true, true);
    for (live, kind, object) in &saved {
        let key = ObjectKey::of(object);
        let done = if kind.has_tenants && !is_bounded {
            Err("left out, because a setting, policy or project that may bound it failed".to_owned())
        } else if backup::is_server_secret(&key) && !has_revocations {
            Err("left out, because its key would revive the sessions whose revocation failed".to_owned())
        } else {
            let done = restore(api, kind, object, live.as_ref().map(|(_, live)| live), options.dry_run).await;
            done.map_err(|error| redact::message(&error.to_string(), [object]))
        };
        is_bounded &= done.is_ok() || kind.has_tenants;
        has_revocations &= done.is_ok() || !backup::is_revocation_list(&key);
        report(&key, done)?;
    }
    for (key, (kind, object)) in &extras {
        if options.prune && is_bounded {
            let done = if options.dry_run { Ok(()) } else { prune(api, kind, key, object).await };
            report(key, done.map(|()| Some("Pruned")).map_err(|error| error.to_string()))?;
        } else {
            Line::styled(WARN, format!("Kept {key}, which the backup lacks")).tell();
        }
    }
    Line::from(format!("Read {} objects: {unchanged} unchanged, {failures} failed.", saved.len())).tell();
    Ok(if failures == 0 { ExitCode::SUCCESS } else { exit::ERROR.into() })
}

async fn restore(
    api: &Api,
    kind: &Kind,
    saved: &Value,
    listed: Option<&Value>,
    is_dry_run: bool,
) -> Result<Option<&'static str>, ApiError> {
    let key = ObjectKey::of(saved);
    let resource = resource(kind, &key.namespace);
    // It may be in a namespace that was not listed, or a controller may have made it since.
    let live = match listed {
        Some(live) => Some(live.clone()),
        None => api.get(&resource, &key.name).await?,
    };
    match live.map(|live| backup::update(kind, saved, &live)) {
        Some(None) => Ok(None),
        Some(Some(patch)) => {
            let patch = Patch { kind: PatchType::Merge, body: patch, is_of_status: false };
            api.patch(&resource, &key.name, &patch, is_dry_run).await.map(|_| Some("Updated"))
        }
        None => api.post(&resource, saved, is_dry_run).await.map(|_| Some("Created")),
    }
}

/// Deletes only the object: neither an Application's workloads nor an ApplicationSet's Applications.
async fn prune(api: &Api, kind: &Kind, key: &ObjectKey, live: &Value) -> Result<(), ApiError> {
    let (resource, uid) = (resource(kind, &key.namespace), text(&live["metadata"]["uid"]));
    if kind.has_tenants {
        api.merge_patch(&resource, &key.name, &json!({"metadata": {"uid": uid, "finalizers": null}})).await?;
    }
    let propagation = if kind.name == "ApplicationSet" { Propagation::Orphan } else { Propagation::Background };
    api.delete(&resource, &key.name, uid, propagation).await.map(drop)
}
