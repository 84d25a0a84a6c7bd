//! The terminal, through a real API server to the test bed's Node.

use std::net::TcpStream;

use rustls::{ClientConnection, StreamOwned};
use tungstenite::client::IntoClientRequest;
use tungstenite::{HandshakeError, Message, WebSocket};
use windlass_http::tls::{Tls, Trust};

use super::*;
use crate::harness::{HOME, With};

struct Terminal(WebSocket<StreamOwned<ClientConnection, TcpStream>>);

impl Terminal {
    /// The error is the status of the refusal.
    fn open(api: &Api, pod: &str, token: &str, origin: &str) -> Result<Self, u16> {
        let (name, address) = (&api.case.name, &api.address);
        let url = format!("wss://{address}/terminal?appName={name}&projectName=default&namespace={name}&pod={pod}");
        let mut request = url.into_client_request().unwrap();
        request.headers_mut().insert("cookie", format!("argocd.token={token}").parse().unwrap());
        request.headers_mut().insert("origin", format!("https://{origin}").parse().unwrap());
        let trust = Trust::of(&stored(&api.case, "argocd-secret", "tls.crt").unwrap(), false).unwrap();
        let tls = ClientConnection::new(Tls::from(trust).config(&[]).unwrap().into(), "localhost".try_into().unwrap());
        let socket = TcpStream::connect(address).unwrap();
        socket.set_read_timeout(Some(wait::PATIENCE)).unwrap();
        match tungstenite::client(request, StreamOwned::new(tls.unwrap(), socket)) {
            Ok((socket, _)) => Ok(Self(socket)),
            Err(HandshakeError::Failure(tungstenite::Error::Http(refusal))) => Err(refusal.status().as_u16()),
            Err(error) => panic!("{error}"),
        }
    }

    fn send(&mut self, message: Value) {
        self.0.send(Message::text(message.to_string())).unwrap();
    }

    #[track_caller]
    fn expect(&mut self, wanted: &str) {
        let mut printed = String::new();
        while printed.len() < wanted.len() {
            match self.0.read().unwrap() {
                Message::Text(message) => printed += text(&serde_json::from_str::<Value>(&message).unwrap()["data"]),
                other => assert!(other.is_ping(), "{other:?}"),
            }
        }
        assert_eq!(printed, wanted);
    }

    fn reason_for_closing(mut self) -> String {
        loop {
            if let Message::Close(frame) = self.0.read().unwrap() {
                return frame.unwrap().reason.to_string();
            }
        }
    }
}

#[test]
fn a_terminal_needs_its_setting_and_right_is_audited_and_ends_with_either_or_its_token() {
    let api = Api::start("access-terminal", json!({"accounts.dev": "apiKey"}));
    let (case, admin) = (&api.case, api.admin());
    let _node = HOME.start_node(&case.name).unwrap();
    let pod = |name| {
        objects::object("v1", "Pod", name).with(json!({"spec": {"containers": [{"name": "a", "image": "a:1"}]}}))
    };
    case.commit(&[pod("own")]);
    case.app(json!({})).sync(json!({}));
    case.create(&pod("foreign"));
    wait::until("the Pod's Node", || case.live("Pod", "own")["spec"]["nodeName"].is_string());
    let dev = api.call("POST", "account/dev/token", &admin, json!({})).token();
    let open = |token: &str| Terminal::open(&api, "own", token, &api.address);
    assert_eq!(open(&admin).err(), Some(404));

    case.change_settings(json!({"exec.enabled": "true"}));
    let mut terminal = wait::until_some("the terminal", || open(&admin).ok());
    terminal.expect("$ ");
    terminal.send(json!({"operation": "resize", "cols": 100, "rows": 30}));
    terminal.send(json!({"operation": "stdin", "data": "grüß"}));
    terminal.expect("100x30grüß");
    terminal.send(json!({"operation": "stdin", "data": "exit\r"}));
    assert_eq!(terminal.reason_for_closing(), "the shell has ended");
    assert!(
        api.get("applications/access-terminal/events", &admin).json().to_string().contains("admin opened a terminal")
    );
    assert!(case.log().contains("a terminal closes") && !case.log().contains("grüß"));

    assert_eq!(open("").err(), Some(401));
    assert_eq!(Terminal::open(&api, "own", &admin, "other.example").err(), Some(403));
    assert_eq!(Terminal::open(&api, "foreign", &admin, &api.address).err(), Some(400));
    let reader = "p, dev, applications, get, */*, allow";
    api.set_rbac(json!({"policy.csv": format!("{reader}\np, dev, exec, create, default/*, allow")}));
    let (of_dev, of_admin) = (wait::until_some("the right", || open(&dev).ok()), open(&admin).unwrap());
    api.set_rbac(json!({"policy.csv": reader}));
    assert!(of_dev.reason_for_closing().starts_with("permission denied: exec"));
    assert_eq!(open(&dev).err(), Some(403));
    assert_eq!(api.call("DELETE", "session", &admin, Value::Null).status, 200);
    assert!(of_admin.reason_for_closing().contains("revoked"));
}
