//! Following one collection: a paged list, then a watch, for as long as it takes.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;

use crate::api::{Call, Target};
use crate::{Api, ApiError, Resource, list};

pub(crate) const MAX_OBJECT_BYTES: usize = 32 << 20;
const WATCH_SECONDS: std::ops::Range<u64> = 1800..3600;

/// A server sends a bookmark about every minute. A watch that hears nothing for this long is opened anew, since a proxy
/// may have lost it and still answer pings.
const SILENCE_SECONDS: std::ops::Range<u64> = 300..600;

/// Without HTTP/2, only the end that the server fails to send shows that a connection was dropped.
const WATCH_SECONDS_WITHOUT_PINGS: std::ops::Range<u64> = 20..30;

/// A watch that outlives its own timeout by this much has lost its connection without notice.
const WATCH_GRACE: Duration = Duration::from_secs(10);
const OPEN_TIMEOUT: Duration = Duration::from_secs(30);
const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const MAX_BACKOFF: Duration = Duration::from_secs(5);

/// A refusal is rarely fixed in seconds, and a tenant's cluster may refuse dozens of kinds.
const MAX_BACKOFF_WHEN_FORBIDDEN: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct Watch {
    pub resource: Resource,
    /// A label selector, or empty.
    pub selector: String,
    /// A field selector, or empty.
    pub fields: String,
    pub is_metadata_only: bool,
}

