//! Tells what changes in an Application while a command waits: a line for each step, so that it reads as well in a
//! pipeline's log as on a terminal.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use clap::Args;
use windlass_api::{Application, HealthCode, OperationPhase, OperationState, ResultCode};
use windlass_core::conditions;
use windlass_core::object::ObjectKey;
use windlass_core::why::{Windows, explain, is_operating};

use super::batch::States;
use super::{Output, why};
use crate::client::{AppName, Client};
use crate::commands::{Outcome, exit};
use crate::terminal::{BAD, DIM, Line, NOTE, PLAIN, Page, WARN, print_json};

#[derive(Args)]
pub struct Patience {
    /// Stop waiting after this long, such as 90s or 5m, and exit with 3; 0 means never
    #[arg(long, value_name = "DURATION", default_value = "0", value_parser = windlass_core::duration::parse)]
    timeout: jiff::SignedDuration,
    /// All waits of one command share the time.
    #[arg(skip)]
    began: OnceLock<Instant>,
}

impl Patience {
    /// None if the time ran out.
    pub async fn limit<T>(&self, waiting: impl Future<Output = T>) -> Option<T> {
        let limit = if self.timeout.is_zero() { Duration::MAX } else { self.timeout.unsigned_abs() };
        let left = limit.saturating_sub(self.began.get_or_init(Instant::now).elapsed());
        tokio::time::timeout(left, waiting).await.ok()
    }
}

pub struct Progress {
    began: Instant,
    /// The last thing said about each subject.
    told: BTreeMap<String, Line>,
    /// The newest state that was seen.
    pub application: Application,
    /// For one of several: its name, which starts each line, and where its last state goes.
    among: Option<(String, States)>,
}

impl Progress {
    pub fn new(application: Application) -> Self {
        Self { began: Instant::now(), told: BTreeMap::new(), application, among: None }
    }

    pub fn among(states: States, name: &AppName, application: Application) -> Self {
        Self { among: Some((name.to_string(), states)), ..Self::new(application) }
    }

    fn label(&self) -> Line {
        self.among.as_ref().map(|(name, _)| Line::styled(NOTE, name).and(": ")).unwrap_or_default()
    }

    fn print_state(&self) -> std::io::Result<()> {
        match &self.among {
            None => drop(print_json(&self.application)?),
            // The time ran out before it was read.
            Some(_) if self.application.metadata.name.is_empty() => {}
            Some((name, states)) => drop(states.lock().insert(name.clone(), self.application.clone())),
        }
        Ok(())
    }

    fn tell(&mut self, subject: String, line: Line) {
        if self.told.get(&subject) != Some(&line) {
            let seconds = self.began.elapsed().as_secs();
            Line::styled(DIM, format!("{:02}:{:02}  ", seconds / 60, seconds % 60))
                .and(self.label())
                .and(line.clone())
                .tell();
            self.told.insert(subject, line);
        }
    }

    pub fn operation(&mut self, state: &OperationState) {
        for result in state.sync_result.iter().flat_map(|result| &result.resources) {
            let key = ObjectKey::new(&result.group, &result.kind, &result.namespace, &result.name);
            let has_failed = result.hook_phase.is_some_and(OperationPhase::is_failure);
            let (what, word) = match (result.hook_type, result.hook_phase, result.status) {
                (Some(hook), Some(phase), _) => (format!("{hook} hook {key}"), phase.as_str()),
                (_, _, Some(ResultCode::Synced)) if has_failed => (key.to_string(), "Failed"),
                (_, _, Some(code)) => (key.to_string(), code.as_str()),
                _ => continue,
            };
            // Once an object is applied, its message follows its health, which has lines of its own.
            let is_news = !matches!(word, "Synced" | "Succeeded" | "Running" | "Pruned");
            let line = Line::from(format!("{what}: ")).and(Line::status(word)).and(aside(if is_news {
                &result.message
            } else {
                ""
            }));
            self.tell(format!("result {what}"), line);
        }
        if !state.phase.is_finished() && !state.message.is_empty() {
            self.tell("operation".to_owned(), (&state.message).into());
        }
    }

    /// Objects that are Healthy, or absent, from the start are not worth a line.
    pub fn health(&mut self, application: &Application) {
        for resource in application.status.resources.iter().filter(|resource| !resource.hook) {
            let key = ObjectKey::new(&resource.group, &resource.kind, &resource.namespace, &resource.name);
            let subject = format!("health {key}");
            let Some(health) = &resource.health else { continue };
            let is_calm = matches!(health.status, HealthCode::Healthy | HealthCode::Missing);
            if !is_calm || self.told.contains_key(&subject) {
                let message = aside(if is_calm { "" } else { &health.message });
                self.tell(subject, Line::from(format!("{key}: ")).and(Line::status(health.status)).and(message));
            }
        }
    }

    pub fn conditions(&mut self, application: &Application) {
        let running = application.status.operation_state.as_ref().filter(|state| !state.phase.is_finished());
        for condition in &application.status.conditions {
            if running.is_none_or(|state| state.message != condition.message) {
                let style = if conditions::is_error(condition) { BAD } else { WARN };
                let line = Line::styled(style, &condition.kind).and(format!(": {}", condition.message));
                self.tell(format!("condition {}", condition.message), line);
            }
        }
    }

    /// Everything that is news in a state.
    pub fn see(&mut self, application: Application) {
        let status = &application.status;
        let was_running = is_operating(&self.application);
        if let Some(state) = status.operation_state.as_ref().filter(|state| was_running || !state.phase.is_finished()) {
            self.operation(state);
        }
        self.health(&application);
        self.conditions(&application);
        let overall = Line::from(format!("{} is ", application.metadata.name)).and(Line::status(status.sync_code()));
        self.tell("application".to_owned(), overall.and(" and ").and(Line::status(status.health_code())));
        self.application = application;
    }

    /// Prints the result of a wait that went well.
    pub fn succeed(&self, output: Output, summary: impl Into<Line>) -> Outcome {
        match output {
            Output::Json => self.print_state()?,
            Output::Text => drop(Page::of(self.label().and(summary)).print()?),
        }
        exit::answer(true)
    }

    /// Prints what went wrong, and exits with `code`.
    pub fn fail(&self, output: Output, code: u8, summary: &str) -> Outcome {
        let mut page = Page::default();
        page.paragraph(Line::styled(BAD, "windlass: ").and(self.label()), PLAIN, summary);
        page.tell();
        if matches!(output, Output::Json) {
            self.print_state()?;
        }
        Ok(code.into())
    }

    /// As [`Progress::fail`], followed by the reasons that the Application is as it is.
    pub async fn fail_and_explain(
        &self,
        client: &Client,
        name: &AppName,
        output: Output,
        code: u8,
        summary: &str,
    ) -> Outcome {
        let outcome = self.fail(output, code, summary);
        // A command that has timed out must end, even if the server has stopped answering.
        let explaining =
            tokio::time::timeout(Duration::from_secs(10), why::investigate(client, name, &self.application));
        let explanation = explaining.await.unwrap_or_else(|_| explain(&self.application, &[], &Windows::default()));
        why::page(&explanation).tell();
        outcome
    }
}

fn aside(message: &str) -> String {
    if message.is_empty() { String::new() } else { format!(" ({message})") }
}
