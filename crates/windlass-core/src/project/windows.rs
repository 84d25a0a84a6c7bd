//! Sync windows: when a project lets an Application sync.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use windlass_api::{Application, Destination, SyncWindow};

use super::Bounds;
use super::schedule::{self, Schedule};
use crate::{duration, glob};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Closed {
    #[error("the deny window {0:?} of the project is open")]
    Denied(String),
    #[error("none of the project's allow windows is open")]
    NotAllowed,
    #[error("the project's sync window {schedule:?} is invalid: {cause}")]
    Invalid { schedule: String, cause: String },
}

/// Whether a sync may run now. A window that cannot be read blocks, since it may be a deny window.
pub fn check(bounds: Bounds<'_>, application: &Application, is_manual: bool, now: Timestamp) -> Result<(), Closed> {
    let windows = || bounds.project.spec.sync_windows.iter();
    check_all(windows().filter(|window| applies(window, bounds, application)), is_manual, now)?;
    // Argo CD knows a cluster only as the Application spells it. An allow window that applies by its other name must
    // not open what those that Argo CD sees keep closed.
    let Destination { name, server, .. } = &application.spec.destination;
    check_all(windows().filter(|window| selects(window, &[name, server], application)), is_manual, now)
}

fn check_all<'a>(windows: impl Iterator<Item = &'a SyncWindow>, is_manual: bool, now: Timestamp) -> Result<(), Closed> {
    let (mut open_denials, mut allowances, mut is_allowed) = (Vec::new(), Vec::new(), false);
    for window in windows {
        let invalid = |cause: String| Closed::Invalid { schedule: window.schedule.clone(), cause };
        let is_open = is_open(window, now).map_err(invalid)?;
        match window.kind.as_str() {
            "deny" => open_denials.extend(is_open.then_some(window)),
            "allow" => {
                is_allowed |= is_open;
                allowances.push(window);
            }
            other => return Err(invalid(format!("its kind is {other:?}, not allow or deny"))),
        }
    }
    let lets_through = |windows: &[&SyncWindow]| is_manual && windows.iter().all(|window| window.manual_sync);
    match open_denials.first() {
        Some(_) if lets_through(&open_denials) => Ok(()),
        Some(window) => Err(Closed::Denied(window.schedule.clone())),
        None if allowances.is_empty() || is_allowed || lets_through(&allowances) => Ok(()),
        None => Err(Closed::NotAllowed),
    }
}

/// When to look again at a closed window: schedules count in minutes.
pub fn next_check(now: Timestamp) -> Timestamp {
    Timestamp::from_second((now.as_second() / 60 + 1) * 60).unwrap_or(now)
}

pub fn applies(window: &SyncWindow, bounds: Bounds<'_>, application: &Application) -> bool {
    selects(window, &[&bounds.cluster.name, &bounds.cluster.server, &application.spec.destination.server], application)
}

fn selects(window: &SyncWindow, cluster_names: &[&str], application: &Application) -> bool {
    let selectors: [(&[String], &[&str]); 3] = [
        (&window.applications, &[&application.metadata.name]),
        (&window.clusters, cluster_names),
        (&window.namespaces, &[&application.spec.destination.namespace]),
    ];
    let hits: Vec<bool> = selectors
        .iter()
        .filter(|(patterns, _)| !patterns.is_empty())
        .map(|(patterns, names)| patterns.iter().any(|pattern| names.iter().any(|name| glob::matches(pattern, name))))
        .collect();
    hits.contains(&true) && !(window.and_operator && hits.contains(&false))
}