pub enum Event<T> {
    /// A list is about to begin.
    Listing,
    /// Everything that existed at this resource version. It replaces whatever was known.
    Listed(Vec<T>, u64),
    Applied(T),
    Deleted(T),
    /// What is known may be out of date until the next `Listed` or `Resumed`.
    Failed(ApiError),
    Resumed,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Position {
    pub resource_version: String,
    #[serde(rename = "continue")]
    pub next_page: String,
}

impl From<Resource> for Watch {
    fn from(resource: Resource) -> Self {
        Self { resource, selector: String::new(), fields: String::new(), is_metadata_only: false }
    }
}

impl Watch {
    pub(crate) fn call(&self, metadata_accept: &'static str) -> Call<'_> {
        let call = Call::get(Target::Collection(&self.resource))
            .with("labelSelector", &self.selector)
            .with("fieldSelector", &self.fields);
        if self.is_metadata_only { Call { accept: metadata_accept, ..call } } else { call }
    }
}

/// Parses an object whole. The items of a built-in kind's list lack `apiVersion` and `kind`.
pub fn value(json: &str) -> Result<Value, serde_json::Error> {
    serde_json::from_str(json)
}

/// Resource versions of one collection are ordered as numbers. Zero stands for one that is no number.
pub fn ordinal(resource_version: &str) -> u64 {
    resource_version.parse().unwrap_or(0)
}

/// For a kind that cannot be watched. Returns once it has been listed.
pub(crate) async fn list_once<T>(
    api: &Api,
    watch: &Watch,
    parse: impl Fn(&str) -> Result<T, serde_json::Error>,
    mut on: impl FnMut(Event<T>),
) {
    let mut backoff = FIRST_BACKOFF;
    loop {
        on(Event::Listing);
        match list::all(api, watch, &parse).await {
            Ok((objects, version)) => return on(Event::Listed(objects, ordinal(&version))),
            Err(error) => on(Event::Failed(error)),
        }
        sleep(backoff).await;
        backoff = MAX_BACKOFF_WHEN_FORBIDDEN.min(backoff * 2);
    }
}

/// Never returns. `parse` reduces each object as it arrives, so that no list is ever held whole.
pub async fn follow<T>(
    api: &Api,
    watch: &Watch,
    parse: impl Fn(&str) -> Result<T, serde_json::Error>,
    mut on: impl FnMut(Event<T>),
) {
    let (mut position, mut backoff, mut has_failed) = (None, FIRST_BACKOFF, false);
    loop {
        let started = Instant::now();
        let outcome = match &mut position {
            None => {
                on(Event::Listing);
                list::all(api, watch, &parse).await.map(|(objects, version)| {
                    on(Event::Listed(objects, ordinal(&version)));
                    (position, has_failed) = (Some(version), false);
                })
            }
            Some(version) => match open(api, watch, version).await {
                Ok(stream) => {
                    if std::mem::take(&mut has_failed) {
                        on(Event::Resumed);
                    }
                    let deadline = stream.deadline;
                    let can_resume = relay(stream, version, &parse, &mut on).await;
                    if Instant::now() >= deadline {
                        api.connection().reconnect();
                    }
                    if !can_resume {
                        position = None;
                        // Now, since what is known is already out of date during the pause.
                        on(Event::Listing);
                    }
                    // A server that ends every watch at once must not be asked in a tight loop.
                    if started.elapsed() < MAX_BACKOFF {
                        sleep(backoff).await;
                        backoff = MAX_BACKOFF.min(backoff * 2);
                    } else {
                        backoff = FIRST_BACKOFF;
                    }
                    Ok(())
                }
                Err(error) if error.code() == Some(410) => {
                    position = None;
                    Ok(())
                }
                Err(error) => Err(error),
            },
        };
        if let Err(error) = outcome {
            let longest = if error.code() == Some(403) { MAX_BACKOFF_WHEN_FORBIDDEN } else { MAX_BACKOFF };
            if error.code().is_some() {
                position = None;
            }
            has_failed = true;
            on(Event::Failed(error));
            sleep(backoff.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            backoff = longest.min(backoff * 2);
        }
    }
}

struct Stream {
    body: kube::client::Body,
    deadline: Instant,
}

async fn open(api: &Api, watch: &Watch, version: &str) -> Result<Stream, ApiError> {
    let seconds =
        fastrand::u64(if api.connection().lacks_pings() { WATCH_SECONDS_WITHOUT_PINGS } else { WATCH_SECONDS });
    let call = watch.call("application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json");
    let call = call.with("watch", "true").with("allowWatchBookmarks", "true").with("resourceVersion", version);
    let body = api.within(OPEN_TIMEOUT, api.open(&call.with("timeoutSeconds", seconds.to_string()))).await?.into_body();
    Ok(Stream { body, deadline: Instant::now() + Duration::from_secs(seconds) + WATCH_GRACE })
}

/// Passes on events until the stream ends, and says whether a new watch can go on from `version`.
async fn relay<T>(
    stream: Stream,
    version: &mut String,
    parse: &impl Fn(&str) -> Result<T, serde_json::Error>,
    on: &mut impl FnMut(Event<T>),
) -> bool {
    #[derive(Deserialize)]
    struct Line<'a> {
        #[serde(rename = "type")]
        change: &'a str,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    #[derive(Deserialize)]
    struct Versioned {
        metadata: Position,
    }

    let bytes = StreamReader::new(stream.body.into_data_stream().map_err(std::io::Error::other));
    // Most watches only ever hear bookmarks, so the buffer starts empty.
    let mut lines = FramedRead::with_capacity(bytes, LinesCodec::new_with_max_length(MAX_OBJECT_BYTES), 0);
    let silence = Duration::from_secs(fastrand::u64(SILENCE_SECONDS));
    while let Ok(Some(Ok(line))) = timeout_at(stream.deadline.min(Instant::now() + silence), lines.next()).await {
        let Ok(Line { change, object }) = serde_json::from_str(&line) else { return false };
        let Ok(Versioned { metadata }) = serde_json::from_str(object.get()) else { return false };
        let event = match change {
            "ADDED" | "MODIFIED" => parse(object.get()).map(|object| Some(Event::Applied(object))),
            "DELETED" => parse(object.get()).map(|object| Some(Event::Deleted(object))),
            "BOOKMARK" => Ok(None),
            _ => return false,
        };
        let Ok(event) = event else { return false };
        event.into_iter().for_each(&mut *on);
        *version = metadata.resource_version;
    }
    true
}
