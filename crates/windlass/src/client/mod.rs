//! A client of the REST API. It speaks to a server over the network, or to the same routes in this process, which then
//! work straight through a kubeconfig. The commands can't tell the two apart.

mod applications;
mod connect;
mod error;
mod in_process;
pub mod logins;
pub mod remote;
pub mod sso;

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use http::{Method, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::AsyncReadExt;
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::io::StreamReader;
use windlass_wire::messages::List;

pub use self::applications::AppName;
pub use self::connect::{Allowances, Connect, Kube, Trust, entries};
pub use self::error::{ClientError, Code};
use self::in_process::InProcess;
use self::remote::Remote;

/// Long enough for a refresh that has to clone a large repository.
const CALL_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_REPLY_BYTES: usize = 1 << 30;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

type Body = BoxStream<'static, io::Result<Bytes>>;

pub enum Client {
    Remote(Remote),
    InProcess(InProcess),
}

/// A path under `/api/v1` with its query. Every part is escaped.
#[derive(Clone, Debug)]
pub struct Route(String);

/// The messages of a streaming call.
pub struct Events(FramedRead<StreamReader<Body, Bytes>, LinesCodec>);

impl Route {
    pub fn new(segments: &[&str]) -> Self {
        let escaped = segments.iter().map(|segment| format!("/{}", utf8_percent_encode(segment, RESERVED)));
        Self(format!("/api/v1{}", escaped.collect::<String>()))
    }

    /// Adds a parameter, unless its value is empty.
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        let value = value.to_string();
        if !value.is_empty() {
            let separator = if self.0.contains('?') { '&' } else { '?' };
            self.0 += &format!("{separator}{name}={}", utf8_percent_encode(&value, RESERVED));
        }
        self
    }
}

impl Client {
    /// Where calls go, for questions and messages.
    pub fn place(&self) -> &str {
        match self {
            Self::Remote(remote) => remote.address(),
            Self::InProcess(server) => &server.place,
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, route: Route) -> Result<T, ClientError> {
        self.call(Method::GET, route, None).await
    }

    pub async fn list<T: Serialize + DeserializeOwned>(&self, route: Route) -> Result<Vec<T>, ClientError> {
        Ok(self.get::<List<T>>(route).await?.items)
    }

    pub async fn post<T: DeserializeOwned>(&self, route: Route, body: &impl Serialize) -> Result<T, ClientError> {
        self.call(Method::POST, route, Some(&serde_json::to_value(body)?)).await
    }

    pub async fn delete(&self, route: Route) -> Result<(), ClientError> {
        self.call::<Value>(Method::DELETE, route, None).await.map(drop)
    }

    pub async fn stream(&self, route: Route) -> Result<Events, ClientError> {
        let body = self.open(Method::GET, route, None).await?;
        Ok(Events(FramedRead::new(StreamReader::new(body), LinesCodec::new_with_max_length(MAX_REPLY_BYTES))))
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        route: Route,
        body: Option<&Value>,
    ) -> Result<T, ClientError> {
        let exchange = async { parse(&read(self.open(method, route, body).await?).await?) };
        tokio::time::timeout(CALL_TIMEOUT, exchange).await.unwrap_or(Err(ClientError::Timeout(CALL_TIMEOUT.as_secs())))
    }

    async fn open(&self, method: Method, route: Route, body: Option<&Value>) -> Result<Body, ClientError> {
        let (status, body): (StatusCode, Body) = match self {
            Self::Remote(remote) => remote.send(method, &route.0, body).await?,
            Self::InProcess(server) => server.send(method, &route.0, body).await?,
        };
        if status.is_success() {
            return Ok(body);
        }
        if status.is_redirection() && self.place().starts_with("http:") {
            return Err(ClientError::WantsTls(self.place().to_owned()));
        }
        let reply = serde_json::from_slice(&read(body).await?).unwrap_or_default();
        Err(ClientError::from_reply(&reply).unwrap_or(ClientError::NotWindlass(self.place().to_owned(), status)))
    }
}

impl Events {
    /// The next message, or none once the server has ended the stream. Safe to cancel.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, ClientError> {
        let mut lines = (&mut self.0).try_filter(|line| std::future::ready(!line.trim().is_empty()));
        let Some(line) = lines.next().await else { return Ok(None) };
        let mut message: Value = parse(line.map_err(|error| ClientError::broken(&error))?.as_bytes())?;
        if let Some(error) = ClientError::from_reply(&message["error"]) {
            return Err(error);
        }
        Ok(Some(serde_json::from_value(message.get_mut("result").map(Value::take).unwrap_or_default())?))
    }
}

async fn read(body: Body) -> Result<Vec<u8>, ClientError> {
    let mut bytes = Vec::new();
    let mut limited = StreamReader::new(body).take(MAX_REPLY_BYTES as u64 + 1);
    limited.read_to_end(&mut bytes).await.map_err(|error| ClientError::broken(&error))?;
    if bytes.len() > MAX_REPLY_BYTES { Err(ClientError::TooLarge) } else { Ok(bytes) }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ClientError> {
    Ok(serde_json::from_slice(bytes)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_or_a_value_stays_in_its_place_in_a_route() {
        let route = Route::new(&["repositories", "https://a/b?c#d"]).with("none", "").with("x", "1&y=2").with("z", 3);
        assert_eq!(route.0, "/api/v1/repositories/https%3A%2F%2Fa%2Fb%3Fc%23d?x=1%26y%3D2&z=3");
    }
}
