//! The command line's side of single sign-on, against a stand-in for both the provider and the server.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use super::User;
use crate::harness::{Value, json};

use crate::harness::With;

type Form = HashMap<String, String>;

fn token(expiry: u64) -> String {
    format!("head.{}.signature", URL_SAFE_NO_PAD.encode(json!({"exp": expiry}).to_string()))
}

/// A code is worth a token that has run out, and its refresh token a lasting one. Reports each form and each token.
fn serve(listener: TcpListener, base: String, seen: mpsc::Sender<Form>) {
    for stream in listener.incoming() {
        let mut reader = BufReader::new(stream.unwrap());
        let head: Vec<String> = (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
        let mut body = vec![0; header("content-length: ").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).unwrap();
        let mut form: Form = form_urlencoded::parse(&body).into_owned().collect();
        form.extend(header("authorization: Bearer ").map(|token| ("bearer".to_owned(), token.to_owned())));
        // https://www.rfc-editor.org/rfc/rfc6749#section-5.1
        let granted = json!({"access_token": "unused", "token_type": "Bearer"});
        let reply: Value = match head[0].split(' ').nth(1).unwrap() {
            "/api/v1/settings" => json!({"oidcConfig": {"issuer": base, "clientID": "web", "cliClientID": "cli"}}),
            "/.well-known/openid-configuration" => json!({
                "issuer": base,
                "authorization_endpoint": format!("{base}/authorize"),
                "token_endpoint": format!("{base}/token"),
                "scopes_supported": ["openid", "offline_access"],
            }),
            "/token" if form.contains_key("code") => {
                granted.with(json!({"id_token": token(1), "refresh_token": "again"}))
            }
            "/token" => granted.with(json!({"id_token": token(1 << 40)})),
            "/api/v1/session/userinfo" => json!({"loggedIn": true, "username": "ann"}),
            _ => json!({"items": null}),
        };
        if !form.is_empty() {
            seen.send(form).unwrap();
        }
        write!(reader.get_mut(), "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{reply}").unwrap();
    }
}

fn visit(port: u16, target: &str) -> String {
    let (mut stream, mut reply) = (TcpStream::connect(("127.0.0.1", port)).unwrap(), String::new());
    stream.write_all(format!("GET {target} HTTP/1.1\r\nhost: localhost\r\n\r\n").as_bytes()).unwrap();
    stream.read_to_string(&mut reply).unwrap();
    reply
}

#[test]
fn a_code_counts_only_with_our_state_is_redeemed_with_the_verifier_and_its_token_is_renewed() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (base, (report, seen)) = (format!("http://{}", listener.local_addr().unwrap()), mpsc::channel());
    let user = User::new();
    let mut login = user.command(&format!("login {base} --sso --sso-port 0 --no-browser")).spawn().unwrap();
    std::thread::spawn(move || serve(listener, base, report));
    let invitation = BufReader::new(login.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let url = Url::parse(invitation.strip_prefix("Sign on at ").expect(&invitation)).unwrap();
    let asked: Form = url.query_pairs().into_owned().collect();
    assert_eq!((&*asked["client_id"], &*asked["code_challenge_method"]), ("cli", "S256"));
    assert_eq!(asked["scope"], "openid profile email groups offline_access");

    let port = Url::parse(&asked["redirect_uri"]).unwrap().port().unwrap();
    assert!(visit(port, "/auth/callback?code=stray&state=other").starts_with("HTTP/1.1 404"));
    assert!(visit(port, &format!("/auth/callback?code=ours&state={}", asked["state"])).starts_with("HTTP/1.1 200"));
    assert!(login.wait().unwrap().success());
    user.run("app list").ok();
    user.run("app list").ok();

    let seen: Vec<Form> = seen.try_iter().collect();
    let [redeemed, checked, renewed, first, second] = &seen[..] else { panic!("{seen:?}") };
    assert_eq!(redeemed["code"], "ours");
    assert_eq!(URL_SAFE_NO_PAD.encode(Sha256::digest(&redeemed["code_verifier"])), asked["code_challenge"]);
    assert_eq!((&checked["bearer"], &*renewed["refresh_token"]), (&token(1), "again"));
    assert_eq!([&first["bearer"], &second["bearer"]], [&token(1 << 40); 2]);
}
