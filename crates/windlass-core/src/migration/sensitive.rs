//! Finds credentials that were written into a setting or a manifest, so that they are not printed.
//!
//! It errs on the side of finding one: the object is then left in the cluster as it is.

use std::sync::LazyLock;

use regex::RegexSet;
use serde_json::Value;

use crate::object::text;

/// In text. A value that begins with `$` refers to a Secret, and one in braces is a template or a map.
static IN_TEXT: LazyLock<Option<RegexSet>> = LazyLock::new(|| {
    RegexSet::new([
        r#"(?i)(secret|passw(or)?d|bindpw|token|credentials?|(api|private|access|account)[-_]?key)["']?[ \t]*[:=][ \t]*["']?[^\s$"'{]"#,
        r"(?i)\b(bearer|basic)[ \t]+[\w+/=.~-]{12,}",
        r"://[^/\s@]+:[^/\s@$]+@|https?://[^/\s@:$]{20,}@",
        r"PRIVATE KEY|AGE-SECRET-KEY-|hooks\.slack\.com/",
    ])
    .ok()
});

/// The ends of the names of fields and variables whose value is a credential.
const NAMES: [&str; 11] = [
    "secret",
    "password",
    "passwd",
    "token",
    "credential",
    "credentials",
    "apikey",
    "privatekey",
    "accesskey",
    "authorization",
    "headers",
];

/// Whether printing this would reveal a credential.
pub fn holds_credential(value: &Value) -> bool {
    match value {
        Value::String(text) => IN_TEXT.as_ref().is_none_or(|patterns| patterns.is_match(text)),
        Value::Array(values) => values.iter().any(holds_credential),
        Value::Object(fields) => {
            let name = text(&value["name"]);
            let is_variable = is_sensitive(name) || name.ends_with("_KEY");
            (is_variable && is_literal(&value["value"]))
                || fields.iter().any(|(name, inner)| {
                    // The address of a notification service is often all that it takes to post to it.
                    let is_service = name.starts_with("service.") && text(inner).contains("://");
                    is_service || (is_sensitive(name) && is_literal(inner)) || holds_credential(inner)
                })
        }
        _ => false,
    }
}

fn is_sensitive(name: &str) -> bool {
    let name = name.to_lowercase().replace(['-', '_'], "");
    // An annotation such as `nginx.ingress.kubernetes.io/auth-secret` names a Secret.
    !name.contains('/') && NAMES.iter().any(|end| name.ends_with(end))
}

fn is_literal(value: &Value) -> bool {
    !matches!(text(value), "" | "true" | "false") && !text(value).starts_with(['$', '/'])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_is_found_and_a_reference_is_not() {
        for value in [
            json!({"oidc.config": "issuer: https://a.example\nclientSecret: hush"}),
            json!({"dex.config": "config: {\"bindPW\": \"hush\"}"}),
            json!({"otlp.headers": "a=hush"}),
            json!({"service.webhook.a": "url: https://a.example/hush"}),
            json!({"env": [{"name": "AWS_SECRET_ACCESS_KEY", "value": "hush"}]}),
            json!({"name": "HTTPS_PROXY", "value": "http://a:hush@proxy.example"}),
            json!(["curl -H 'Authorization: Bearer hushhushhushhush'"]),
        ] {
            assert!(holds_credential(&value), "{value}");
        }
        for value in [
            json!({"oidc.config": "clientSecret: $oidc:secret\nrequestedIDTokenClaims: {}"}),
            json!({"service.slack": "token: \"$slack-token\"", "users.session.duration": "24h"}),
            json!({"name": "GOOGLE_APPLICATION_CREDENTIALS", "value": "/keys/a.json"}),
            json!({"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "a", "key": "token"}}}),
            json!({"secret": {"secretName": "a"}, "automountServiceAccountToken": true, "url": "ssh://git@a.example/b"}),
        ] {
            assert!(!holds_credential(&value), "{value}");
        }
    }
}
