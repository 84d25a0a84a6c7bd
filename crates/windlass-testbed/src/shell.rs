//! What a container runtime does for `pods/exec` over a WebSocket, for a container whose only program is `sh`.
//!
//! That prints `$ `, echoes what is typed a byte at a time, prints each new size, and ends at `exit`.
//! <https://github.com/kubernetes/kubelet/blob/v0.34.0/pkg/cri/streaming/remotecommand/websocket.go>

use std::io::{Read, Write};

use serde_json::{Value, json};
use tungstenite::handshake::derive_accept_key;
use tungstenite::protocol::Role;
use tungstenite::{Message, WebSocket};

use crate::HttpRequest;

const PROTOCOL: &str = "v4.channel.k8s.io";
const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const STATUS: u8 = 3;
const RESIZE: u8 = 4;

pub(crate) fn serve(mut stream: impl Read + Write, request: &HttpRequest) -> tungstenite::Result<()> {
    let header = |name: &str| request.headers.get(name).map_or("", String::as_str);
    let has = |pair: &str| request.query.split('&').any(|given| given == pair);
    if header("sec-websocket-protocol") != PROTOCOL || !["input=1", "output=1", "tty=1"].into_iter().all(has) {
        return Ok(stream.write_all(b"HTTP/1.1 400 Bad Request\r\nContent-Length: 0\r\n\r\n")?);
    }
    let accept = derive_accept_key(header("sec-websocket-key").as_bytes());
    write!(stream, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n")?;
    write!(stream, "Sec-WebSocket-Accept: {accept}\r\nSec-WebSocket-Protocol: {PROTOCOL}\r\n\r\n")?;
    let mut socket = WebSocket::from_raw_socket(stream, Role::Server, None);
    let on = |channel: u8, content: &[u8]| Message::binary([&[channel], content].concat());
    socket.send(on(STDOUT, b""))?;
    let mut status = json!({"status": "Failure", "message": "executable file not found in $PATH"});
    if has("command=sh") {
        status = json!({"status": "Success"});
        socket.send(on(STDOUT, b"$ "))?;
        loop {
            match socket.read()?.into_data().split_first() {
                Some((&STDIN, b"exit\r")) => break,
                Some((&STDIN, typed)) => typed.iter().try_for_each(|byte| socket.send(on(STDOUT, &[*byte])))?,
                Some((&RESIZE, size)) => {
                    let size: Value = serde_json::from_slice(size).unwrap_or_default();
                    socket.send(on(STDOUT, format!("{}x{}", size["Width"], size["Height"]).as_bytes()))?;
                }
                _ => {}
            }
        }
    }
    socket.send(on(STATUS, status.to_string().as_bytes()))?;
    socket.close(None)?;
    // Closing a socket with something unread in it would lose the status.
    while socket.read().is_ok() {}
    Ok(())
}
