//! One command for several Applications: which they are, and how their results become one.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use windlass_api::Application;

use super::progress::Progress;
use super::{Outcome, Output};
use crate::client::{AppName, Client, Route};
use crate::commands::exit;
use crate::terminal::{BAD, Line, print_json};

/// Each Application that is followed holds a stream open. Further ones wait for their turn.
const AT_ONCE: usize = 100;
const FIELDS: &str = "items.metadata.name,items.metadata.namespace,items.status.controllerNamespace";

#[derive(Args)]
pub struct Selection {
    /// NAME, or NAMESPACE/NAME
    #[arg(value_name = "NAME", required_unless_present_any = ["selector", "project"])]
    #[arg(conflicts_with_all = ["selector", "project"])]
    names: Vec<AppName>,
    /// All those with these labels, such as team=shop,tier!=dev
    #[arg(long, short = 'l', value_name = "LABELS", value_parser = not_blank)]
    selector: Option<String>,
    /// All those of this project, or with --selector only those; may be repeated
    #[arg(long, short, value_name = "NAME", value_parser = not_blank)]
    project: Vec<String>,
}

/// An empty filter would select everything, and is most likely a script's variable that is not set.
fn not_blank(text: &str) -> Result<String, &'static str> {
    if text.contains(char::is_alphanumeric) { Ok(text.to_owned()) } else { Err("it must name something") }
}

/// The last state of each Application, by its name.
pub type States = Arc<Mutex<BTreeMap<String, Application>>>;

pub struct Batch {
    pub names: Vec<AppName>,
    /// Absent where one Application was named. What a command prints does not depend on how many a selector finds.
    states: Option<States>,
}

impl Selection {
    pub async fn batch(&self, client: &Client) -> Result<Batch, Box<dyn std::error::Error + Send + Sync>> {
        let mut names: Vec<AppName> = Vec::new();
        for name in &self.names {
            if !names.contains(name) {
                names.push(name.clone());
            }
        }
        if names.is_empty() {
            let route = Route::new(&["applications"]).with("selector", self.selector.as_deref().unwrap_or_default());
            let route = self.project.iter().fold(route, |route, project| route.with("projects", project));
            names = client.list(route.with("fields", FIELDS)).await?.iter().map(AppName::of).collect();
        }
        if names.is_empty() {
            return Err("no Application matches; `windlass app list` shows those that you may see".into());
        }
        Ok(Batch { names, states: (self.names.len() != 1).then(States::default) })
    }
}

impl Batch {
    pub fn progress(&self, name: &AppName, application: Application) -> Progress {
        match &self.states {
            Some(states) => Progress::among(states.clone(), name, application),
            None => Progress::new(application),
        }
    }

    /// Runs a task for each of the names, in their order. One that fails does not stop the others.
    pub async fn run(&self, tasks: Vec<impl Future<Output = Outcome>>, output: Output) -> Outcome {
        let named = self.names.iter().zip(tasks).map(|(name, task)| async move { (name, task.await) });
        let mut outcomes = stream::iter(named.collect::<Vec<_>>()).buffer_unordered(AT_ONCE);
        let (mut failed, mut codes) = (Vec::new(), Vec::new());
        while let Some((name, outcome)) = outcomes.next().await {
            if self.states.is_none() {
                return outcome;
            }
            let code = exit::reporting(outcome.map_err(|error| format!("{name}: {error}").into()))?;
            failed.extend((code != ExitCode::SUCCESS).then(|| name.to_string()));
            codes.push(code);
        }
        if let (Output::Json, Some(states)) = (output, &self.states) {
            print_json(&states.lock().values().collect::<Vec<_>>())?;
        }
        if !failed.is_empty() {
            failed.sort();
            let summary = format!("{} of {} did not succeed: {}", failed.len(), codes.len(), failed.join(", "));
            Line::styled(BAD, "windlass: ").and(summary).tell();
        }
        Ok(worst(&codes))
    }
}

/// A timeout counts last, since it tells a script that waiting longer may be enough.
fn worst(codes: &[ExitCode]) -> ExitCode {
    let ranked = [exit::ERROR, exit::NO, exit::TIMED_OUT].map(ExitCode::from);
    ranked.into_iter().find(|code| codes.contains(code)).unwrap_or(ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_counts_over_a_failure_and_that_over_a_timeout() {
        for (codes, expected) in [([0, 0, 0], 0), ([0, 3, 0], 3), ([3, 1, 0], 1), ([1, 3, 2], 2)] {
            assert_eq!(worst(&codes.map(ExitCode::from)), ExitCode::from(expected));
        }
    }
}
