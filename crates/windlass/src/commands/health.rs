//! `windlass health`.

use serde_json::json;
use windlass_api::{Health, HealthCode};
use windlass_core::health::Verdict;
use windlass_core::object::ObjectKey;

use super::trial::{Output, Trial};
use super::{Outcome, print, sandbox_worker};

pub async fn run(trial: Trial) -> Outcome {
    let (object, checks) = trial.load()?;
    let health = match checks.judge(&object) {
        Verdict::NoHealth => None,
        Verdict::Known(health) => Some(health),
        Verdict::RunScript(script) => {
            let result = sandbox_worker::sandbox()?.health(&script, &object).await;
            result.unwrap_or_else(|error| Some(Health::new(HealthCode::Unknown, error.to_string())))
        }
    };
    let (status, message) = match health {
        Some(health) => (health.status.as_str(), health.message),
        None => ("", format!("No health check judges {}", ObjectKey::of(&object).group_kind())),
    };
    print(&match trial.output {
        Output::Json => format!("{}\n", json!({"status": status, "message": message})),
        Output::Text if status.is_empty() || message.is_empty() => format!("{status}{message}\n"),
        Output::Text => format!("{status}: {message}\n"),
    })
}
