use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use windlass_api::Application;
use windlass_api::names::annotation::NOTIFIED;

use super::application;
use crate::evaluate::{Findings, Letter};
use crate::ledger::{DEFERENCE, Ledger};
use crate::services::Pacing;
use crate::{Destination, Notification, SendError, Subscriptions};

/// A ledger and its clock. A key's first letter is the service that it goes to.
struct Trial {
    ledger: Ledger,
    now: Timestamp,
    defers: bool,
    subscriptions: Subscriptions,
}

fn stored(version: u64, record: Value) -> Application {
    let mut application = application(json!({NOTIFIED: record.to_string()}), json!({}));
    application.metadata.resource_version = version.to_string();
    application
}

fn down() -> Result<(), SendError> {
    Err(SendError::Unreachable("connection refused".into()))
}

impl Trial {
    fn new(record: Value) -> Self {
        let mut subscriptions = Subscriptions::default();
        subscriptions.by_trigger.insert("t".into(), ["a", "b"].map(Destination::parse).into());
        Self { ledger: Ledger::of(&stored(1, record)), now: Timestamp::UNIX_EPOCH, defers: false, subscriptions }
    }

    fn see(&mut self, firing: &[&str], reset: &[&str]) {
        let letter = |key: &&str| Letter {
            key: (*key).into(),
            trigger: "t".into(),
            destination: Destination::parse(&key[..1]),
            notification: Notification::default(),
            is_known_to_argo_cd: true,
        };
        let mut findings = Findings {
            letters: firing.iter().filter(|key| self.ledger.is_wanted(key, self.now)).map(letter).collect(),
            firing: firing.iter().map(ToString::to_string).collect(),
            reset: reset.iter().map(ToString::to_string).collect(),
            ..Findings::default()
        };
        self.ledger.take_in(&mut findings, &self.subscriptions, self.defers, self.now);
    }

    /// Returns the keys that were due.
    fn send(&mut self, outcome: Result<(), SendError>) -> String {
        let due = self.ledger.begin(self.now);
        due.iter()
            .for_each(|(letter, _)| self.ledger.finish(&letter.destination, &outcome, Pacing::default(), self.now));
        Vec::from_iter(due.into_iter().map(|(letter, _)| letter.key)).join(" ")
    }

    /// Returns the seconds that have passed.
    fn await_attempt(&mut self) -> i64 {
        let before = std::mem::replace(&mut self.now, self.ledger.next_attempt().unwrap());
        self.now.duration_since(before).as_secs()
    }
}

#[test]
fn a_message_is_sent_once_until_its_condition_ends_or_its_key_is_removed() {
    let mut trial = Trial::new(json!({"a-earlier": 5}));
    trial.see(&["a-earlier", "a1"], &[]);
    assert_eq!(trial.send(Ok(())), "a1");
    assert_eq!(json!(trial.ledger.unstored()), json!({"a-earlier": 5, "a1": 0}));
    trial.ledger.note_stored(3);

    // A version from before the write, and then the write's own.
    assert!(!trial.ledger.observe(&stored(2, json!({"a-earlier": 5}))));
    assert!(!trial.ledger.observe(&stored(4, json!({"a-earlier": 5, "a1": 0}))));
    trial.see(&["a-earlier", "a1"], &[]);
    assert!(!trial.ledger.has_messages() && trial.ledger.unstored().is_none());

    trial.see(&[], &["a1"]);
    trial.see(&["a1"], &[]);
    assert_eq!(trial.send(Ok(())), "a1");
    trial.ledger.observe(&stored(5, json!({"a1": 0})));
    trial.see(&["a-earlier", "a1"], &[]);
    assert_eq!(trial.send(Ok(())), "a-earlier");
}

#[test]
fn a_destination_that_is_down_keeps_its_order_and_holds_up_no_other() {
    let mut trial = Trial::new(json!({}));
    trial.see(&["a-running"], &[]);
    assert_eq!(trial.send(down()), "a-running");
    trial.see(&["a-done", "b-done"], &["a-running"]);
    assert_eq!(trial.send(Ok(())), "b-done");
    assert_eq!(trial.ledger.warnings().count(), 0);

    let waits = [(); 8].map(|()| (trial.await_attempt(), trial.send(down())).0);
    assert_eq!(waits, [1, 2, 4, 8, 16, 32, 60, 60]);
    assert_eq!(Vec::from_iter(trial.ledger.warnings()), ["a did not take the message of t: connection refused"]);
    trial.await_attempt();
    let retry_after = SignedDuration::from_secs(300);
    trial.send(Err(SendError::Busy { status: http::StatusCode::TOO_MANY_REQUESTS, retry_after }));
    assert_eq!(trial.await_attempt(), 300);

    assert_eq!([trial.send(Ok(())), trial.send(Ok(()))], ["a-running", "a-done"]);
    assert_eq!(Vec::from_iter(trial.ledger.unstored().unwrap().keys()), ["a-done", "b-done"]);
    assert_eq!(trial.ledger.warnings().count(), 0);
}

#[test]
fn a_refused_message_blocks_nothing_and_is_made_anew_while_its_condition_holds() {
    let mut trial = Trial::new(json!({}));
    trial.see(&["a1", "a2"], &[]);
    assert_eq!([trial.send(Err(SendError::Refused("400".into()))), trial.send(Ok(()))], ["a1", "a2"]);
    trial.see(&["a1", "a2"], &[]);
    assert!(!trial.ledger.has_messages() && trial.ledger.warnings().count() == 1);
    trial.now += SignedDuration::from_mins(1);
    trial.see(&["a1", "a2"], &[]);
    assert_eq!(trial.send(Err(SendError::Refused("400".into()))), "a1");
    trial.see(&["a2"], &["a1"]);
    assert!(!trial.ledger.has_refused());
}

#[test]
fn argo_cd_gets_time_to_send_and_what_it_records_is_not_sent() {
    let mut trial = Trial { defers: true, ..Trial::new(json!({})) };
    trial.see(&["a1", "b1"], &[]);
    assert_eq!(trial.send(Ok(())), "");
    assert!(trial.ledger.observe(&stored(2, json!({"a1": 1}))));
    assert_eq!(trial.await_attempt(), DEFERENCE.as_secs());
    let due = trial.ledger.begin(trial.now);
    assert!(matches!(&due[..], [(letter, true)] if letter.key == "b1"));
}

#[test]
fn the_queue_and_the_record_are_bounded() {
    let mut trial = Trial::new(Value::from_iter((0..150).map(|second| (format!("b{second}"), second))));
    (0..60).for_each(|number| trial.see(&[&format!("a{number}"), "b0"], &[]));
    let record = trial.ledger.unstored().unwrap();
    assert!(record.len() == 100 && record.contains_key("b0") && !record.contains_key("b50"));
    assert_eq!((trial.send(down()).as_str(), trial.ledger.dropped), ("a10", 10));

    trial.now += SignedDuration::from_hours(25);
    assert_eq!((trial.send(Ok(())).as_str(), trial.ledger.dropped), ("", 60));
    trial.see(&["a59"], &[]);
    assert!(trial.ledger.has_messages());
    trial.subscriptions = Subscriptions::default();
    trial.see(&[], &[]);
    assert!(!trial.ledger.has_messages());
}
