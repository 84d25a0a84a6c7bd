//! What clients asked of the API server, from its audit log.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::Result;
use crate::control_plane::{ADMIN_USER, CONTROLLER_MANAGER_USER};
use crate::error::must;

/// Records everyone but the test itself and the control plane's own parts.
pub(crate) fn policy(records_bodies: bool) -> Value {
    let kinds = [("", "pods"), ("batch", "jobs"), ("argoproj.io", "applications")];
    let resources = kinds.map(|(group, plural)| json!({"group": group, "resources": [plural]}));
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [
            {"level": "None", "users": [ADMIN_USER, CONTROLLER_MANAGER_USER, "system:apiserver"]},
            {"level": if records_bodies { "Request" } else { "Metadata" }, "resources": resources},
            {"level": "Metadata"},
        ],
    })
}

/// One answered request. A watch appears twice: when it opens, and when it has finished.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub user: String,
    pub impersonated: Option<String>,
    pub verb: String,
    /// The plural, such as `configmaps`.
    pub resource: String,
    pub namespace: String,
    pub name: String,
    pub dry_run: bool,
    pub code: u64,
    pub finished: bool,
}

impl Request {
    /// Whether the server accepted a request to change something, even if that turned out to change nothing.
    pub fn is_write(&self) -> bool {
        ["create", "update", "patch", "delete", "deletecollection"].contains(&self.verb.as_str())
            && !self.dry_run
            && self.code < 300
    }

    /// Reads one of the events of [`AuditLog::take_events`].
    pub fn from_event(event: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let target = &event["objectRef"];
        Self {
            user: text(&event["user"]["username"]),
            impersonated: event["impersonatedUser"]["username"].as_str().map(str::to_owned),
            verb: text(&event["verb"]),
            resource: text(&target["resource"]),
            namespace: text(&target["namespace"]),
            name: text(&target["name"]),
            dry_run: text(&event["requestURI"]).contains("dryRun="),
            code: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
            finished: event["stage"] == "ResponseComplete",
        }
    }
}

/// The audit log from one moment on.
pub struct AuditLog {
    path: PathBuf,
    start: u64,
}

impl AuditLog {
    pub(crate) fn from_now(path: PathBuf) -> Self {
        Self { start: path.metadata().map_or(0, |file| file.len()), path }
    }

    /// Oldest first.
    #[track_caller]
    pub fn requests(&self) -> Vec<Request> {
        must(self.read())
    }

    /// The writes to objects in a namespace, oldest first, Events aside.
    #[track_caller]
    pub fn writes_in(&self, namespace: &str) -> Vec<Request> {
        let mut requests = self.requests();
        requests.retain(|request| request.is_write() && request.namespace == namespace && request.resource != "events");
        requests
    }

    /// The events as the API server wrote them. The log then begins after them, so each is read once.
    pub fn take_events(&mut self) -> Result<Vec<Value>> {
        let (mut file, mut bytes) = (File::open(&self.path)?, Vec::new());
        file.seek(SeekFrom::Start(self.start))?;
        file.read_to_end(&mut bytes)?;
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
        self.start += bytes.len() as u64;
        Ok(bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn read(&self) -> Result<Vec<Request>> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.start))?;
        let mut requests = Vec::new();
        for line in BufReader::new(file).split(b'\n') {
            // The first and the last line may be cut, since the server is still writing.
            if let Ok(event) = serde_json::from_slice(&line?) {
                requests.push(Request::from_event(&event));
            }
        }
        Ok(requests)
    }
}
