//! Email, by SMTP.

use std::net::IpAddr;

use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Tls, TlsParameters};
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use serde::Deserialize;
use serde_json::json;

use super::wire::TIMEOUT;
use super::{Card, Delivery, Notification, SendError, Service, or};

const IMPLICIT_TLS_PORT: u16 = 465;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Email {
    host: String,
    /// Text, so that it can come from the Secret.
    port: String,
    from: String,
    username: String,
    password: String,
    html: bool,
    insecure_skip_verify: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    subject: String,
    body: String,
}

fn mailbox(text: &str) -> Result<Mailbox, SendError> {
    text.trim().parse().map_err(|_| SendError::Invalid(format!("{text:?} is no email address")))
}

impl Email {
    fn transport(&self) -> Result<AsyncSmtpTransport<Tokio1Executor>, SendError> {
        let (host, port) = (self.host.trim(), or(self.port.trim(), "25").parse());
        let port = port.map_err(|_| SendError::Invalid("the service's port is invalid".into()))?;
        let parameters =
            TlsParameters::builder(host.into()).dangerous_accept_invalid_certs(self.insecure_skip_verify).build();
        let parameters = parameters.map_err(|error| SendError::Invalid(error.to_string()))?;
        let is_local = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        let tls = match port {
            IMPLICIT_TLS_PORT => Tls::Wrapper(parameters),
            _ if self.username.is_empty() || is_local => Tls::Opportunistic(parameters),
            // A password never crosses a network in the clear.
            _ => Tls::Required(parameters),
        };
        let mut builder = AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(host).port(port).tls(tls);
        if !self.username.is_empty() {
            builder = builder.credentials(Credentials::new(self.username.clone(), self.password.clone()));
        }
        Ok(builder.build())
    }
}

impl Service for Email {
    type Fields = Fields;

    fn encode(&self, card: &Card) -> Notification {
        let body = format!("{}\n\n{}", card.title, card.body(str::to_owned));
        let message =
            if self.html { format!("<pre>{}</pre>", body.replace('&', "&amp;").replace('<', "&lt;")) } else { body };
        Notification { message, fields: json!({"subject": card.title}) }
    }

    async fn send(&self, Delivery { recipient, message, fields, .. }: Delivery<'_, Fields>) -> Result<(), SendError> {
        let subject = fields.subject.split_whitespace().collect::<Vec<_>>().join(" ");
        let kind = if self.html { ContentType::TEXT_HTML } else { ContentType::TEXT_PLAIN };
        let mut letter = Message::builder().from(mailbox(&self.from)?).subject(subject).header(kind);
        for address in recipient.split(',') {
            letter = letter.to(mailbox(address)?);
        }
        let letter =
            letter.body(or(&fields.body, message).to_owned()).map_err(|error| SendError::Invalid(error.to_string()))?;
        match tokio::time::timeout(TIMEOUT, self.transport()?.send(letter)).await {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(error)) => Err(match error.status() {
                Some(code) if error.is_permanent() => SendError::Refused(code.to_string()),
                Some(code) => SendError::Unreachable(format!("it answered {code}")),
                None => SendError::Unreachable(error.to_string()),
            }),
            Err(_) => Err(SendError::Unreachable("it does not answer".into())),
        }
    }
}
