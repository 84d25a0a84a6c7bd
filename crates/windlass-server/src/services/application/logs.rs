//! The logs of the Pods under an Application's objects.

use std::collections::HashSet;
use std::future::ready;
use std::pin::Pin;

use futures::stream::{self, BoxStream, Peekable};
use futures::{Stream, StreamExt};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use windlass_api::Time;
use windlass_cluster::{Api, Family, LogRequest};
use windlass_core::object::ObjectKey;

use super::resources::selects;
use super::{Named, rbac_name};
use crate::{Caller, Error};

const MAX_PODS_SETTING: &str = "server.maxPodLogsToRender";
const DEFAULT_MAX_PODS: usize = 10;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Query {
    #[serde(flatten)]
    named: Named,
    group: String,
    kind: String,
    namespace: String,
    resource_name: String,
    pod_name: String,
    container: String,
    since_seconds: i64,
    since_time: Option<Time>,
    until_time: String,
    tail_lines: i64,
    follow: bool,
    previous: bool,
    /// A text that each line must hold or, after a `!`, must not.
    filter: String,
    match_case: bool,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Line {
    content: String,
    time_stamp: Time,
    /// With the fraction of a second.
    time_stamp_str: Timestamp,
    pod_name: String,
    /// Marks the empty entry that ends the stream.
    last: bool,
}

type Lines = BoxStream<'static, Line>;

pub async fn logs(caller: Caller, mut query: Query) -> Result<impl Stream<Item = Result<Line, Error>>, Error> {
    let inspector = query.named.inspect(&caller, "get").await?;
    let object = rbac_name(&caller, inspector.application());
    caller.require("logs", "get", &object)?;
    if !query.pod_name.is_empty() {
        (query.kind, query.resource_name) = ("Pod".into(), query.pod_name.clone());
    }
    let until = (!query.until_time.is_empty()).then(|| query.until_time.parse::<Timestamp>()).transpose();
    let until = until.map_err(|error| Error::invalid(format!("untilTime is no RFC 3339 time: {error}")))?;
    // An orphan is in the tree, but its logs are not the Application's.
    let own: HashSet<String> = inspector.tree().await?.nodes.into_iter().map(|node| node.uid).collect();
    let mut family = inspector.reachable().await?;
    family.retain(|_, live| own.contains(&*live.uid));
    let pods = pods(&family, [&query.group, &query.kind, &query.namespace, &query.resource_name]);
    let limit =
        inspector.placement().settings.argocd_cm.get(MAX_PODS_SETTING).and_then(|text| text.trim().parse().ok());
    if pods.len() > limit.unwrap_or(DEFAULT_MAX_PODS) {
        let count = pods.len();
        return Err(Error::invalid(format!(
            "that would be the logs of {count} Pods; name fewer, or raise {MAX_PODS_SETTING}"
        )));
    }
    let request = LogRequest {
        container: query.container,
        since_seconds: query.since_seconds,
        since_time: query.since_time.map(|time| time.to_string()).unwrap_or_default(),
        tail_lines: query.tail_lines,
        follows: query.follow,
        is_previous: query.previous,
    };
    let logs = futures::future::join_all(pods.iter().map(|pod| open(inspector.cluster().api(), pod, &request))).await;
    let in_time = move |line: &Line| ready(until.is_none_or(|until| line.time_stamp_str <= until));
    let logs: Vec<Lines> = logs.into_iter().map(|log| log.take_while(in_time).boxed()).collect();
    let lines = if query.follow { stream::select_all(logs).boxed() } else { in_order(logs) };
    let passes = filter(&query.filter, query.match_case);
    let end = stream::once(async { Line { last: true, ..Line::at(Timestamp::now(), "", "") } });
    let lines = lines.filter(move |line| ready(passes(&line.content))).chain(end);
    Ok(lines.map(move |line| caller.require("logs", "get", &object).map(|()| line)))
}

/// The Pods that are selected, or descend from an object that is.
fn pods(family: &Family, wanted: [&String; 4]) -> Vec<ObjectKey> {
    let mut selected: HashSet<&str> = HashSet::new();
    loop {
        let is_selected =
            |key, parent: Option<&str>| selects(wanted, key) || parent.is_some_and(|uid| selected.contains(uid));
        let found: Vec<_> = family.iter().filter(|(key, live)| is_selected(key, live.parent())).collect();
        if found.len() <= selected.len() {
            return found.into_iter().map(|(key, _)| key.clone()).filter(|key| key.is("", "Pod")).collect();
        }
        selected = found.into_iter().map(|(_, live)| &*live.uid).collect();
    }
}

/// A Pod whose log cannot be read says so in a line, and leaves the others alone.
async fn open(api: &Api, pod: &ObjectKey, request: &LogRequest) -> Lines {
    let lines = match api.log(&pod.namespace, &pod.name, request).await {
        Ok(lines) => lines.boxed(),
        Err(error) => stream::iter([Err(error)]).boxed(),
    };
    let name = pod.name.clone();
    lines.map(move |line| Line::parse(&line.unwrap_or_else(|error| error.to_string()), &name)).boxed()
}

impl Line {
    fn at(time: Timestamp, content: &str, pod: &str) -> Self {
        Self {
            content: content.into(),
            time_stamp: time.into(),
            time_stamp_str: time,
            pod_name: pod.into(),
            last: false,
        }
    }

    fn parse(text: &str, pod: &str) -> Self {
        let text = text.trim_end_matches('\r');
        let (time, content) = text.split_once(' ').unwrap_or((text, ""));
        time.parse().map_or_else(|_| Self::at(Timestamp::now(), text, pod), |time| Self::at(time, content, pod))
    }
}

/// Merges logs that end, by time.
fn in_order(logs: Vec<Lines>) -> Lines {
    async fn earliest(mut logs: Vec<Peekable<Lines>>) -> Option<(Line, Vec<Peekable<Lines>>)> {
        let mut heads = Vec::new();
        for (position, log) in logs.iter_mut().enumerate() {
            heads.extend(Pin::new(log).peek().await.map(|line| (line.time_stamp_str, position)));
        }
        let line = logs.get_mut(heads.into_iter().min()?.1)?.next().await?;
        Some((line, logs))
    }
    stream::unfold(logs.into_iter().map(StreamExt::peekable).collect(), earliest).boxed()
}

fn filter(text: &str, matches_case: bool) -> impl Fn(&str) -> bool + use<> {
    let fold = move |text: &str| if matches_case { text.to_owned() } else { text.to_lowercase() };
    let (is_wanted, part) = text.strip_prefix('!').map_or((true, fold(text)), |rest| (false, fold(rest)));
    move |line| part.is_empty() || fold(line).contains(&part) == is_wanted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn logs_are_merged_by_time_and_filtered() {
        let log = |pod: &'static str, lines: [&'static str; 2]| {
            stream::iter(lines).map(move |text| Line::parse(text, pod)).boxed()
        };
        let a = log("a", ["2026-01-05T10:00:00.1Z one", "2026-01-05T10:00:00.3Z Three and more\r"]);
        let b = log("b", ["2026-01-05T10:00:00.2Z two", "no time"]);
        let lines: Vec<String> = in_order(vec![a, b]).map(|line| line.content).collect().await;
        assert_eq!(lines, ["one", "two", "Three and more", "no time"]);
        let passing = |text, matches_case| lines.iter().filter(|line| filter(text, matches_case)(line)).count();
        assert_eq!(
            [passing("", true), passing("three", false), passing("three", true), passing("!t", false)],
            [4, 1, 0, 1]
        );
    }
}
