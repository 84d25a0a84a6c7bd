//! `GET /terminal`: a WebSocket between a browser and a shell in a Pod.

use std::sync::Arc;
use std::time::Duration;

use futures::{SinkExt, StreamExt};
use http::StatusCode;
use http::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, UPGRADE};
use http_body_util::{BodyExt, Empty};
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_websockets::{CloseCode, Limits, Message, ServerBuilder, WebSocketStream};
use windlass_cluster::{Shell, ShellInput, ShellOutput};

use super::{Request, Response, browser, header_text, query};
use crate::services::terminal::Terminal;
use crate::{Code, Error, Server};

const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// What a close frame has room for.
const MAX_REASON_BYTES: usize = 123;
/// Proxies close a connection that is silent for long.
const PING_INTERVAL: Duration = Duration::from_secs(25);
const LEFT: &str = "the browser has left";
const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

/// A connection that has been upgraded no longer counts among the port's.
static TERMINALS: Semaphore = Semaphore::const_new(256);

type Browser = WebSocketStream<TokioIo<Upgraded>>;

#[derive(Deserialize)]
#[serde(tag = "operation", rename_all = "lowercase")]
enum Typed {
    Stdin { data: String },
    Resize { cols: u16, rows: u16 },
}

/// What the browser has sent so far.
#[derive(Default)]
struct Progress {
    size: Option<ShellInput>,
    has_typed: bool,
}

enum End {
    Done(&'static str),
    Failed(String),
}

pub async fn answer(server: &Arc<Server>, mut request: Request) -> Result<Response, Error> {
    // Any page may open a WebSocket to any site, with that site's cookies.
    browser::refuse_other_sites(server, &request)?;
    let caller = server.identify(browser::credentials(server, &request)?, false).await?;
    let terminal = Terminal::admit(caller, &query(&request)).await?;
    let place =
        TERMINALS.try_acquire().map_err(|_| Error::new(Code::ResourceExhausted, "too many terminals are open"))?;
    // A browser does not show why a handshake failed, so the UI asks again with a plain GET. This check comes last for that.
    let (upgrade, key) =
        (request.extensions_mut().remove::<OnUpgrade>(), header_text(request.headers(), SEC_WEBSOCKET_KEY));
    let is_websocket = header_text(request.headers(), UPGRADE).eq_ignore_ascii_case("websocket") && !key.is_empty();
    let upgrade = upgrade
        .filter(|_| is_websocket)
        .ok_or_else(|| Error::invalid("this must be a WebSocket upgrade over HTTP/1.1"))?;

    tokio::spawn(async move {
        if let Ok(upgraded) = upgrade.await {
            let limits = Limits::default().max_payload_len(Some(MAX_MESSAGE_BYTES));
            serve(ServerBuilder::new().limits(limits).serve(TokioIo::new(upgraded)), &terminal).await;
        }
        drop(place);
    });
    let response = http::Response::builder().status(StatusCode::SWITCHING_PROTOCOLS);
    let response = response.header(CONNECTION, "Upgrade").header(UPGRADE, "websocket");
    let response = response.header(SEC_WEBSOCKET_ACCEPT, windlass_agent::acceptance(key.as_bytes()));
    response.body(Empty::new().boxed_unsync()).map_err(Error::internal)
}

async fn serve(mut browser: Browser, terminal: &Terminal) {
    terminal.record_start().await;
    let (code, mut reason) = tokio::select! {
        biased;
        error = terminal.end_of_rights() => (CloseCode::POLICY_VIOLATION, error.message),
        end = run(&mut browser, terminal) => match end {
            Ok(End::Done(reason)) => (CloseCode::NORMAL_CLOSURE, reason.to_owned()),
            Ok(End::Failed(reason)) | Err(Error { message: reason, .. }) => (CloseCode::INTERNAL_SERVER_ERROR, reason),
        },
    };
    terminal.record_end(&reason);
    reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
    // A browser that has left needs no farewell. One that is there answers it, and only then is the socket closed.
    let farewell = async {
        if browser.send(Message::close(Some(code), &reason)).await.is_ok() {
            while let Some(Ok(_)) = browser.next().await {}
        }
    };
    let _ = timeout(CLOSE_TIMEOUT, farewell).await;
}

/// Runtimes have no common way to say that a program is missing, so a shell that fails before any key is pressed
/// makes way for the next.
async fn run(browser: &mut Browser, terminal: &Terminal) -> Result<End, Error> {
    let (mut progress, mut end) = (Progress::default(), End::Failed("exec.shells names no shell".into()));
    for program in terminal.shells() {
        end = relay(browser, terminal.start(&program).await?, &mut progress).await?;
        if progress.has_typed || matches!(end, End::Done(_)) {
            break;
        }
    }
    Ok(end)
}

async fn relay(
    browser: &mut Browser,
    Shell { mut input, mut output }: Shell,
    progress: &mut Progress,
) -> Result<End, Error> {
    let (mut screen, mut keyboard) = browser.split();
    let typing = async {
        // Where the shell takes no more, its output tells why.
        if let Some(size) = progress.size.clone() {
            let _ = input.send(size).await;
        }
        while let Some(Ok(message)) = keyboard.next().await {
            let typed = match message.as_text().and_then(|text| serde_json::from_str(text).ok()) {
                Some(Typed::Stdin { data }) => {
                    progress.has_typed = true;
                    ShellInput::Keys(data)
                }
                Some(Typed::Resize { cols, rows }) => {
                    progress.size.insert(ShellInput::Resize { columns: cols, rows }).clone()
                }
                None => continue,
            };
            let _ = input.send(typed).await;
        }
    };
    let printing = async {
        // A character may be split between two messages.
        let mut decoder = encoding_rs::UTF_8.new_decoder_without_bom_handling();
        loop {
            let message = match timeout(PING_INTERVAL, output.next()).await.map(Option::transpose) {
                Ok(Ok(Some(ShellOutput::Printed(bytes)))) => {
                    let mut data =
                        String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
                    let _ = decoder.decode_to_string(&bytes, &mut data, false);
                    Message::text(json!({"operation": "stdout", "data": data}).to_string())
                }
                Ok(Ok(Some(ShellOutput::Failed(reason)))) => return Ok(End::Failed(reason)),
                Ok(Ok(Some(ShellOutput::Exited) | None)) => return Ok(End::Done("the shell has ended")),
                Ok(Err(error)) => return Err(error.into()),
                Err(_silence) => Message::ping(""),
            };
            if screen.send(message).await.is_err() {
                return Ok(End::Done(LEFT));
            }
        }
    };
    tokio::select! {
        () = typing => Ok(End::Done(LEFT)),
        end = printing => end,
    }
}
