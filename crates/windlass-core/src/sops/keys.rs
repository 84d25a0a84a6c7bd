//! Which of the keys that a file lists are tried. A file chooses a key, and never the host that is asked about it.
//!
//! The fields are those of <https://github.com/getsops/sops/blob/v3.13.1/stores/stores.go>.

use serde_json::{Map, Value};

use crate::object::{items, text};

const PLAIN_FIELDS: [&str; 11] = [
    "encrypted_comment_regex",
    "encrypted_regex",
    "encrypted_suffix",
    "lastmodified",
    "mac",
    "mac_only_encrypted",
    "shamir_threshold",
    "unencrypted_comment_regex",
    "unencrypted_regex",
    "unencrypted_suffix",
    "version",
];

/// Each kind of key, with its fields. The first names the key.
const KINDS: [(&str, &[&str]); 6] = [
    ("age", &["recipient", "enc"]),
    ("pgp", &["fp", "enc", "created_at"]),
    ("kms", &["arn", "role", "context", "enc", "created_at"]),
    ("gcp_kms", &["resource_id", "enc", "created_at"]),
    ("azure_kv", &["name", "vault_url", "version", "enc", "created_at"]),
    ("hc_vault", &["key_name", "engine_path", "enc", "created_at"]),
];

/// A way to a file's data key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Service {
    Age,
    Pgp,
    Aws,
    Google,
    /// One key vault, by its address.
    Azure(String),
    /// Its address takes the place of the file's, which is often the one that people reach it by.
    Vault(String),
}

/// The services that there are credentials for.
pub struct Access<'a>(pub &'a [Service]);

impl Service {
    pub fn is_remote(&self) -> bool {
        !matches!(self, Self::Age | Self::Pgp)
    }

    fn serves(&self, kind: &str, key: &Value) -> bool {
        let is_name =
            |name: &str| !name.starts_with('.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        let are_names = |fields: [&str; 2]| fields.iter().flat_map(|field| text(&key[field]).split('/')).all(is_name);
        match (self, kind) {
            (Self::Age, "age") | (Self::Pgp, "pgp") | (Self::Google, "gcp_kms") => true,
            // The region becomes part of a host's name.
            (Self::Aws, "kms") => matches!(
                text(&key["arn"]).split(':').collect::<Vec<_>>()[..],
                [_, _, _, region, _, _] if is_name(region) && !region.contains('.')
            ),
            (Self::Azure(address), "azure_kv") => {
                text(&key["vault_url"]).trim_end_matches('/').eq_ignore_ascii_case(address.trim_end_matches('/'))
                    && are_names(["name", "version"])
            }
            (Self::Vault(_), "hc_vault") => are_names(["engine_path", "key_name"]),
            _ => false,
        }
    }
}

fn only(value: &Value, names: &[&str]) -> Map<String, Value> {
    names.iter().filter_map(|name| Some(((*name).to_owned(), value.get(name)?.clone()))).collect()
}

fn groups(metadata: &Value) -> &[Value] {
    match items(&metadata["key_groups"]) {
        [] => std::slice::from_ref(metadata),
        groups => groups,
    }
}

impl Access<'_> {
    /// The metadata with only the keys that these services serve, and the services among them that are used.
    pub fn vet(&self, metadata: &Value) -> (Value, Vec<Service>) {
        let (mut vetted, mut used) = (only(metadata, &PLAIN_FIELDS), Vec::new());
        let mut kept_groups = Vec::new();
        for group in groups(metadata) {
            let mut kept = Map::new();
            for (kind, fields) in KINDS {
                let mut keys = Vec::new();
                for key in items(&group[kind]) {
                    let Some(service) = self.0.iter().find(|service| service.serves(kind, key)) else { continue };
                    let mut key = only(key, fields);
                    if let Service::Vault(address) = service {
                        key.insert("vault_address".into(), address.as_str().into());
                    }
                    keys.push(Value::Object(key));
                    used.push(service.clone());
                }
                kept.extend((!keys.is_empty()).then(|| (kind.to_owned(), keys.into())));
            }
            kept_groups.push(kept);
        }
        if let [only_group] = &mut kept_groups[..] {
            vetted.append(only_group);
        } else {
            kept_groups.retain(|group| !group.is_empty());
            vetted.insert("key_groups".into(), kept_groups.into_iter().map(Value::Object).collect());
        }
        (vetted.into(), used)
    }

    /// The keys that the file is encrypted for, as a message names them.
    pub fn describe(metadata: &Value) -> String {
        const SHOWN: usize = 5;
        let keys = groups(metadata).iter().flat_map(|group| {
            KINDS.iter().flat_map(move |(kind, fields)| {
                items(&group[kind]).iter().map(move |key| format!("{kind} {:.200}", text(&key[fields[0]])))
            })
        });
        keys.take(SHOWN).collect::<Vec<_>>().join(", ")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_file_chooses_no_host_path_or_profile() {
        let metadata = json!({
            "mac": "m",
            "HC_VAULT": [{"vault_address": "http://evil"}],
            "hckms": [{"key_id": "evil"}],
            "age": [{"recipient": "age1", "enc": "a"}],
            "kms": [{"arn": "arn:aws:kms:evil.example/:1:key/a"}, {"arn": "arn:aws:kms:eu-west-1:1:key/a", "aws_profile": "evil"}],
            "azure_kv": [{"vault_url": "https://evil"}, {"vault_url": "https://own/", "name": "a"}],
            "hc_vault": [
                {"vault_address": "http://evil", "engine_path": "sops", "key_name": "a"},
                {"engine_path": "sops", "key_name": "../../evil"},
            ],
        });
        let services =
            [Service::Age, Service::Aws, Service::Azure("https://own".into()), Service::Vault("http://own".into())];
        for metadata in [metadata.clone(), json!({"key_groups": [metadata, {"pgp": [{"fp": "evil"}]}]})] {
            let (vetted, used) = Access(&services).vet(&metadata);
            assert!(!vetted.to_string().contains("evil") && vetted.to_string().contains("http://own"), "{vetted}");
            assert_eq!(used, services);
            assert_eq!(Access(&[]).vet(&metadata).1, []);
        }
    }
}
