//! Follows one value of each object of a kind, so that waiting for it costs the API server nothing.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use windlass_testbed::Kube;

use crate::error::{Error, Result};

pub const DELETED: &str = "deleted";

/// A watch with no version at all waits for the server's cache to be current, which etcd 3.4 never tells it of a quiet kind.
const ANY_VERSION: &str = "0";
const PATIENCE: Duration = Duration::from_secs(3600);

/// By name: the value, and when it arrived.
pub struct Mirror(Arc<Mutex<HashMap<String, (String, Instant)>>>);

impl Mirror {
    /// `namespace` may be empty, for all.
    pub fn start(kube: &Kube, kind: &str, namespace: &str, read: fn(&Value) -> String) -> Self {
        let (values, kube, path) = (Arc::default(), kube.clone(), kube.path(kind, namespace, ""));
        let shared = Arc::<Mutex<HashMap<_, (String, Instant)>>>::downgrade(&values);
        std::thread::spawn(move || {
            let mut version = ANY_VERSION.to_owned();
            while let Ok(events) = kube.watch_from(&path, &version) {
                for event in events {
                    let (Some(values), metadata) = (shared.upgrade(), &event["object"]["metadata"]) else { return };
                    // An error has no version, and so starts the watch over.
                    version = metadata["resourceVersion"].as_str().unwrap_or(ANY_VERSION).to_owned();
                    let name = metadata["name"].as_str().unwrap_or_default();
                    let value = if event["type"] == "DELETED" { DELETED.to_owned() } else { read(&event["object"]) };
                    let mut values = values.lock();
                    if values.get(name).is_none_or(|(known, _)| *known != value) {
                        values.insert(name.to_owned(), (value, Instant::now()));
                    }
                }
            }
        });
        Self(values)
    }

    /// When the last of them came to have the value, if each has had it since after `start`.
    pub fn reached(&self, names: &[String], value: &str, start: Instant) -> Option<Instant> {
        let values = self.0.lock();
        let arrival = |name| values.get(name).filter(|(known, at)| known == value && *at >= start).map(|(_, at)| *at);
        names.iter().try_fold(start, |last, name| Some(last.max(arrival(name)?)))
    }

    /// Waits for that, and returns the seconds from `start`.
    pub fn seconds_until(&self, names: &[String], value: &str, start: Instant) -> Result<f64> {
        let end = windlass_testbed::wait::poll(PATIENCE, || self.reached(names, value, start));
        let end = end.ok_or_else(|| Error::Bench(format!("{} objects never came to be {value}", names.len())))?;
        Ok((end - start).as_secs_f64())
    }
}
