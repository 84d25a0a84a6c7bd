//! The log and the traces of a process that keeps running.

use std::sync::Mutex;

use clap::ValueEnum;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer, Registry};
use windlass_trace::{Exporter, FlagError, TARGET};

use super::Run;
use super::roles::Role;

/// Like the subscriber that feeds it, there is one for the process.
static EXPORTER: Mutex<Option<Exporter>> = Mutex::new(None);

#[derive(Clone, Copy, ValueEnum)]
pub enum LogFormat {
    Json,
    Text,
}

pub fn start(level: tracing::Level, format: LogFormat) {
    subscribe(level, format, None);
}

pub(super) fn start_with_traces(run: &Run) -> Result<(), FlagError> {
    let service = match run.roles[..] {
        [Role::Server] => "windlass-server",
        [Role::Repo] => "windlass-repo",
        [Role::Controller] => "windlass-controller",
        _ => "windlass",
    };
    match run.traces.start(service)? {
        None => start(run.log_level, run.log_format),
        Some(exporter) => {
            subscribe(run.log_level, run.log_format, Some(&exporter));
            let _ = EXPORTER.lock().map(|mut slot| slot.replace(exporter));
        }
    }
    Ok(())
}

/// Sends the last spans.
pub(super) async fn finish() {
    if let Some(exporter) = EXPORTER.lock().ok().and_then(|mut slot| slot.take()) {
        exporter.finish().await;
    }
}

/// Only Windlass's own crates log: the libraries' debug output may hold request bodies and headers.
fn subscribe(level: tracing::Level, format: LogFormat, traces: Option<&Exporter>) {
    let logs = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let logs = match format {
        LogFormat::Json => logs.json().flatten_event(true).boxed(),
        LogFormat::Text => logs.with_ansi(std::io::IsTerminal::is_terminal(&std::io::stderr())).boxed(),
    };
    let (layers, filter) = match traces {
        None => (logs, format!("windlass={level}")),
        Some(traces) => {
            let logs = logs.with_filter(filter_fn(|entry| entry.target() != TARGET));
            let traces = traces.layer().with_filter(filter_fn(|entry| entry.target() == TARGET));
            (logs.and_then(traces).boxed(), format!("windlass={level},{TARGET}=info"))
        }
    };
    Registry::default().with(layers).with(EnvFilter::new(filter)).init();
}
