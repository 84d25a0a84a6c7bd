//! What goes wrong between Windlass and a cluster.

use serde_json::Value;
use windlass_core::object::{GroupKind, ObjectKey, items, text};

/// The failure of one request.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ApiError {
    /// The API server answered with an error.
    #[error("{message}")]
    Status { code: u16, reason: String, message: String },
    #[error("{0}")]
    Unreachable(String),
    #[error("no answer within {0} s")]
    Timeout(u64),
    #[error("{0}")]
    Credentials(String),
    #[error("the answer is not what Kubernetes sends: {0}")]
    Malformed(String),
    #[error("{0:?} cannot be the name of an object or a namespace")]
    InvalidName(String),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ClusterError {
    #[error("cannot reach the cluster {server}: {cause}")]
    Down { server: String, cause: ApiError },
    #[error("cannot list {kind} in the cluster {server}: {cause}")]
    List { server: String, kind: GroupKind, cause: String },
    #[error("cannot read {key}: {cause}")]
    Read { key: Box<ObjectKey>, cause: Box<ApiError> },
    #[error("cannot read the schema of {kind} from the cluster: {cause}")]
    Schema { kind: GroupKind, cause: Box<ApiError> },
    #[error("the cluster does not serve {kind} in version {version}")]
    UnknownKind { kind: GroupKind, version: String },
    #[error("{0}")]
    Stuck(&'static str),
    #[error(transparent)]
    Request(#[from] ApiError),
}

/// The longest refused value that a message repeats.
const MAX_QUOTED_BYTES: usize = 100;

impl ApiError {
    pub(crate) fn from_status(code: u16, status: &Value) -> Self {
        let mut message =
            status["message"].as_str().map_or_else(|| format!("the server answered with status {code}"), str::to_owned);
        for cause in items(&status["details"]["causes"]) {
            let (whole, short) = (text(&cause["message"]), without_long_value(text(&cause["message"])));
            match short {
                // The server blames the request's whole body, under no object's name.
                Some(short) if cause["field"] == "patch" => short.clone_into(&mut message),
                Some(short) => message = message.replace(whole, short),
                None => {}
            }
        }
        Self::Status { code, reason: text(&status["reason"]).to_owned(), message }
    }

    pub(crate) fn unreachable(error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Unreachable(windlass_http::innermost(error).to_string())
    }

    pub fn code(&self) -> Option<u16> {
        if let Self::Status { code, .. } = self { Some(*code) } else { None }
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    /// Whether the object exists already, or a precondition did not hold.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409)
    }

    /// Whether a JSON patch could not be applied, as when a `test` fails. The server words every such cause alike:
    /// <https://github.com/kubernetes/apiserver/blob/v0.34.0/pkg/endpoints/handlers/patch.go>
    pub(crate) fn is_failed_test(&self) -> bool {
        matches!(self, Self::Status { code: 422, message, .. } if message.starts_with("the server rejected our request"))
    }

    /// Whether the object would pass the size that etcd or the API server takes. Only the latter has a code for that:
    /// <https://github.com/kubernetes/apiserver/blob/v0.34.0/pkg/endpoints/handlers/rest.go>
    pub fn is_too_large(&self) -> bool {
        let says = |wording| matches!(self, Self::Status { code: 500, message, .. } if message.contains(wording));
        self.code() == Some(413) || says("request is too large") || says("message larger than max")
    }

    /// Whether a new object is refused only for want of quota, which is checked last.
    pub(crate) fn is_over_quota(&self) -> bool {
        matches!(self, Self::Status { code: 403, message, .. } if message.contains("exceeded quota"))
    }

    /// Whether the object failed validation: by its kind's own rules, its CRD's or an admission policy's.
    pub(crate) fn is_invalid(&self) -> bool {
        self.code() == Some(422) && !self.is_failed_test()
    }
}

/// The reason alone, where the API server puts a long value before it. That may be the whole object, as a quoted string,
/// as JSON or in Go's syntax: <https://github.com/kubernetes/apimachinery/blob/v0.34.0/pkg/util/validation/field/errors.go>
fn without_long_value(cause: &str) -> Option<&str> {
    let rest = cause.strip_prefix("Invalid value: ")?;
    let (mut depth, mut is_quoted, mut is_escaped) = (0usize, false, false);
    for (at, character) in rest.char_indices() {
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' if is_quoted => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '{' | '[' | '(' => depth += 1,
            '}' | ']' | ')' => depth = depth.saturating_sub(1),
            ':' if depth == 0 => return (at > MAX_QUOTED_BYTES).then(|| rest[at + 1..].trim_start()),
            _ => {}
        }
    }
    None
}

impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        // The parser's own message may quote a value.
        Self::Malformed(format!("invalid JSON at column {}", error.column()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn refusal(field: &str, cause: &str) -> ApiError {
        let message = format!("Job.batch \"a\" is invalid: {field}: {cause}");
        ApiError::from_status(
            422,
            &json!({"message": message, "details": {"causes": [{"field": field, "message": cause}]}}),
        )
    }

    #[test]
    fn a_refusal_names_the_field_and_the_reason_and_repeats_only_a_short_value() {
        let object = json!({"note": "a \"b\": {c", "padding": "immutable ".repeat(20)});
        let in_go = format!("core.PodTemplateSpec{{Name:\"{}\", Time:time.Date(1, 2)}}", "x".repeat(200));
        for value in [object.to_string(), json!(object.to_string()).to_string(), in_go] {
            let error = refusal("spec.template", &format!("Invalid value: {value}: field is immutable"));
            assert_eq!(error.to_string(), "Job.batch \"a\" is invalid: spec.template: field is immutable");
            let error = refusal("patch", &format!("Invalid value: {value}: json: cannot unmarshal number"));
            assert_eq!(error.to_string(), "json: cannot unmarshal number");
        }
        assert!(refusal("spec.replicas", "Invalid value: -1: must be positive").to_string().contains("-1: must be"));
    }
}
