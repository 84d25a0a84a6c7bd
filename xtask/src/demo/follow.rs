//! Prints a line whenever the Application's state changes.

use std::fmt;
use std::io::BufReader;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde_json::Value;
use windlass_testbed::{Kubectl, Process, Scratch};

use super::{APPLICATION, NAMESPACE};
use crate::error::Result;

const PAUSE: Duration = Duration::from_millis(200);

#[derive(Default, PartialEq)]
pub struct State {
    sync: String,
    health: String,
    commit: String,
    /// What differs, and what went wrong.
    remarks: Vec<String>,
}

impl State {
    fn of(application: &Value) -> Self {
        let status = &application["status"];
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let each = |field: &str| status[field].as_array().into_iter().flatten();

        let differing = each("resources").filter(|object| object["status"] == "OutOfSync");
        let mut remarks: Vec<_> =
            differing.map(|object| format!("{}/{}", text(&object["kind"]), text(&object["name"]))).collect();
        remarks.extend(each("conditions").map(|condition| text(&condition["message"])));
        let operation = &status["operationState"];
        if operation["phase"] == "Failed" || operation["phase"] == "Error" {
            remarks.push(text(&operation["message"]));
        }
        Self {
            sync: text(&status["sync"]["status"]),
            health: text(&status["health"]["status"]),
            commit: text(&status["sync"]["revision"]).chars().take(7).collect(),
            remarks,
        }
    }

    pub fn is_compared(&self) -> bool {
        self.sync == "Synced" || self.sync == "OutOfSync"
    }

    pub fn is_deployed(&self) -> bool {
        self.sync == "Synced" && self.health == "Healthy"
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = format!("{} + {}", self.sync, self.health);
        write!(formatter, "{status:<25} {:<8} {}", self.commit, self.remarks.join(", "))
    }
}

/// Watches, where polling would miss a state that lasts only a moment.
pub struct Follower<'a> {
    kubectl: &'a Kubectl,
    watch: Watch,
    state: State,
    start: Instant,
}

impl<'a> Follower<'a> {
    pub fn start(kubectl: &'a Kubectl) -> Result<Self> {
        Ok(Self { kubectl, watch: Watch::open(kubectl)?, state: State::default(), start: Instant::now() })
    }

    /// Waits a moment for the next change, and returns the latest state.
    pub fn advance(&mut self) -> Result<&State> {
        match self.watch.states.recv_timeout(PAUSE) {
            Ok(state) if state != self.state && !state.sync.is_empty() => {
                println!("    {:>6.1} s  {}", self.start.elapsed().as_secs_f32(), state.to_string().trim_end());
                self.state = state;
            }
            // The API server ends every watch sooner or later.
            Err(RecvTimeoutError::Disconnected) => {
                std::thread::sleep(PAUSE * 5);
                self.watch = Watch::open(self.kubectl)?;
            }
            Ok(_) | Err(RecvTimeoutError::Timeout) => {}
        }
        Ok(&self.state)
    }
}

struct Watch {
    states: Receiver<State>,
    _kubectl: Process,
}

impl Watch {
    fn open(kubectl: &Kubectl) -> Result<Self> {
        let mut command = kubectl.command();
        command.args(["get", "applications.argoproj.io", "--namespace", NAMESPACE, "--watch", "--output=json"]);
        command.arg(format!("--field-selector=metadata.name={APPLICATION}"));
        let (process, output) = Process::spawn_piped(&mut command, &Scratch::new("watch")?)?;
        let (sender, states) = mpsc::channel();
        std::thread::spawn(move || {
            let applications = serde_json::Deserializer::from_reader(BufReader::new(output)).into_iter::<Value>();
            applications
                .map_while(|parsed| parsed.ok())
                .try_for_each(|application| sender.send(State::of(&application)))
        });
        Ok(Self { states, _kubectl: process })
    }
}
