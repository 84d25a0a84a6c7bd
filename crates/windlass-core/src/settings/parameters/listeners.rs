//! The keys about what Windlass serves: addresses, TLS, and the rules for browsers.

use std::net::{IpAddr, Ipv4Addr};

use windlass_api::StringMap;

use super::reader::{Reader, Refusal};

const CIPHERS: &str = "server.tls.ciphers";
const MAX_VERSION: &str = "server.tls.maxversion";

/// The cipher suites of TLS 1.2 that Windlass speaks, by the names that Go and rustls share.
pub const TLS12_CIPHERS: [&str; 6] = [
    "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
];
/// The other names that Argo CD takes, from <https://pkg.go.dev/crypto/tls#CipherSuites>. Go does not let a list
/// restrict TLS 1.3, and rustls has no CBC.
const OTHER_CIPHERS: [&str; 7] = [
    "TLS_AES_128_GCM_SHA256",
    "TLS_AES_256_GCM_SHA384",
    "TLS_CHACHA20_POLY1305_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA",
    "TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA",
];

#[derive(Clone, Debug, Default)]
pub struct ListenerParameters {
    pub server: ServerParameters,
    pub hosts: Hosts,
    /// Why the repo role must not be served or called over the network. It speaks TLS 1.3 only.
    pub repo_tls_refusal: Option<Refusal>,
}

/// The hosts that listeners are confined to. One that stands for every interface is `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hosts {
    pub api: Option<IpAddr>,
    pub server_metrics: Option<IpAddr>,
    pub repo: Option<IpAddr>,
    pub repo_metrics: Option<IpAddr>,
}

/// Each text is fit for an HTTP header.
#[derive(Clone, Debug, Default)]
pub struct ServerParameters {
    pub tls: TlsParameters,
    pub frame_options: Option<String>,
    pub content_security_policy: Option<String>,
    /// What every REST request but a GET must have as its `Content-Type`.
    pub content_types: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TlsParameters {
    /// Empty where TLS 1.2 is not served.
    pub tls12_ciphers: Vec<&'static str>,
    pub serves_tls13: bool,
}

impl Default for TlsParameters {
    fn default() -> Self {
        Self { tls12_ciphers: TLS12_CIPHERS.into(), serves_tls13: true }
    }
}

impl ListenerParameters {
    pub fn of(parameters: &StringMap) -> Result<Self, Refusal> {
        Reader::checked(parameters, Self::read)
    }

    pub(super) fn read(reader: &mut Reader) -> Self {
        const REPO_MAX_VERSION: &str = "reposerver.tls.maxversion";
        let server = ServerParameters {
            tls: TlsParameters::read(reader),
            frame_options: header(reader, "server.x.frame.options"),
            content_security_policy: header(reader, "server.content.security.policy"),
            content_types: reader.list("server.api.content.types", ';'),
        };
        let hosts = Hosts {
            api: host(reader, "server.listen.address"),
            server_metrics: host(reader, "server.metrics.listen.address"),
            repo: host(reader, "reposerver.listen.address"),
            repo_metrics: host(reader, "reposerver.metrics.listen.address"),
        };
        // TLS 1.3 meets every minimum, and no list of ciphers applies to it.
        minor_version(reader, "reposerver.tls.minversion");
        reader.text("reposerver.tls.ciphers");
        let repo_tls_refusal = minor_version(reader, REPO_MAX_VERSION).filter(|minor| *minor < 3).map(|_| Refusal {
            key: REPO_MAX_VERSION,
            reason: "separate roles speak only TLS 1.3 to one another; remove it, or run all roles in one process"
                .into(),
        });
        Self { server, hosts, repo_tls_refusal }
    }
}

impl TlsParameters {
    fn read(reader: &mut Reader) -> Self {
        let min = minor_version(reader, "server.tls.minversion").unwrap_or(2);
        let max = minor_version(reader, MAX_VERSION).unwrap_or(3);
        let mut tls = Self { serves_tls13: max == 3, ..Self::default() };
        let listed = reader.list(CIPHERS, ':');
        if max < min.max(2) {
            reader.refuse(MAX_VERSION, "it must be 1.2 or 1.3, and not below server.tls.minversion");
        } else if min == 3 {
            tls.tls12_ciphers.clear();
        } else if let Some(listed) = listed {
            tls.tls12_ciphers.retain(|known| listed.iter().any(|name| name == known));
            let is_known =
                |name: &&String| TLS12_CIPHERS.contains(&name.as_str()) || OTHER_CIPHERS.contains(&name.as_str());
            if let Some(unknown) = listed.iter().find(|name| !is_known(name)) {
                reader
                    .refuse(CIPHERS, format!("{unknown:?} is no secure cipher suite; separate the names with colons"));
            } else if tls.tls12_ciphers.is_empty() && !tls.serves_tls13 {
                reader.refuse(CIPHERS, format!("with only TLS 1.2, it must list one of {}", TLS12_CIPHERS.join(", ")));
            }
        }
        tls
    }
}

/// The `N` of TLS `1.N`.
fn minor_version(reader: &mut Reader, key: &'static str) -> Option<usize> {
    reader.parsed(key, "1.0, 1.1, 1.2 or 1.3", |text| {
        ["1.0", "1.1", "1.2", "1.3"].iter().position(|known| *known == text)
    })
}

/// Long policies are often written over several lines.
fn header(reader: &mut Reader, key: &'static str) -> Option<String> {
    reader.parsed(key, "printable ASCII", |text| {
        let words: Vec<_> = text.split_ascii_whitespace().collect();
        words.iter().all(|word| word.bytes().all(|byte| byte.is_ascii_graphic())).then(|| words.join(" "))
    })
}

fn host(reader: &mut Reader, key: &'static str) -> Option<IpAddr> {
    let host = reader.parsed(key, "an IP address or localhost", |text| match text {
        "localhost" => Some(IpAddr::from(Ipv4Addr::LOCALHOST)),
        address => address.trim_matches(['[', ']']).parse().ok(),
    });
    host.filter(|host| !host.is_unspecified())
}
