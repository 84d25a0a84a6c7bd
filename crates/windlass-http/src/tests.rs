//! Against OpenSSL's own server, with certificates that OpenSSL makes.

use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use rustls::client::danger::ServerCertVerifier;
use rustls::pki_types::UnixTime;
use serde_json::json;
use windlass_testbed::{JsonReply, Process, Scratch, WebServer, free_port};

use crate::tls::{self, Tls, Trust};
use crate::verifier::Verifier;
use crate::{Client, Error, Options, Proxy, Response};

const P256: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256";
const P521: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-521";
const LOOPBACK: &str = "-addext subjectAltName=IP:127.0.0.1";

struct Files(Scratch);

impl Files {
    fn new() -> Self {
        Self(Scratch::new("certificates").unwrap())
    }

    fn openssl(&self, arguments: &str) -> Command {
        let mut command = Command::new("openssl");
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        command
    }

    /// Makes `NAME.crt` and `NAME.key`. Unless the options name an issuer, it is self-signed and an authority.
    fn make(&self, name: &str, options: &str) {
        let arguments =
            format!("req -x509 -nodes -days 2 -subj /CN={name} -keyout {name}.key -out {name}.crt {options}");
        let output = self.openssl(&arguments).output().expect("openssl is not on PATH");
        assert!(output.status.success(), "{output:?}");
    }

    fn issue(&self, name: &str, issuer: &str, options: &str) {
        self.make(name, &format!("-CA {issuer}.crt -CAkey {issuer}.key -addext basicConstraints=CA:FALSE {options}"));
    }

    fn read(&self, file: &str) -> Vec<u8> {
        std::fs::read(self.0.join(file)).unwrap()
    }

    fn trusting(&self, name: &str) -> Tls {
        Trust::Only(tls::certificates(&self.read(&format!("{name}.crt"))).unwrap()).into()
    }

    async fn reach(&self, server: &str, options: &str, tls: Tls) -> Result<Response, Error> {
        let address = format!("127.0.0.1:{}", free_port().unwrap());
        let mut command =
            self.openssl(&format!("s_server -www -accept {address} -cert {server}.crt -key {server}.key {options}"));
        let mut process = Process::spawn(&mut command, &self.0).unwrap();
        process.await_ready(|| TcpStream::connect(&address).is_ok()).unwrap();
        get(&format!("https://{address}/"), Options { tls, ..Options::default() }).await
    }
}

async fn get(url: &str, options: Options) -> Result<Response, Error> {
    Client::new(Options { proxy: Proxy::None, ..options })?
        .send(http::Request::get(url).body(Default::default()).unwrap())
        .await
}

/// <https://pkg.go.dev/crypto/x509#Certificate.Verify>
#[tokio::test]
async fn a_self_signed_or_pinned_certificate_is_trusted_for_its_names_and_dates_alone() {
    let files = Files::new();
    files.make("plain", &format!("-newkey rsa:2048 {LOOPBACK}"));
    files.make("elsewhere", &format!("{P256} -addext subjectAltName=DNS:other.example"));
    files.make("authority", P256);
    files.issue("issued", "authority", &format!("{P256} {LOOPBACK}"));
    for (server, trusted, is_reached) in [
        ("plain", "plain", true),
        ("issued", "issued", true),
        ("issued", "authority", true),
        ("plain", "authority", false),
        ("issued", "plain", false),
        ("elsewhere", "elsewhere", false),
    ] {
        let outcome = files.reach(server, "", files.trusting(trusted)).await;
        assert_eq!(outcome.is_ok(), is_reached, "{server} by {trusted}: {:?}", outcome.err());
    }

    let (verifier, shown) =
        (Verifier::new(&files.trusting("plain")), tls::certificates(&files.read("plain.crt")).unwrap());
    let is_valid_in = |days: i64| {
        let at = Duration::from_secs(UnixTime::now().as_secs().saturating_add_signed(days * 86_400));
        verifier
            .verify_server_cert(&shown[0], &[], &"127.0.0.1".try_into().unwrap(), &[], UnixTime::since_unix_epoch(at))
            .is_ok()
    };
    assert_eq!([-1, 1, 3].map(is_valid_in), [false, true, false]);
}

#[tokio::test]
async fn an_authority_and_a_server_may_have_keys_on_p_521() {
    let files = Files::new();
    files.make("authority", &format!("{P521} -sha512"));
    files.make("other", &format!("{P521} -subj /CN=authority"));
    for (key, version) in [(format!("{P256} -sha512"), "-tls1_2"), (format!("{P521} -sha256"), "-tls1_3")] {
        files.issue("server", "authority", &format!("{key} {LOOPBACK}"));
        files.reach("server", version, files.trusting("authority")).await.unwrap();
        assert!(files.reach("server", version, files.trusting("other")).await.is_err());
    }
}

/// MicroK8s signs without extensions: <https://github.com/canonical/microk8s/blob/master/microk8s-resources/actions/common/utils.sh>
#[tokio::test]
async fn a_client_certificate_may_be_of_version_1_but_must_fit_its_key() {
    let files = Files::new();
    files.make("server", &format!("{P256} {LOOPBACK}"));
    // Since 3.2, OpenSSL makes version 1 only when it is told to.
    let help = files.openssl("req -help").output().unwrap();
    let flag =
        if String::from_utf8_lossy(&[help.stdout, help.stderr].concat()).contains("-x509v1") { "-x509v1" } else { "" };
    files.make("client", &format!("-newkey rsa:2048 -CA server.crt -CAkey server.key -config /dev/null {flag}"));
    let certificate = tls::certificates(&files.read("client.crt")).unwrap();
    assert_eq!(x509_parser::parse_x509_certificate(&certificate[0]).unwrap().1.version().0, 0);

    let demand = "-Verify 1 -verify_return_error -CAfile server.crt";
    let identity = Some(tls::identity(&files.read("client.crt"), &files.read("client.key")).unwrap());
    files.reach("server", demand, Tls { identity, ..files.trusting("server") }).await.unwrap();
    assert!(files.reach("server", demand, files.trusting("server")).await.is_err());
    assert!(tls::identity(&files.read("client.crt"), &files.read("server.key")).is_err());
}

/// <https://www.rfc-editor.org/rfc/rfc9110#name-retry-after>
#[tokio::test]
async fn a_busy_server_is_asked_again_only_where_that_is_safe_and_an_answer_has_a_limit() {
    let mut statuses = [503, 429, 502].into_iter();
    let server = WebServer::start(move |_| {
        JsonReply::new(statuses.next().unwrap_or(200), json!("0123456789")).header("Retry-After", 0)
    })
    .unwrap();
    assert_eq!(get(&server.url(), Options::default()).await.unwrap().status(), 503);
    assert_eq!(get(&server.url(), Options { retries: true, ..Options::default() }).await.unwrap().status(), 200);
    assert_eq!(server.requests().len(), 4);
    assert!(matches!(
        get(&server.url(), Options { max_reply_bytes: 5, ..Options::default() }).await,
        Err(Error::TooLarge(5))
    ));
}
