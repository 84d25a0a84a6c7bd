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
use crate::{Api, ApiError, Resource};

const PAGE_SIZE: &str = "250";
const MAX_EVENT_BYTES: usize = 32 << 20;
const WATCH_SECONDS: std::ops::Range<u64> = 300..600;

/// A watch that outlives its own timeout by this much has lost its connection without notice.
const WATCH_GRACE: Duration = Duration::from_secs(30);
const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const MAX_BACKOFF: Duration = Duration::from_secs(5);

/// A refusal is rarely fixed in seconds, and a tenant's cluster may refuse dozens of kinds.
const MAX_BACKOFF_WHEN_FORBIDDEN: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct Watch {
    pub resource: Resource,
    /// A label selector, or empty.
    pub selector: String,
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
struct Position {
    resource_version: String,
    #[serde(rename = "continue")]
    next_page: String,
}

impl From<Resource> for Watch {
    fn from(resource: Resource) -> Self {
        Self { resource, selector: String::new(), is_metadata_only: false }
    }
}

impl Watch {
    fn call(&self, metadata_accept: &'static str) -> Call<'_> {
        let call = Call::get(Target::Collection(&self.resource)).with("labelSelector", &self.selector);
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

/// Never returns. `parse` reduces each object as it arrives, so that no more than a page is ever held whole.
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
                list(api, watch, &parse).await.map(|(objects, version)| {
                    on(Event::Listed(objects, ordinal(&version)));
                    (position, has_failed) = (Some(version), false);
                })
            }
            Some(version) => match open(api, watch, version).await {
                Ok(stream) => {
                    if std::mem::take(&mut has_failed) {
                        on(Event::Resumed);
                    }
                    if !relay(stream, version, &parse, &mut on).await {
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

pub(crate) async fn list<T>(
    api: &Api,
    watch: &Watch,
    parse: &impl Fn(&str) -> Result<T, serde_json::Error>,
) -> Result<(Vec<T>, String), ApiError> {
    #[derive(Deserialize)]
    struct Page<'a> {
        metadata: Position,
        #[serde(borrow)]
        items: Option<Vec<&'a RawValue>>,
    }

    let (mut objects, mut next_page) = (Vec::new(), String::new());
    loop {
        let call = watch.call("application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json");
        let reply = api.send(call.with("limit", PAGE_SIZE).with("continue", next_page)).await?;
        let page: Page<'_> = serde_json::from_slice(&reply.body)?;
        for item in page.items.iter().flatten() {
            objects.push(parse(item.get())?);
        }
        next_page = page.metadata.next_page;
        if next_page.is_empty() {
            return Ok((objects, page.metadata.resource_version));
        }
    }
}

struct Stream {
    body: kube::client::Body,
    deadline: Instant,
}

async fn open(api: &Api, watch: &Watch, version: &str) -> Result<Stream, ApiError> {
    let seconds = fastrand::u64(WATCH_SECONDS);
    let call = watch.call("application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json");
    let call = call.with("watch", "true").with("allowWatchBookmarks", "true").with("resourceVersion", version);
    let opened = tokio::time::timeout(WATCH_GRACE, api.open(&call.with("timeoutSeconds", seconds.to_string()))).await;
    let body = opened.unwrap_or(Err(ApiError::Timeout(WATCH_GRACE.as_secs())))?.into_body();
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
    let mut lines = FramedRead::new(bytes, LinesCodec::new_with_max_length(MAX_EVENT_BYTES));
    while let Ok(Some(Ok(line))) = timeout_at(stream.deadline, lines.next()).await {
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
