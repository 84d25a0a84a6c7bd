//! The certificate service: the SSH host keys and TLS certificates by which repositories are trusted.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use windlass_cluster::Resource;
use windlass_core::glob;
use windlass_core::object::text;
use windlass_wire::messages::List;
use x509_parser::pem::Pem;
use x509_parser::public_key::PublicKey;

use super::stored;
use crate::{Caller, Error, Registry};

const CERTIFICATES: &str = "certificates";
const TLS: &str = "argocd-tls-certs-cm";
const SSH: &str = "argocd-ssh-known-hosts-cm";
const KNOWN_HOSTS: &str = "ssh_known_hosts";

pub fn register(registry: &mut Registry) {
    registry.unary("certificate.ListCertificates", list);
    registry.unary("certificate.CreateCertificate", create);
    registry.unary("certificate.DeleteCertificate", delete);
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Certificate {
    server_name: String,
    /// `ssh` or `https`.
    cert_type: String,
    cert_sub_type: String,
    /// Base64 of the PEM text, or of the key as `known_hosts` spells it. It is never sent back.
    #[serde(skip_serializing)]
    cert_data: String,
    /// A key's fingerprint, or a certificate's subject.
    cert_info: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Query {
    host_name_pattern: String,
    exact_host: bool,
    cert_type: String,
    cert_sub_type: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Request {
    certificates: Items,
    upsert: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Items {
    items: Vec<Certificate>,
}

impl Query {
    fn selects(&self, found: &Certificate) -> bool {
        let is = |wanted: &str, value: &str| matches!(wanted, "" | "*") || wanted == value;
        // `[host]:port` is a name in known_hosts, and not a class of characters.
        let (pattern, host) = (&self.host_name_pattern, &found.server_name);
        (pattern == host || (!self.exact_host && (is(pattern, host) || glob::matches(pattern, host))))
            && is(if self.cert_type == "tls" { "https" } else { &self.cert_type }, &found.cert_type)
            && is(&self.cert_sub_type, &found.cert_sub_type)
    }
}

/// A line of `known_hosts`, unless it is a comment, has a marker or holds no key of the type that it names.
fn host_key(line: &str) -> Option<Certificate> {
    let mut words = line.split_whitespace();
    let (host, kind, key) = (words.next().filter(|host| !host.starts_with(['#', '@']))?, words.next()?, words.next()?);
    let blob =
        STANDARD.decode(key).ok().filter(|blob| blob.get(4..).is_some_and(|rest| rest.starts_with(kind.as_bytes())))?;
    Some(Certificate {
        server_name: host.into(),
        cert_type: "ssh".into(),
        cert_sub_type: kind.into(),
        cert_data: key.into(),
        cert_info: format!("SHA256:{}", STANDARD_NO_PAD.encode(Sha256::digest(blob))),
    })
}

/// None unless the text is certificates and nothing else, so that a private key never ends up in a ConfigMap.
fn tls_certificates(host: &str, pem: &str) -> Option<Vec<Certificate>> {
    let read = |block: Pem| {
        let certificate = block.parse_x509().ok()?;
        let kind = match certificate.public_key().parsed() {
            Ok(PublicKey::RSA(_)) => "rsa",
            Ok(PublicKey::EC(_)) => "ecdsa",
            _ => "other",
        };
        let (server_name, cert_info) = (host.into(), certificate.subject().to_string());
        Some(Certificate {
            server_name,
            cert_type: "https".into(),
            cert_sub_type: kind.into(),
            cert_info,
            ..Certificate::default()
        })
    };
    let all: Option<Vec<_>> = Pem::iter_from_buffer(pem.as_bytes()).map(|block| read(block.ok()?)).collect();
    all.filter(|all| !all.is_empty())
}

/// An entry that cannot be read is listed too, so that it can be removed.
fn stored_tls(host: &str, pem: &str) -> Vec<Certificate> {
    let (server_name, cert_type, cert_info) = (host.into(), "https".into(), "(unreadable)".into());
    tls_certificates(host, pem)
        .unwrap_or_else(|| vec![Certificate { server_name, cert_type, cert_info, ..Certificate::default() }])
}

fn config_maps(caller: &Caller) -> Resource {
    Resource::core("configmaps", &caller.store().namespaces.control_plane)
}

async fn change(
    caller: &Caller,
    name: &str,
    mut edit: impl FnMut(&mut Value) -> Result<(), Error> + Send,
) -> Result<(), Error> {
    let (context, mut has_changed) = (caller.context(), false);
    let mut settings = context.store.settings.subscribe();
    let noted = |object: &mut Value| {
        let before = object.clone();
        edit(object).map(|()| has_changed = *object != before)
    };
    stored::modify(&context.store.api, &config_maps(caller), name, noted).await?;
    if has_changed {
        let _ = tokio::time::timeout(stored::CATCH_UP, settings.changed()).await;
    }
    Ok(())
}

async fn list(caller: Caller, query: Query) -> Result<List<Certificate>, Error> {
    caller.require(CERTIFICATES, "get", "")?;
    let (api, resource) = (&caller.store().api, config_maps(&caller));
    let (ssh, tls) =
        (api.get(&resource, SSH).await?.unwrap_or_default(), api.get(&resource, TLS).await?.unwrap_or_default());
    let keys = text(&ssh["data"][KNOWN_HOSTS]).lines().filter_map(host_key);
    let all = keys.chain(stored::entries(&tls).flat_map(|(host, pem)| stored_tls(host, pem)));
    Ok(all.filter(|found| query.selects(found)).collect())
}

/// Returns those that were added or changed.
async fn create(caller: Caller, Request { certificates, upsert }: Request) -> Result<List<Certificate>, Error> {
    caller.require(CERTIFICATES, "create", "")?;
    let (mut keys, mut hosts) = (Vec::new(), Vec::new());
    for Certificate { server_name: host, cert_type, cert_sub_type, cert_data, .. } in certificates.items {
        let data = STANDARD.decode(cert_data).ok().and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default();
        let invalid = |what: &str| Error::invalid(format!("the entry for {host:?} is invalid: {what}"));
        match cert_type.as_str() {
            "ssh" => {
                let key = host_key(&format!("{host} {cert_sub_type} {data}")).filter(|key| key.server_name == host);
                keys.push(key.ok_or_else(|| invalid("it needs a host, a key's type and that key, as in known_hosts"))?);
            }
            "https" if host.is_empty() || !host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c)) => {
                return Err(invalid("give a host name, without a scheme or a port"));
            }
            "https" => {
                let found = tls_certificates(&host, &data)
                    .ok_or_else(|| invalid("it must hold PEM certificates, and no key"))?;
                hosts.push((host, data, found));
            }
            _ => return Err(invalid("its type is neither ssh nor https")),
        }
    }
    let (mut new_keys, mut new_certificates) = (Vec::new(), Vec::new());
    let advice = if upsert.is_some() { "remove or replace it" } else { "use upsert to replace it" };
    let differs = |host: &str| Error::invalid(format!("{host} has another entry already; {advice}"));
    let upsert = upsert == Some(true);
    let add_keys = |object: &mut Value| {
        let mut lines: Vec<String> = text(&object["data"][KNOWN_HOSTS]).lines().map(str::to_owned).collect();
        new_keys.clear();
        for key in &keys {
            let is_for = |found: &Certificate| {
                (&found.server_name, &found.cert_sub_type) == (&key.server_name, &key.cert_sub_type)
            };
            let present: Vec<Certificate> = lines.iter().filter_map(|line| host_key(line)).filter(is_for).collect();
            if present.contains(key) {
                continue;
            } else if !present.is_empty() && !upsert {
                return Err(differs(&key.server_name));
            }
            lines.retain(|line| !host_key(line).as_ref().is_some_and(is_for));
            lines.push(format!("{} {} {}", key.server_name, key.cert_sub_type, key.cert_data));
            new_keys.push(key.clone());
        }
        if !new_keys.is_empty() {
            stored::set_entry(object, SSH, KNOWN_HOSTS, Some(lines.join("\n") + "\n"));
        }
        Ok(())
    };
    change(&caller, SSH, add_keys).await?;
    let add_certificates = |object: &mut Value| {
        new_certificates.clear();
        for (host, pem, found) in &hosts {
            match text(&object["data"][host]) {
                present if present == pem => continue,
                present if !present.is_empty() && !upsert => return Err(differs(host)),
                _ => stored::set_entry(object, TLS, host, Some(pem.clone())),
            }
            new_certificates.extend(found.clone());
        }
        Ok(())
    };
    change(&caller, TLS, add_certificates).await?;
    Ok(List::from_iter([new_keys, new_certificates].concat()))
}

/// Returns those that were removed.
async fn delete(caller: Caller, query: Query) -> Result<List<Certificate>, Error> {
    caller.require(CERTIFICATES, "delete", "")?;
    if query.host_name_pattern.is_empty() {
        return Err(Error::invalid("give hostNamePattern; * removes everything"));
    }
    let (mut keys, mut certificates) = (Vec::new(), Vec::new());
    let remove_keys = |object: &mut Value| {
        let selected = |line: &str| host_key(line).filter(|key| query.selects(key));
        let lines = text(&object["data"][KNOWN_HOSTS]).lines();
        keys = lines.clone().filter_map(selected).collect();
        let rest: String = lines.filter(|line| selected(line).is_none()).flat_map(|line| [line, "\n"]).collect();
        if !keys.is_empty() {
            stored::set_entry(object, SSH, KNOWN_HOSTS, Some(rest));
        }
        Ok(())
    };
    change(&caller, SSH, remove_keys).await?;
    let remove_certificates = |object: &mut Value| {
        let hosts = stored::entries(object).map(|(host, pem)| stored_tls(host, pem));
        certificates = hosts.filter(|all| all.iter().any(|found| query.selects(found))).flatten().collect();
        certificates.iter().for_each(|found| stored::set_entry(object, TLS, &found.server_name, None));
        Ok(())
    };
    change(&caller, TLS, remove_certificates).await?;
    Ok(List::from_iter([keys, certificates].concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_key_is_of_the_type_that_its_line_names() {
        let key = STANDARD.encode([&[0, 0, 0, 11][..], b"ssh-ed25519", &[0, 0, 0, 32], &[7; 32]].concat());
        let found = host_key(&format!("[git]:2222 ssh-ed25519 {key} a comment")).unwrap();
        assert!(Query { host_name_pattern: "[git]:2222".into(), ..Query::default() }.selects(&found));
        assert!(!Query { host_name_pattern: "*".into(), exact_host: true, ..Query::default() }.selects(&found));
        assert!(!Query { cert_type: "https".into(), ..Query::default() }.selects(&found));
        for line in [format!("git ssh-rsa {key}"), format!("#git ssh-ed25519 {key}"), "git ssh-rsa ?".into()] {
            assert_eq!(host_key(&line), None, "{line}");
        }
        assert_eq!(tls_certificates("git", "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"), None);
    }
}
