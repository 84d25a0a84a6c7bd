//! `windlass app list`, `get` and `history`.

use std::process::ExitCode;

use clap::Args;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use windlass_api::{Application, ApplicationSource, Initiator, OperationState, ResourceStatus, SyncCode};
use windlass_core::conditions;
use windlass_core::object::items;
pub use windlass_core::release::short;
use windlass_core::{redact, why};

use super::{Outcome, Output, Target};
use crate::client::{Client, Route};
use crate::terminal::{BAD, BOLD, DIM, Line, PLAIN, Page, WARN, age, print_json};

#[derive(Args)]
pub struct List {
    /// Only those of this project; may be repeated
    #[arg(long, short, value_name = "NAME")]
    project: Vec<String>,
    /// Only those with these labels, such as team=shop,tier!=dev
    #[arg(long, short = 'l', value_name = "LABELS")]
    selector: Option<String>,
    /// Only those that read this repository
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// Only those that are not Synced and Healthy, or have a sync under way or an error
    #[arg(long)]
    unsettled: bool,
}

pub async fn list(client: &Client, options: List, output: Output) -> Outcome {
    let route = Route::new(&["applications"])
        .with("selector", options.selector.unwrap_or_default())
        .with("repo", options.repo.unwrap_or_default());
    let route = options.project.iter().fold(route, |route, project| route.with("projects", project));
    let mut found = Vec::new();
    for whole in client.list::<Value>(route).await? {
        let application = Application::deserialize(&whole)?;
        if !options.unsettled || !why::explain(&application, &[], &why::Windows::default()).settled {
            found.push((application, whole));
        }
    }
    found.sort_by_cached_key(|(application, _)| why::name_of(application));
    match output {
        Output::Json => drop(print_json(&found.iter().map(|(_, whole)| whole).collect::<Vec<_>>())?),
        Output::Text if found.is_empty() => Line::from("No Applications found.").tell(),
        Output::Text => {
            let mut page = Page::default();
            let header = ["NAME", "PROJECT", "SYNC", "HEALTH", "POLICY", "REVISION", "CLUSTER", "NAMESPACE", "NOTES"];
            page.table(header, found.iter().map(|(application, _)| row(application)));
            page.print()?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn row(application: &Application) -> [Line; 9] {
    let (spec, status) = (&application.spec, &application.status);
    let mut notes: Vec<&str> = status.conditions.iter().map(|condition| condition.kind.as_str()).collect();
    notes.dedup();
    notes.extend(why::is_operating(application).then_some("Syncing"));
    notes.extend(application.metadata.deletion_timestamp.map(|_| "Deleting"));
    [
        why::name_of(application).into(),
        spec.project_name().into(),
        Line::status(status.sync_code()),
        Line::status(status.health_code()),
        if spec.automated().is_some() { "auto" } else { "manual" }.into(),
        short(status.sync.as_ref().map_or(&[], |sync| sync.all_revisions())).into(),
        cluster(application).into(),
        (&spec.destination.namespace).into(),
        Line::styled(
            if application.status.conditions.iter().any(conditions::is_error) { BAD } else { WARN },
            notes.join(","),
        ),
    ]
}

pub fn cluster(application: &Application) -> &str {
    let destination = &application.spec.destination;
    match destination.server.as_str() {
        "" => &destination.name,
        windlass_api::names::IN_CLUSTER_SERVER => windlass_api::names::IN_CLUSTER_NAME,
        server => server,
    }
}

pub async fn get(client: &Client, target: Target, output: Output) -> Outcome {
    let whole: Value = client.application(&target.name, target.refresh()).await?;
    match output {
        Output::Json => print_json(&whole)?,
        Output::Text => describe(&Application::deserialize(&whole)?).print()?,
    };
    Ok(ExitCode::SUCCESS)
}

fn describe(application: &Application) -> Page {
    let (spec, status) = (&application.spec, &application.status);
    let revision = short(status.sync.as_ref().map_or(&[], |sync| sync.all_revisions()));
    let at = if revision.is_empty() { String::new() } else { format!(" at {revision}") };
    let mut facts: Vec<(&str, Line)> =
        vec![("Name", why::name_of(application).into()), ("Project", spec.project_name().into())];
    facts.extend(spec.all_sources().iter().map(|found| ("Source", source(found).into())));
    facts.extend([
        ("Cluster", cluster(application).into()),
        ("Namespace", (&spec.destination.namespace).into()),
        ("Policy", policy(application).into()),
        ("Options", spec.sync_options().join(", ").into()),
        ("Sync", Line::status(status.sync_code()).and(at)),
        ("Health", Line::status(status.health_code())),
        ("Last sync", status.operation_state.as_ref().map(operation).unwrap_or_default()),
        (
            "Deleting",
            application.metadata.deletion_timestamp.map(|at| format!("since {at}")).unwrap_or_default().into(),
        ),
    ]);
    facts.extend(status.summary.external_urls.iter().map(|url| ("URL", url.into())));
    let mut page = Page::default();
    let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
    page.table(["", ""], facts.map(|(name, value)| [Line::styled(BOLD, format!("{name}:")), value]));

    page.gap();
    for condition in &status.conditions {
        let style = if conditions::is_error(condition) { BAD } else { WARN };
        page.paragraph(Line::styled(style, format!("{}: ", condition.kind)), PLAIN, &condition.message);
    }
    page.gap();
    page.table(["KIND", "NAMESPACE", "NAME", "SYNC", "HEALTH", "NOTE"], status.resources.iter().map(resource));
    if !why::explain(application, &[], &why::Windows::default()).settled {
        page.gap();
        page.line(Line::styled(DIM, format!("For the reasons: windlass app why {}", why::name_of(application))));
    }
    page
}

fn source(source: &ApplicationSource) -> String {
    let revision = if source.target_revision.is_empty() { "HEAD" } else { &source.target_revision };
    let parts =
        [("path", source.path.as_str()), ("chart", &source.chart), ("ref", &source.reference), ("revision", revision)];
    let given = parts.iter().filter(|(_, value)| !value.is_empty());
    given.fold(redact::url(&source.repo_url), |text, (name, value)| format!("{text}, {name} {value}"))
}

fn policy(application: &Application) -> String {
    let Some(automated) = application.spec.automated() else { return "manual".to_owned() };
    let flags =
        [(automated.prune, ", prune"), (automated.self_heal, ", self-heal"), (automated.allow_empty, ", allow empty")];
    flags.iter().filter(|(flag, _)| *flag == Some(true)).fold("automated".to_owned(), |text, (_, word)| text + word)
}

fn operation(state: &OperationState) -> Line {
    let is_dry_run = state.operation.sync.as_ref().is_some_and(|sync| sync.dry_run);
    Line::status(state.phase).and(format!(
        "{}, begun {} ago by {}{}{}",
        if is_dry_run { " (dry run)" } else { "" },
        age(state.started_at.timestamp(), Timestamp::now()),
        initiator(&state.operation.initiated_by),
        if state.message.is_empty() { "" } else { ": " },
        state.message
    ))
}

fn initiator(initiator: &Initiator) -> &str {
    match initiator.username.as_str() {
        _ if initiator.automated => "automated sync",
        "" => "someone unnamed",
        name => name,
    }
}

fn resource(resource: &ResourceStatus) -> [Line; 6] {
    let fields: Vec<&str> = resource.differences.iter().map(|field| field.path.as_str()).collect();
    let note = match &resource.health {
        _ if resource.requires_pruning && !resource.hook => "no longer declared".to_owned(),
        _ if resource.status == Some(SyncCode::OutOfSync) && !fields.is_empty() => fields.join(", "),
        health => health.as_ref().map(|health| health.message.clone()).unwrap_or_default(),
    };
    [
        (&resource.kind).into(),
        (&resource.namespace).into(),
        (&resource.name).into(),
        if resource.hook { "Hook".into() } else { resource.status.map(Line::status).unwrap_or_default() },
        resource.health.as_ref().map(|health| Line::status(health.status)).unwrap_or_default(),
        note.into(),
    ]
}

pub async fn history(client: &Client, target: Target, output: Output) -> Outcome {
    let whole: Value = client.application(&target.name, target.refresh()).await?;
    let history = Application::deserialize(&whole)?.status.history;
    match output {
        Output::Json => drop(print_json(&items(&whole["status"]["history"]))?),
        Output::Text if history.is_empty() => Line::from(format!("{} has no history yet.", target.name)).tell(),
        Output::Text => {
            let mut page = Page::default();
            let rows = history.iter().map(|entry| {
                let sources: Vec<String> = entry.all_sources().iter().map(source).collect();
                let (at, by) = (entry.deployed_at.to_string(), initiator(&entry.initiated_by).to_owned());
                [entry.id.to_string(), at, short(entry.all_revisions()), by, sources.join("; ")].map(Line::from)
            });
            page.table(["ID", "DEPLOYED", "REVISION", "BY", "SOURCE"], rows);
            page.print()?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
