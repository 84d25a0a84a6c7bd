//! `windlass app actions`.

use std::collections::BTreeSet;
use std::process::ExitCode;

use clap::{Args, Subcommand};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Serialize;
use serde_json::Value;
use windlass_api::{Application, ApplicationTree, NameValue};
use windlass_core::object::ObjectKey;
use windlass_core::tree;
use windlass_wire::messages::application::{ResourceActionRunRequestV2, ResourceActionsListResponse};

use super::{Outcome, Output, object};
use crate::client::{AppName, Client, ClientError};
use crate::commands::exit;
use crate::terminal::{DIM, Line, Page, print_json};

const REQUESTS_AT_ONCE: usize = 8;

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Subcommand)]
pub enum Actions {
    /// List the actions that an Application's objects offer
    #[command(alias = "ls")]
    List(Objects),
    /// Run an action on some of an Application's objects
    Run(Run),
}

#[derive(Args)]
pub struct Objects {
    /// NAME, or NAMESPACE/NAME
    name: AppName,
    /// This object of its tree: KIND/NAME or KIND/NAMESPACE/NAME; may be repeated
    #[arg(long, value_name = "OBJECT")]
    resource: Vec<String>,
    /// Every object of this kind that it declares: KIND or KIND.GROUP
    #[arg(long, conflicts_with = "resource")]
    kind: Option<String>,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    objects: Objects,
    /// Such as restart or scale
    action: String,
    /// A parameter of the action, such as replicas=3; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter)]
    param: Vec<NameValue>,
}

/// An action of one object.
#[derive(Serialize)]
struct Offer {
    #[serde(flatten)]
    object: ObjectKey,
    action: String,
    parameters: Vec<String>,
    disabled: bool,
}

fn parameter(text: &str) -> Result<NameValue, &'static str> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write NAME=VALUE")?;
    Ok(NameValue { name: name.to_owned(), value: value.to_owned() })
}

impl Objects {
    /// Only objects that exist have actions.
    async fn keys(&self, client: &Client) -> Result<BTreeSet<ObjectKey>, Failure> {
        let application: Application = client.application(&self.name, "").await?;
        let nodes = client.get::<ApplicationTree>(self.name.route(&["resource-tree"])).await?.nodes;
        let live: BTreeSet<_> = nodes.iter().filter(|node| !node.uid.is_empty()).map(tree::key).collect();
        if !self.resource.is_empty() {
            let named = self.resource.iter().map(|wanted| object::select(live.iter().cloned(), wanted, "tree"));
            return Ok(named.collect::<Result<_, _>>()?);
        }
        let is_wanted = |key: &ObjectKey| self.kind.as_ref().is_none_or(|kind| object::is_of_kind(key, kind));
        let declared = application.status.resources.iter().map(object::key);
        let keys: BTreeSet<_> = declared.filter(|key| live.contains(key) && is_wanted(key)).collect();
        match &self.kind {
            Some(kind) if keys.is_empty() => Err(format!("{} has deployed no {kind}", self.name).into()),
            _ => Ok(keys),
        }
    }

    async fn offers(&self, client: &Client, keys: &BTreeSet<ObjectKey>) -> Result<Vec<Offer>, ClientError> {
        let of_object = async |key: &ObjectKey| {
            let route = self.name.route(&["resource", "actions"]).with("group", &key.group).with("kind", &key.kind);
            let route = route.with("namespace", &key.namespace).with("resourceName", &key.name);
            let actions = client.get::<ResourceActionsListResponse>(route).await?.actions.into_iter();
            let offers = actions.map(|action| Offer {
                object: key.clone(),
                action: action.name,
                parameters: action.params.into_iter().map(|parameter| parameter.name).collect(),
                disabled: action.disabled,
            });
            Ok::<Vec<_>, _>(offers.collect())
        };
        let requests: Vec<_> = keys.iter().map(of_object).collect();
        stream::iter(requests).buffered(REQUESTS_AT_ONCE).try_concat().await
    }
}

pub async fn run(client: &Client, command: Actions, output: Output) -> Outcome {
    match command {
        Actions::List(objects) => list(client, &objects, output).await,
        Actions::Run(options) => run_action(client, &options, output).await,
    }
}

async fn list(client: &Client, objects: &Objects, output: Output) -> Outcome {
    let offers = objects.offers(client, &objects.keys(client).await?).await?;
    match output {
        Output::Json => drop(print_json(&offers)?),
        Output::Text if offers.is_empty() => Line::from("No actions found.").tell(),
        Output::Text => {
            let row = |Offer { object, action, parameters, disabled }: &Offer| {
                let (name, state) =
                    (format!("{}/{}", object.kind, object.name), if *disabled { "disabled" } else { "" });
                let parameters = parameters.join(",");
                [name.into(), (&object.namespace).into(), action.into(), parameters.into(), Line::styled(DIM, state)]
            };
            let mut page = Page::default();
            page.table(["OBJECT", "NAMESPACE", "ACTION", "PARAMETERS", "NOTES"], offers.iter().map(row));
            page.print()?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Goes on after an object that refuses, so that one rule about one object does not leave the others in doubt.
async fn run_action(client: &Client, Run { objects, action, param }: &Run, output: Output) -> Outcome {
    if objects.resource.is_empty() && objects.kind.is_none() {
        return Err("name the objects with --resource KIND/NAME, or all of one kind with --kind KIND".into());
    }
    let (name, mut done, mut code) = (&objects.name, Vec::new(), ExitCode::SUCCESS);
    for key in objects.keys(client).await? {
        let request = ResourceActionRunRequestV2 {
            name: name.name.clone(),
            app_namespace: Some(name.namespace.clone()),
            group: Some(key.group.clone()),
            kind: key.kind.clone(),
            namespace: Some(key.namespace.clone()),
            resource_name: key.name.clone(),
            action: action.clone(),
            resource_action_parameters: param.clone(),
            ..ResourceActionRunRequestV2::default()
        };
        match (client.post::<Value>(name.bare_route(&["resource", "actions", "v2"]), &request).await, output) {
            (Err(error), _) => code = exit::reporting(Err(format!("{key}: {error}").into()))?,
            (Ok(_), Output::Json) => done.push(key),
            (Ok(_), Output::Text) => drop(Page::of(format!("Ran {action} on {key}.")).print()?),
        }
    }
    if matches!(output, Output::Json) {
        print_json(&done)?;
    }
    Ok(code)
}
