//! `windlass app logs`. A stand-in for the server sends what a real one cannot be made to; `web/logs.rs` has the rest.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use super::User;
use crate::harness::{Value, json};

/// Answers with `stream` where the logs of the Deployment `web` are asked for.
fn user_of_server(stream: Vec<Value>) -> User {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let nodes =
        json!([{"group": "apps", "kind": "Deployment", "name": "web"}, {"kind": "Pod", "name": "web-1", "uid": "1"}]);
    std::thread::spawn(move || {
        for mut connection in listener.incoming().map(Result::unwrap) {
            let head = BufReader::new(&connection).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
            let body: String = if head.collect::<String>().contains("group=apps&kind=Deployment&resourceName=web") {
                stream.iter().map(|message| format!("{message}\n")).collect()
            } else {
                json!({"nodes": nodes}).to_string()
            };
            write!(connection, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{body}").unwrap();
        }
    });
    User::new().with("WINDLASS_SERVER", address).with("WINDLASS_TOKEN", "a.b.c")
}

#[test]
fn lines_are_made_harmless_and_an_error_in_the_stream_is_an_error() {
    let line = json!({"result": {"podName": "web-1", "content": "\u{1b}[2Jready", "timeStampStr": "noon"}});
    let user = user_of_server(vec![line.clone(), json!({"result": {"last": true}})]);
    let logs = "app logs shop --resource deployment/web";
    assert_eq!(user.run(&format!("{logs} --timestamps")).ok(), "noon web-1 \\u{1b}[2Jready\n");
    assert_eq!(user.run(&format!("{logs} -o json")).json(0)["line"], "\u{1b}[2Jready");
    user.run("app logs shop --resource Job/web").shows(2, &["no object Job/web"]);
    let revoked = json!({"error": {"grpc_code": 16, "message": "the token was revoked"}});
    user_of_server(vec![line, revoked]).run(logs).shows(2, &["ready", "revoked; run `windlass login`"]);
}
