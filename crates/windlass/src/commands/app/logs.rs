//! `windlass app logs`.

use std::process::ExitCode;

use clap::Args;

use serde_json::json;
use windlass_api::{Application, ApplicationTree};
use windlass_wire::messages::application::LogEntry;

use super::{Outcome, Output};
use crate::client::{AppName, Client};
use crate::terminal::{DIM, Line, NOTE, Page, print_json_line};

#[derive(Args)]
pub struct Logs {
    /// NAME, or NAMESPACE/NAME
    name: AppName,
    /// Only the Pods of this object, such as Deployment/web or Pod/web-5d9-x2k
    #[arg(long, value_name = "KIND/NAME")]
    resource: Option<String>,
    /// The container [default: each Pod's default one]
    #[arg(long, short)]
    container: Option<String>,
    /// Keep printing new lines
    #[arg(long, short)]
    follow: bool,
    /// Only the last lines of each Pod
    #[arg(long, value_name = "LINES", value_parser = clap::value_parser!(u32).range(1..))]
    tail: Option<u32>,
    /// Only lines newer than this, such as 10m
    #[arg(long, value_name = "DURATION", value_parser = windlass_core::duration::parse)]
    since: Option<jiff::SignedDuration>,
    /// Only lines that hold this text, or that lack it after a leading !
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// The logs from before each container's last restart
    #[arg(long)]
    previous: bool,
    /// Start each line with its time
    #[arg(long)]
    timestamps: bool,
}

pub async fn run(client: &Client, options: Logs, output: Output) -> Outcome {
    let name = &options.name;
    client.application::<Application>(name, "").await?;
    let nodes = client.get::<ApplicationTree>(name.route(&["resource-tree"])).await?.nodes;
    if !nodes.iter().any(|node| node.kind == "Pod" && !node.uid.is_empty()) {
        Line::from(format!("{name} has no Pods.")).tell();
        return Ok(ExitCode::SUCCESS);
    }
    let mut route = (name.route(&["logs"]))
        .with("container", options.container.unwrap_or_default())
        .with("filter", options.filter.unwrap_or_default())
        .with("tailLines", options.tail.map(|lines| lines.to_string()).unwrap_or_default())
        .with("sinceSeconds", options.since.map(|since| since.as_secs().max(1).to_string()).unwrap_or_default())
        .with("follow", options.follow)
        .with("previous", options.previous);
    if let Some(wanted) = &options.resource {
        let (kind, object) = wanted.split_once('/').unwrap_or_default();
        let node = nodes.iter().find(|node| node.kind.eq_ignore_ascii_case(kind) && node.name == object);
        let node =
            node.ok_or_else(|| format!("{name} has no object {wanted}; `windlass app tree {name}` lists them"))?;
        route = route.with("group", &node.group).with("kind", &node.kind).with("resourceName", &node.name);
    }
    let mut entries = client.stream(route).await?;
    while let Some(entry) = entries.next::<LogEntry>().await?.filter(|entry| !entry.last) {
        let LogEntry { content, pod_name, time_stamp_str: time, .. } = entry;
        let is_read = match output {
            Output::Json => print_json_line(&json!({"pod": pod_name, "time": time, "line": content}))?,
            Output::Text => {
                let time = Line::styled(DIM, if options.timestamps { time + " " } else { String::new() });
                Page::of(time.and(Line::styled(NOTE, pod_name)).and(" ").and(content.trim_end_matches(['\r', '\n'])))
                    .print()?
            }
        };
        if !is_read {
            break;
        }
    }
    Ok(ExitCode::SUCCESS)
}
