#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]
// The tests run Helm and compare with it, at the real time.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod helm;
mod limits;
mod own;
mod patch;

use serde_json::Value;
use windlass_core::applicationset::template::GoTemplates;
use windlass_template::{Ambient, Engine};

fn ambient() -> Ambient {
    let fill_random = |bytes: &mut [u8]| {
        fastrand::fill(bytes);
        Ok(())
    };
    Ambient { now: jiff::Timestamp::now(), fill_random }
}

fn render_with(option: &str, text: &str, parameters: &Value) -> Result<String, String> {
    Engine::new(&[format!("missingkey={option}")], ambient())?.render(text, parameters.as_object().unwrap(), None)
}

fn render(text: &str, parameters: &Value) -> Result<String, String> {
    render_with("default", text, parameters)
}
