//! The calls about one Application that several commands share.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use windlass_api::Application;

use super::{Client, ClientError, Code, Events, Route};

/// A watch of an Application that is already gone may never say so. After this long a silence, it is looked up.
const QUIET: Duration = Duration::from_secs(10);
const RECONNECT_PAUSE: Duration = Duration::from_secs(1);
/// How long a server may be away, as in a restart, before a watch gives up.
const MAX_OUTAGE: Duration = Duration::from_secs(120);

/// `NAME`, or `NAMESPACE/NAME` for an Application outside the control plane's namespace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AppName {
    pub namespace: String,
    pub name: String,
}

/// Follows one Application through lost connections. It never steps back to an older state.
pub struct Watcher<'a> {
    client: &'a Client,
    name: AppName,
    uid: String,
    project: String,
    version: u64,
    events: Option<Events>,
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    application: Application,
}

impl FromStr for AppName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (namespace, name) = text.split_once('/').unwrap_or(("", text));
        if !name.starts_with(|first: char| first.is_ascii_alphanumeric()) || name.contains('/') {
            return Err("write NAME or NAMESPACE/NAME");
        }
        Ok(Self { namespace: namespace.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for AppName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(formatter, "{}{slash}{}", self.namespace, self.name)
    }
}

impl AppName {
    /// It keeps the namespace unless that is known to be the control plane's.
    pub fn of(Application { metadata, status, .. }: &Application) -> Self {
        let namespace = if metadata.namespace == status.controller_namespace { "" } else { &metadata.namespace };
        Self { namespace: namespace.to_owned(), name: metadata.name.clone() }
    }

    /// The route of the Application, or of what is under it, such as `resource-tree`.
    pub fn route(&self, under: &[&str]) -> Route {
        Route::new(&[&["applications", &self.name], under].concat()).with("appNamespace", &self.namespace)
    }

    /// The same, for a call whose body names the namespace.
    pub fn bare_route(&self, under: &[&str]) -> Route {
        Route::new(&[&["applications", &self.name], under].concat())
    }
}

impl Client {
    /// `refresh` is empty, `normal` or `hard`.
    pub async fn application<T: DeserializeOwned>(&self, name: &AppName, refresh: &str) -> Result<T, ClientError> {
        self.get(name.route(&[]).with("refresh", refresh)).await.map_err(|error| match error.code() {
            Some(Code::NotFound | Code::PermissionDenied) => ClientError::NoApplication(name.to_string()),
            _ => error,
        })
    }

    pub fn watch(&self, since: &Application) -> Watcher<'_> {
        let metadata = &since.metadata;
        Watcher {
            client: self,
            name: AppName { namespace: metadata.namespace.clone(), name: metadata.name.clone() },
            uid: metadata.uid.clone(),
            project: since.spec.project_name().to_owned(),
            version: metadata.resource_version.parse().unwrap_or(0),
            events: None,
        }
    }
}

impl Watcher<'_> {
    /// The Application's next state, which may equal the last, or none once it is gone.
    pub async fn next(&mut self) -> Result<Option<Application>, ClientError> {
        let began = Instant::now();
        loop {
            let application = match self.receive().await {
                Err(error) if error.is_transient() && began.elapsed() < MAX_OUTAGE => continue,
                received => received?,
            };
            let Some(application) = application.filter(|found| found.metadata.uid == self.uid) else { return Ok(None) };
            let version = application.metadata.resource_version.parse().unwrap_or(self.version);
            if version >= self.version {
                (self.version, self.project) = (version, application.spec.project_name().to_owned());
                return Ok(Some(application));
            }
        }
    }

    async fn receive(&mut self) -> Result<Option<Application>, ClientError> {
        match tokio::time::timeout(QUIET, self.event()).await {
            Ok(Ok(Some(event))) if event.kind != "DELETED" => return Ok(Some(event.application)),
            // The look-up below fails too, if the cause lasts; and it renews a token that has run out.
            Ok(Ok(None) | Err(_)) => {
                self.events = None;
                tokio::time::sleep(RECONNECT_PAUSE).await;
            }
            // A watch also reports as deleted what the user may no longer see.
            Ok(Ok(Some(_))) | Err(_) => {}
        }
        // Only a request that names the project is told "not found" apart from "forbidden".
        match self.client.get(self.name.route(&[]).with("projects", &self.project)).await {
            Err(error) if error.code() == Some(Code::NotFound) => Ok(None),
            found => found.map(Some),
        }
    }

    async fn event(&mut self) -> Result<Option<Event>, ClientError> {
        let events = match &mut self.events {
            Some(events) => events,
            none => {
                let route = Route::new(&["stream", "applications"]).with("name", &self.name.name);
                none.insert(self.client.stream(route.with("appNamespace", &self.name.namespace)).await?)
            }
        };
        events.next().await
    }
}
