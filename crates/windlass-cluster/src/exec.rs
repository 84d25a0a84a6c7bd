//! A shell in a container, over the WebSocket that `pods/exec` offers.
//!
//! The first byte of each message names its channel:
//! <https://github.com/kubernetes/apimachinery/blob/v0.34.0/pkg/util/remotecommand/constants.go>

use std::future::ready;
use std::pin::Pin;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures::stream::BoxStream;
use futures::{Sink, SinkExt, StreamExt, TryStreamExt};
use http::header::{CONNECTION, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, SEC_WEBSOCKET_VERSION, UPGRADE};
use http::request::Builder;
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio_websockets::{ClientBuilder, Limits, Message};
use windlass_core::object::text;

use crate::api::{Call, Target};
use crate::{Api, ApiError, Resource};

const PROTOCOL: &str = "v4.channel.k8s.io";
const MAX_MESSAGE_BYTES: usize = 1 << 20;

const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STATUS: u8 = 3;
const RESIZE: u8 = 4;

/// The process loses its terminal when this is dropped.
pub struct Shell {
    pub input: Pin<Box<dyn Sink<ShellInput, Error = ApiError> + Send>>,
    pub output: BoxStream<'static, Result<ShellOutput, ApiError>>,
}

#[derive(Clone)]
pub enum ShellInput {
    Keys(String),
    Resize { columns: u16, rows: u16 },
}

pub enum ShellOutput {
    Printed(Bytes),
    Exited,
    /// It could not be started, or its exit status was not 0.
    Failed(String),
}

pub(crate) fn upgrading(request: Builder) -> Builder {
    request
        .header(CONNECTION, "Upgrade")
        .header(UPGRADE, "websocket")
        .header(SEC_WEBSOCKET_VERSION, "13")
        .header(SEC_WEBSOCKET_PROTOCOL, PROTOCOL)
        .header(SEC_WEBSOCKET_KEY, BASE64_STANDARD.encode(fastrand::u128(..).to_be_bytes()))
}

fn encode(input: ShellInput) -> Message {
    let (channel, content) = match input {
        ShellInput::Keys(keys) => (STDIN, keys),
        ShellInput::Resize { columns, rows } => (RESIZE, json!({"Width": columns, "Height": rows}).to_string()),
    };
    Message::binary([&[channel], content.as_bytes()].concat())
}

/// Each channel begins with an empty message.
fn decode(message: &Message) -> Option<ShellOutput> {
    match message.as_payload().split_first().filter(|(_, content)| message.is_binary() && !content.is_empty())? {
        (&STDOUT, content) => Some(ShellOutput::Printed(Bytes::copy_from_slice(content))),
        (&STATUS, content) => Some(match serde_json::from_slice::<Value>(content).unwrap_or_default() {
            status if status["status"] == "Success" => ShellOutput::Exited,
            status => ShellOutput::Failed(text(&status["message"]).to_owned()),
        }),
        _ => None,
    }
}

impl Api {
    /// Starts `program` with a terminal.
    pub async fn exec(&self, namespace: &str, pod: &str, container: &str, program: &str) -> Result<Shell, ApiError> {
        let pods = Resource::core("pods", namespace);
        let call = Call { accept: "*/*", ..Call::get(Target::Exec(&pods, pod)) };
        let call = call.with("container", container).with("command", program);
        let response = self.open(&call.with("stdin", "true").with("stdout", "true").with("tty", "true")).await?;
        let upgraded = hyper::upgrade::on(response).await.map_err(|error| ApiError::unreachable(&error))?;
        let limits = Limits::default().max_payload_len(Some(MAX_MESSAGE_BYTES));
        let (input, output) = ClientBuilder::new().limits(limits).take_over(TokioIo::new(upgraded)).split();
        let broken = |error: tokio_websockets::Error| ApiError::unreachable(&error);
        Ok(Shell {
            input: Box::pin(input.sink_map_err(broken).with(|input| ready(Ok(encode(input))))),
            output: output.map_err(broken).try_filter_map(|message| ready(Ok(decode(&message)))).boxed(),
        })
    }
}
