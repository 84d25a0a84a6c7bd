//! A stand-in on loopback for STS, the Pod Identity agent, and the webhook that checks tokens for EKS.
//!
//! The user `NAME` has the secret key `NAME/secret`. Its access key is `NAME`, or for a role `ASIA` and the name in hex.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use ring::{digest, hmac};

use crate::harness::{Value, json, text};

pub const CLUSTER: &str = "east";
pub const POD_TOKEN: &str = "token-of-the-pod";

type Fields = BTreeMap<String, String>;

/// Returns its address.
pub fn start() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().flatten().for_each(|stream| serve(stream).unwrap_or_default()));
    url
}

fn serve(mut stream: TcpStream) -> Option<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |line: &String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let headers: Fields = head.iter().filter_map(header).collect();
    let mut body = String::new();
    reader
        .take(headers.get("content-length").map_or(Some(0), |size| size.parse().ok())?)
        .read_to_string(&mut body)
        .ok()?;
    let target = head.first()?.split(' ').nth(1)?;
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let answer = match path {
        "/review" => Some(review(&serde_json::from_str(&body).ok()?).to_string()),
        "/pod" => (headers.get("authorization")? == POD_TOKEN).then(|| {
            json!({"AccessKeyId": "pod", "SecretAccessKey": "pod/secret", "Token": "pod/session", "Expiration": in_an_hour()}).to_string()
        }),
        _ => sts(query, &body, &headers),
    };
    let denial =
        "<ErrorResponse><Error><Code>AccessDenied</Code><Message>not trusted</Message></Error></ErrorResponse>";
    let (code, body) = answer.map_or((403, denial.to_owned()), |body| (200, body));
    let headers = format!("content-type: application/json\r\nconnection: close\r\ncontent-length: {}", body.len());
    write!(stream, "HTTP/1.1 {code} -\r\n{headers}\r\n\r\n{body}").ok()
}

fn in_an_hour() -> String {
    format!("{:.0}", jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1))
}

fn fields(encoded: &str) -> Fields {
    url::form_urlencoded::parse(encoded.as_bytes()).into_owned().collect()
}

/// The role `B-from-A` trusts `A` alone, where `web` is whoever shows the Pod's token.
fn sts(query: &str, body: &str, headers: &Fields) -> Option<String> {
    let asked = fields(if body.is_empty() { query } else { body });
    let (action, role) = (asked.get("Action")?, asked.get("RoleArn")?.rsplit('/').next()?);
    let caller = match action.as_str() {
        "AssumeRoleWithWebIdentity" => (asked.get("WebIdentityToken")? == POD_TOKEN).then(|| "web".to_owned())?,
        _ => {
            let parts = headers.get("authorization")?.strip_prefix("AWS4-HMAC-SHA256 ")?.split(',');
            let mut proof: Fields = parts
                .filter_map(|part| part.trim().split_once('='))
                .map(|(name, value)| (format!("X-Amz-{name}"), value.to_owned()))
                .collect();
            proof.insert("X-Amz-Date".into(), headers.get("x-amz-date")?.clone());
            proof.extend(
                headers.get("x-amz-security-token").map(|token| ("X-Amz-Security-Token".into(), token.clone())),
            );
            signer(query, headers, &proof)?
        }
    };
    let keys = format!(
        "<AccessKeyId>ASIA{}</AccessKeyId><SecretAccessKey>{role}/secret</SecretAccessKey>\
         <SessionToken>{role}/session</SessionToken><Expiration>{}</Expiration>",
        hex::encode_upper(role),
        in_an_hour()
    );
    (role.split_once("-from-")?.1 == caller).then(|| {
        format!(
            "<{action}Response><{action}Result><Credentials>{keys}</Credentials></{action}Result></{action}Response>"
        )
    })
}

fn review(request: &Value) -> Value {
    let user = || {
        let url = BASE64_URL_SAFE_NO_PAD.decode(text(&request["spec"]["token"]).strip_prefix("k8s-aws-v1.")?).ok()?;
        let url = url::Url::parse(std::str::from_utf8(&url).ok()?).ok()?;
        let headers =
            [("host", url.authority()), ("x-k8s-aws-id", CLUSTER)].map(|(name, value)| (name.into(), value.into()));
        let proof = fields(url.query()?);
        let is_fit =
            proof.get("Action")? == "GetCallerIdentity" && proof.get("X-Amz-SignedHeaders")? == "host;x-k8s-aws-id";
        signer(url.query()?, &headers.into(), &proof).filter(|_| is_fit)
    };
    let status = json!({"authenticated": user().is_some(), "user": {"username": user(), "groups": ["system:masters"]}});
    json!({"apiVersion": request["apiVersion"], "kind": "TokenReview", "status": status})
}

/// Who signed a GET of `/`, by Signature Version 4.
fn signer(query: &str, headers: &Fields, proof: &Fields) -> Option<String> {
    let hash = |text: &str| hex::encode(digest::digest(&digest::SHA256, text.as_bytes()));
    let (id, scope) = proof.get("X-Amz-Credential")?.split_once('/')?;
    let role = id.strip_prefix("ASIA").and_then(|name| String::from_utf8(hex::decode(name).ok()?).ok());
    let id = role.as_deref().unwrap_or(id);
    let signed = proof.get("X-Amz-SignedHeaders")?;
    let mut pairs: Vec<_> = query.split('&').filter(|pair| !pair.starts_with("X-Amz-Signature=")).collect();
    pairs.sort();
    let lines: String =
        signed.split(';').map(|name| Some(format!("{name}:{}\n", headers.get(name)?))).collect::<Option<_>>()?;
    let request = format!("GET\n/\n{}\n{lines}\n{signed}\n{}", pairs.join("&"), hash(""));
    let to_sign = format!("AWS4-HMAC-SHA256\n{}\n{scope}\n{}", proof.get("X-Amz-Date")?, hash(&request));
    let mut key = format!("AWS4{id}/secret").into_bytes();
    for part in scope.split('/').chain([&*to_sign]) {
        key = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec();
    }
    let has_session = id.starts_with("AKID") || *proof.get("X-Amz-Security-Token")? == format!("{id}/session");
    (hex::encode(key) == *proof.get("X-Amz-Signature")? && has_session).then(|| id.to_owned())
}
