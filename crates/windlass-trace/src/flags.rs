//! The settings, which mean what Argo CD's `otlp.*` parameters mean.

use http::uri::{Authority, Uri};
use http::{HeaderMap, HeaderName, HeaderValue};
use opentelemetry::KeyValue;
use secrecy::{ExposeSecret, SecretString};

use crate::Exporter;
use crate::export::{Collector, Failure};

#[derive(Debug, thiserror::Error)]
pub enum FlagError {
    #[error("WINDLASS_OTLP_ADDRESS must be the HOST:PORT of a collector's gRPC port, such as collector:4317")]
    Address,
    #[error("entry {0} of WINDLASS_OTLP_HEADERS must be NAME=VALUE, and valid as an HTTP header")]
    Header(usize),
    #[error("'{0}' in WINDLASS_OTLP_ATTRS must be KEY:VALUE")]
    Attribute(String),
    #[error("WINDLASS_OTLP_SAMPLE_RATIO is {0}, and must be from 0 to 1")]
    Ratio(f64),
    #[error("traces cannot be set up: {0}; check the variables WINDLASS_OTLP_* and OTEL_*")]
    Start(Failure),
}

#[derive(Clone, Debug, clap::Args)]
pub struct TraceFlags {
    /// Send traces to this OpenTelemetry collector, by OTLP over gRPC
    #[arg(long, env = "WINDLASS_OTLP_ADDRESS", value_name = "HOST:PORT")]
    pub otlp_address: Option<String>,
    /// Reach the collector without TLS [default: true, unless headers would leave this host]
    #[arg(long, env = "WINDLASS_OTLP_INSECURE", value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", action = clap::ArgAction::Set, value_parser = clap::builder::BoolishValueParser::new())]
    pub otlp_insecure: Option<bool>,
    /// Headers for the collector, as NAME=VALUE,NAME=VALUE; give a token by the variable
    #[arg(long, env = "WINDLASS_OTLP_HEADERS", value_name = "HEADERS", hide_env_values = true)]
    pub otlp_headers: Option<SecretString>,
    /// Attributes of this process in every trace, as KEY:VALUE,KEY:VALUE
    #[arg(long, env = "WINDLASS_OTLP_ATTRS", value_name = "ATTRIBUTES")]
    pub otlp_attrs: Option<String>,
    /// The share of traces to send, from 0 to 1
    #[arg(long, env = "WINDLASS_OTLP_SAMPLE_RATIO", value_name = "RATIO", default_value_t = 1.0)]
    pub otlp_sample_ratio: f64,
}

impl TraceFlags {
    /// `None` where no collector is named.
    pub fn start(&self, service: &str) -> Result<Option<Exporter>, FlagError> {
        let Some(address) = self.otlp_address.as_deref().map(str::trim).filter(|address| !address.is_empty()) else {
            return Ok(None);
        };
        if !(0.0..=1.0).contains(&self.otlp_sample_ratio) {
            return Err(FlagError::Ratio(self.otlp_sample_ratio));
        }
        let (authority, is_encrypted) = endpoint(address).ok_or(FlagError::Address)?;
        let headers = headers(self.otlp_headers.as_ref().map_or("", ExposeSecret::expose_secret))?;
        let chosen = is_encrypted.or(self.otlp_insecure.map(|is_insecure| !is_insecure));
        let collector = Collector {
            is_encrypted: chosen.unwrap_or_else(|| needs_tls(&authority, &headers)),
            authority,
            headers,
            resource: resource(service, self.otlp_attrs.as_deref().unwrap_or_default())?,
        };
        Exporter::start(collector, self.otlp_sample_ratio).map(Some).map_err(FlagError::Start)
    }
}

/// A scheme, which OpenTelemetry's own variables have, says whether to use TLS.
fn endpoint(address: &str) -> Option<(Authority, Option<bool>)> {
    let uri: Uri = address.parse().ok()?;
    let is_encrypted = match uri.scheme_str() {
        None => None,
        Some("http") => Some(false),
        Some("https") => Some(true),
        Some(_) => return None,
    };
    let authority = uri.authority().filter(|found| found.port().is_some() && !found.as_str().contains('@'))?;
    (matches!(uri.path(), "" | "/") && !authority.host().is_empty()).then(|| (authority.clone(), is_encrypted))
}

/// Spans hold no secrets, but headers are nearly always a token.
fn needs_tls(authority: &Authority, headers: &HeaderMap) -> bool {
    let host = authority.host().trim_matches(['[', ']']);
    let is_loopback = host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback());
    !headers.is_empty() && !is_loopback
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

fn headers(list: &str) -> Result<HeaderMap, FlagError> {
    let header = |entry: &str| {
        let (name, value) = entry.split_once('=')?;
        let mut value = HeaderValue::try_from(value.trim()).ok()?;
        value.set_sensitive(true);
        Some((HeaderName::try_from(name.trim()).ok()?, value))
    };
    entries(list).enumerate().map(|(index, entry)| header(entry).ok_or(FlagError::Header(index + 1))).collect()
}

fn resource(service: &str, list: &str) -> Result<Vec<KeyValue>, FlagError> {
    let mut all = vec![("service.name", service), ("service.version", env!("CARGO_PKG_VERSION"))];
    for entry in entries(list) {
        let (key, value) = entry.split_once(':').ok_or_else(|| FlagError::Attribute(entry.to_owned()))?;
        all.retain(|(earlier, _)| *earlier != key.trim());
        all.push((key.trim(), value.trim()));
    }
    Ok(all.into_iter().map(|(key, value)| KeyValue::new(key.to_owned(), value.to_owned())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_needs_a_port_and_may_choose_tls() {
        let read = |address| endpoint(address).map(|(authority, tls)| (authority.to_string(), tls));
        assert_eq!(read("collector:4317"), Some(("collector:4317".into(), None)));
        assert_eq!(read("https://[::1]:443/"), Some(("[::1]:443".into(), Some(true))));
        for wrong in ["collector", ":4317", "http://collector:4318/v1/traces", "ftp://a:1", "me:secret@a:1", "a b:1"] {
            assert_eq!(read(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn by_default_no_header_leaves_the_host_in_clear() {
        let needs = |address: &str, list| needs_tls(&address.parse().unwrap(), &headers(list).unwrap());
        assert!(needs("collector:4317", "key=1") && needs("10.0.0.1:4317", "key=1"));
        assert!(!needs("collector:4317", "") && !needs("localhost:4317", "key=1") && !needs("[::1]:4317", "key=1"));
    }

    #[test]
    fn a_mistaken_header_is_not_quoted() {
        assert_eq!(headers("a=1, Authorization=Basic eDp5== ,").unwrap()["authorization"], "Basic eDp5==");
        let error = headers("a=1,hunter2").unwrap_err().to_string();
        assert!(error.starts_with("entry 2 ") && !error.contains("hunter2"), "{error}");
    }
}
