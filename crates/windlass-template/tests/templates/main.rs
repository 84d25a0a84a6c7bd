#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod helm;
mod limits;
mod own;
mod patch;

use serde_json::Value;
use windlass_core::applicationset::template::GoTemplates;
use windlass_template::Engine;

fn render_with(option: &str, text: &str, parameters: &Value) -> Result<String, String> {
    Engine::new(&[format!("missingkey={option}")])?.render(text, parameters.as_object().unwrap(), None)
}

fn render(text: &str, parameters: &Value) -> Result<String, String> {
    render_with("default", text, parameters)
}
