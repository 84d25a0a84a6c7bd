//! The proxy extensions of `extension.config` and `extension.config.NAME`.

use std::collections::BTreeMap;

use http::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use serde_json::Value;
use url::Url;
use windlass_api::{StringMap, any_case};
use windlass_core::object::{items, text};

use crate::config::Secrets;

const KEY: &str = "extension.config";

/// The services of each extension, by its name.
#[derive(Default)]
pub struct Extensions(BTreeMap<String, Vec<Service>>);

pub struct Service {
    /// As in Argo CD, a path in the service's address is not used.
    pub origin: String,
    pub headers: HeaderMap,
    cluster: Cluster,
}

/// No message quotes the settings, which hold secrets.
#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("its name must be of letters, digits, hyphens and underscores, and be used once")]
    Name,
    #[error("its backend must have a list of services")]
    NoServices,
    #[error("each url must begin with http:// or https://")]
    Url,
    #[error("each of several services needs cluster.name or cluster.server")]
    NoCluster,
    #[error("each header needs a name and a value, and the Secret and key that it refers to must exist")]
    Header,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WrittenService {
    url: String,
    cluster: Cluster,
    headers: Vec<WrittenHeader>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WrittenHeader {
    name: String,
    value: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Cluster {
    name: String,
    server: String,
}

impl Extensions {
    /// One that cannot be read costs the others nothing.
    pub fn read(argocd_cm: &StringMap, secrets: &Secrets, problems: &mut Vec<String>) -> Self {
        let mut extensions = Self::default();
        for (key, yaml) in argocd_cm {
            let Some(suffix) = key.strip_prefix(KEY) else { continue };
            let Some(document) = secrets.fill_in(yaml) else {
                problems.push(format!("the key {key} of argocd-cm is no YAML, and has no effect"));
                continue;
            };
            let backends = match suffix.strip_prefix('.') {
                Some(name) => vec![(name, &document)],
                None => {
                    items(&document["extensions"]).iter().map(|one| (text(&one["name"]), &one["backend"])).collect()
                }
            };
            for (name, backend) in backends {
                if let Err(fault) = extensions.add(name, backend) {
                    problems.push(format!("the extension {name:?} of {key} is left out: {fault}"));
                }
            }
        }
        extensions
    }

    fn add(&mut self, name: &str, backend: &Value) -> Result<(), Fault> {
        let is_plain = name.chars().all(|character| character.is_ascii_alphanumeric() || "-_".contains(character));
        if name.is_empty() || !is_plain || self.0.contains_key(name) {
            return Err(Fault::Name);
        }
        let services = items(&backend["services"]).iter().map(Service::read).collect::<Result<Vec<_>, _>>()?;
        let is_placed = |service: &Service| !service.cluster.name.is_empty() || !service.cluster.server.is_empty();
        match services.len() {
            0 => return Err(Fault::NoServices),
            2.. if !services.iter().all(is_placed) => return Err(Fault::NoCluster),
            _ => self.0.insert(name.to_owned(), services),
        };
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An extension's only service takes every cluster.
    pub fn service(&self, extension: &str, cluster_name: &str, server: &str) -> Option<&Service> {
        let is = |wanted: &str, given: &str| !wanted.is_empty() && wanted == given;
        match self.0.get(extension)?.as_slice() {
            [only] => Some(only),
            all => all.iter().find(|one| is(&one.cluster.name, cluster_name) || is(&one.cluster.server, server)),
        }
    }
}

impl Service {
    fn read(written: &Value) -> Result<Self, Fault> {
        let WrittenService { url, cluster, headers } =
            any_case::from_yaml(written).map_err(|_| Fault::NoServices)?.value;
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(Fault::Url)?;
        let header = |WrittenHeader { name, value }| {
            let value = Some(value).filter(|value| !value.is_empty() && !value.starts_with('$'))?;
            Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
        };
        let headers = headers.into_iter().map(header).collect::<Option<_>>().ok_or(Fault::Header)?;
        Ok(Self { origin: url.origin().ascii_serialization(), headers, cluster })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_service_is_chosen_by_its_cluster_and_a_broken_extension_is_left_out_alone() {
        let placed = json!([
            {"url": "http://east", "cluster": {"name": "east"}},
            {"url": "https://west:8443/unused", "cluster": {"server": "https://west"}},
        ]);
        let listed = json!({"extensions": [
            {"name": "costs", "backend": {"services": placed}},
            {"name": "unplaced", "backend": {"services": [{"url": "http://a"}, {"url": "http://b"}]}},
            {"name": "keyless", "backend": {"services": [{"url": "http://a", "headers": [{"name": "k", "value": "$gone"}]}]}},
            {"name": "a/b", "backend": {"services": [{"url": "http://a"}]}},
        ]});
        let settings =
            [(KEY.into(), listed.to_string()), (format!("{KEY}.one"), "services: [{url: 'http://one'}]".into())];
        let mut problems = Vec::new();
        let extensions = Extensions::read(&settings.into(), &Secrets::default(), &mut problems);
        assert_eq!(problems.len(), 3, "{problems:?}");
        let origin = |extension, name, server| Some(extensions.service(extension, name, server)?.origin.as_str());
        assert_eq!(origin("costs", "east", "https://east"), Some("http://east"));
        assert_eq!(origin("costs", "", "https://west"), Some("https://west:8443"));
        assert_eq!(origin("costs", "", "https://north"), None);
        assert_eq!(origin("one", "any", ""), Some("http://one"));
    }
}
