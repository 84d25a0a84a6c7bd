//! Status badges, as SVG.

use std::sync::Arc;

use windlass_api::{Application, HealthCode, SyncCode};

const GREEN: &str = "#1a7f4b";
const BLUE: &str = "#1f6feb";
const AMBER: &str = "#9a6700";
const RED: &str = "#cf222e";
const GREY: &str = "#57606a";

const HEIGHT: usize = 20;
const CHARACTER_WIDTH: usize = 7;
const PADDING: usize = 6;
const SHORT_REVISION_CHARS: usize = 7;
const MAX_TEXT_CHARS: usize = 253;

/// A row of texts, each on its colour.
pub struct Badge(Vec<(String, &'static str)>);

#[derive(Default)]
pub struct Details {
    pub has_name: bool,
    pub has_revision: bool,
    pub keeps_full_revision: bool,
}

fn codes(application: &Application) -> (HealthCode, SyncCode) {
    let status = &application.status;
    (
        status.health.as_ref().and_then(|health| health.status).unwrap_or(HealthCode::Unknown),
        status.sync.as_ref().map_or(SyncCode::Unknown, |sync| sync.status),
    )
}

impl Badge {
    fn of(health: HealthCode, sync: SyncCode) -> Self {
        let of_health = match health {
            HealthCode::Healthy => GREEN,
            HealthCode::Progressing => BLUE,
            HealthCode::Missing => AMBER,
            HealthCode::Degraded => RED,
            _ => GREY,
        };
        let of_sync = match sync {
            SyncCode::Synced => GREEN,
            SyncCode::OutOfSync => AMBER,
            _ => GREY,
        };
        Self(vec![(health.to_string(), of_health), (sync.to_string(), of_sync)])
    }

    pub fn unknown() -> Self {
        Self::of(HealthCode::Unknown, SyncCode::Unknown)
    }

    pub fn not_found() -> Self {
        Self(vec![("Not Found".into(), GREY)])
    }

    pub fn of_application(application: &Application, details: &Details) -> Self {
        let (health, sync) = codes(application);
        let Self(mut cells) = Self::of(health, sync);
        if details.has_name {
            cells.insert(0, (application.metadata.name.clone(), GREY));
        }
        let synced = application.status.operation_state.as_ref().and_then(|state| state.sync_result.as_ref());
        let revision = synced.map(|result| result.revisions.first().unwrap_or(&result.revision));
        if let Some(revision) = revision.filter(|revision| details.has_revision && !revision.is_empty()) {
            let length = if details.keeps_full_revision { MAX_TEXT_CHARS } else { SHORT_REVISION_CHARS };
            cells.push((revision.chars().take(length).collect(), GREY));
        }
        Self(cells)
    }

    /// Healthy and Synced only if each of them is.
    pub fn of_all(applications: &[Arc<Application>]) -> Self {
        if applications.is_empty() {
            return Self::unknown();
        }
        let all = || applications.iter().map(|application| codes(application));
        Self::of(
            if all().all(|(health, _)| health == HealthCode::Healthy) {
                HealthCode::Healthy
            } else {
                HealthCode::Degraded
            },
            if all().all(|(_, sync)| sync == SyncCode::Synced) { SyncCode::Synced } else { SyncCode::OutOfSync },
        )
    }

    /// `width` is in pixels, and otherwise as the texts need.
    pub fn svg(&self, width: Option<u16>) -> String {
        let (mut shapes, mut left) = (String::new(), 0);
        for (text, colour) in &self.0 {
            let inner = text.chars().count() * CHARACTER_WIDTH;
            let (outer, start) = (inner + 2 * PADDING, left + PADDING);
            let text: String = text.chars().map(escaped).collect();
            shapes += &format!(r#"<rect x="{left}" width="{outer}" height="{HEIGHT}" fill="{colour}"/>"#);
            shapes += &format!(r#"<text x="{start}" y="14" fill="white" textLength="{inner}">{text}</text>"#);
            left += outer;
        }
        let width = width.map_or(left, usize::from);
        let size = format!(r#"width="{width}" height="{HEIGHT}" viewBox="0 0 {left} {HEIGHT}""#);
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="monospace" font-size="11.5">{shapes}</svg>"#
        )
    }
}

fn escaped(character: char) -> String {
    match character {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        // XML has no form for most of these.
        _ if character.is_control() => " ".into(),
        _ => character.into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn application(health: &str, sync: &str, revision: &str) -> Arc<Application> {
        let state = json!({"syncResult": {"revision": revision}});
        let status = json!({"health": {"status": health}, "sync": {"status": sync}, "operationState": state});
        serde_json::from_value(json!({"metadata": {"name": "shop"}, "status": status})).unwrap()
    }

    fn texts(badge: &Badge) -> Vec<&str> {
        badge.0.iter().map(|(text, _)| text.as_str()).collect()
    }

    #[test]
    fn a_badge_shows_what_is_asked_for_and_a_revision_stays_text() {
        let (good, bad) = (application("Healthy", "Synced", "<script>&"), application("Missing", "Unknown", ""));
        assert_eq!(texts(&Badge::of_application(&good, &Details::default())), ["Healthy", "Synced"]);
        let mut details = Details { has_name: true, has_revision: true, keeps_full_revision: false };
        assert_eq!(texts(&Badge::of_application(&good, &details)), ["shop", "Healthy", "Synced", "<script"]);
        details.keeps_full_revision = true;
        assert!(Badge::of_application(&good, &details).svg(None).contains(">&lt;script&gt;&amp;</text>"));
        assert_eq!(texts(&Badge::of_all(std::slice::from_ref(&good))), ["Healthy", "Synced"]);
        assert_eq!(texts(&Badge::of_all(&[good, bad])), ["Degraded", "OutOfSync"]);
        assert_eq!(texts(&Badge::of_all(&[])), ["Unknown", "Unknown"]);
    }
}