/// An error says what is wrong with the window.
pub fn is_open(window: &SyncWindow, now: Timestamp) -> Result<bool, String> {
    let Schedule { cron, zone: prefixed } = schedule::parse(&window.schedule)?;
    let length = duration::parse(&window.duration).map_err(|error| error.to_string())?;
    let zone = schedule::time_zone(&window.time_zone)?;
    // As in Argo CD, a window is measured on the clock of its time zone, so it closes at the same hour when daylight
    // saving begins or ends meanwhile. A zone in the schedule applies on top of that.
    let clock = now.checked_add(zone.to_offset(now).duration_since(Offset::UTC)).map_err(|error| error.to_string())?;
    let earliest_start = clock.checked_sub(length).map_err(|error| error.to_string())?;
    Ok(match cron.find_next_occurrence(&earliest_start.to_zoned(prefixed.unwrap_or(TimeZone::UTC)), false) {
        Ok(start) => start.timestamp() <= clock,
        // Argo CD takes a schedule that never comes round, such as 30 February, to be open for good. So it denies here
        // too, but allows nothing.
        Err(_) => window.kind == "deny",
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::cluster::ClusterSpec;

    fn verdict(windows: &Value, is_manual: bool, now: &str) -> Result<(), Closed> {
        let project = serde_json::from_value(json!({"spec": {"syncWindows": windows}})).unwrap();
        let application = serde_json::from_value(
            json!({"metadata": {"name": "shop"}, "spec": {"destination": {"namespace": "prod"}}}),
        )
        .unwrap();
        check(
            Bounds { project: &project, cluster: &ClusterSpec::default() },
            &application,
            is_manual,
            now.parse().unwrap(),
        )
    }

    #[test]
    fn a_window_follows_its_time_zone_through_daylight_saving() {
        let office = json!([{"kind": "allow", "schedule": "0 9 * * 1-5", "duration": "8h", "timeZone": "Europe/Berlin", "applications": ["*"]}]);
        for (now, open) in [
            ("2026-01-05T07:59:59Z", false),
            ("2026-01-05T08:00:00Z", true),
            ("2026-01-05T15:59:59Z", true),
            ("2026-01-05T16:00:00Z", false),
            ("2026-07-06T07:00:00Z", true),
            ("2026-07-05T10:00:00Z", false),
        ] {
            assert_eq!(verdict(&office, false, now).is_ok(), open, "{now}");
        }
    }

    #[test]
    fn a_window_closes_at_its_usual_hour_after_the_clocks_have_changed() {
        let weekend = json!([{"kind": "deny", "schedule": "0 18 * * 5", "duration": "62h", "timeZone": "Europe/Berlin", "applications": ["*"]}]);
        // Just before and after eight o'clock in Berlin, on the Mondays after the changes.
        for (now, may_sync) in [
            ("2026-10-26T06:59:00Z", false),
            ("2026-10-26T07:01:00Z", true),
            ("2026-03-30T05:59:00Z", false),
            ("2026-03-30T06:01:00Z", true),
        ] {
            assert_eq!(verdict(&weekend, false, now).is_ok(), may_sync, "{now}");
        }
    }

    #[test]
    fn a_schedule_that_never_comes_round_lets_nothing_through() {
        for kind in ["allow", "deny"] {
            let never = json!([{"kind": kind, "schedule": "0 0 30 2 *", "duration": "1h", "applications": ["*"]}]);
            assert!(verdict(&never, false, "2026-07-06T00:10:00Z").is_err(), "{kind}");
        }
    }

    #[test]
    fn a_schedule_means_what_it_means_in_argo_cd() {
        // A Monday, and the sixth of the month.
        let now = "2026-07-06T00:10:00Z".parse().unwrap();
        for (schedule, zone, expected) in [
            ("CRON_TZ=Asia/Tokyo 0 9 * * *", "", Some(true)),
            ("CRON_TZ=Asia/Tokyo  0 0 * * *", "UTC", Some(false)),
            ("TZ=America/New_York 0 20 * * sun", "", Some(true)),
            ("CRON_TZ=Asia/Tokyo 0 18 * * *", "Asia/Tokyo", Some(true)),
            ("CRON_TZ=Nowhere 0 0 * * *", "", None),
            ("CRON_TZ=Asia/Tokyo", "", None),
            ("? ? ? ? ?", "", Some(true)),
            ("*/90 0/1 * JAN-dec SUN-SAT", "", Some(true)),
            ("0, 0 * jun/1 mon,,tue", "", Some(true)),
            ("20/5 0 * * *", "", Some(false)),
            // Either day field will do, unless one of them is unrestricted.
            ("0 0 */2 * 1", "", Some(true)),
            ("0 0 1-31 * 2", "", Some(true)),
            ("0 0 */1 * 2", "", Some(false)),
            ("0 0 *,6 * 2", "", Some(false)),
            ("@daily", "", Some(true)),
            ("0 0 * * 1-7", "", Some(true)),
            ("*/0 0 * * *", "", None),
            ("60 0 * * *", "", None),
        ] {
            let window = json!({"kind": "deny", "schedule": schedule, "duration": "30m", "timeZone": zone});
            assert_eq!(is_open(&serde_json::from_value(window).unwrap(), now).ok(), expected, "{schedule}");
        }
    }

    #[test]
    fn a_denial_beats_an_allowance_and_manual_sync_lets_people_through() {
        let always = |kind, manual| json!({"kind": kind, "schedule": "* * * * *", "duration": "1h", "namespaces": ["prod"], "manualSync": manual});
        let now = "2026-01-05T10:00:30Z";
        assert!(verdict(&json!([always("allow", true), always("deny", false)]), true, now).is_err());
        assert!(verdict(&json!([always("deny", true)]), true, now).is_ok());
        assert!(verdict(&json!([always("deny", true)]), false, now).is_err());
    }

    #[test]
    fn a_cluster_is_closed_under_any_name_and_opened_only_under_the_one_that_the_application_uses() {
        let cluster = ClusterSpec { name: "east".into(), server: "https://east".into(), ..ClusterSpec::default() };
        let application =
            serde_json::from_value(json!({"spec": {"destination": {"server": "https://east/"}}})).unwrap();
        let open =
            |kind, cluster| json!({"kind": kind, "schedule": "* * * * *", "duration": "1h", "clusters": [cluster]});
        let closed = json!({"kind": "allow", "schedule": "0 0 1 6 *", "duration": "1h", "applications": ["*"]});
        for (windows, may_sync) in [
            (json!([open("deny", "east")]), false),
            (json!([open("deny", "https://east/")]), false),
            (json!([closed, open("allow", "east")]), false),
            (json!([closed, open("allow", "https://east/")]), true),
        ] {
            let project = serde_json::from_value(json!({"spec": {"syncWindows": windows}})).unwrap();
            let (bounds, now) = (Bounds { project: &project, cluster: &cluster }, "2026-01-05T10:00:30Z");
            assert_eq!(check(bounds, &application, false, now.parse().unwrap()).is_ok(), may_sync, "{windows}");
        }
    }

    #[test]
    fn the_and_operator_needs_every_list_and_an_invalid_window_blocks() {
        let mut window = json!({"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["shop"], "namespaces": ["dev"]});
        let now = "2026-01-05T10:00:30Z";
        assert!(verdict(&json!([window]), false, now).is_err());
        window["schedule"] = "often".into();
        assert!(matches!(verdict(&json!([window]), false, now), Err(Closed::Invalid { .. })));
        window["andOperator"] = true.into();
        assert!(verdict(&json!([window]), false, now).is_ok());
    }
}
