//! The addresses at which an Application's objects can be reached, for `status.summary.externalURLs`.

use serde_json::Value;

use crate::object::{ObjectKey, annotation, items, text};

const LINK_PREFIX: &str = "link.argocd.argoproj.io/";
const IGNORE_DEFAULT_LINKS: &str = "argocd.argoproj.io/ignore-default-links";

pub fn external_urls(object: &Value) -> Vec<String> {
    let annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
    let mut urls: Vec<String> =
        annotations.filter(|(name, _)| name.starts_with(LINK_PREFIX)).map(|(_, url)| text(url).to_owned()).collect();
    if object["kind"] == "Ingress"
        && ObjectKey::of(object).group == "networking.k8s.io"
        && annotation(object, IGNORE_DEFAULT_LINKS) != Some("true")
    {
        urls.extend(items(&object["spec"]["rules"]).iter().flat_map(|rule| rule_urls(object, rule)));
    }
    urls
}

fn rule_urls(ingress: &Value, rule: &Value) -> Vec<String> {
    let address = &ingress["status"]["loadBalancer"]["ingress"][0];
    let Some(host) = [&rule["host"], &address["hostname"], &address["ip"]].into_iter().find_map(Value::as_str) else {
        return Vec::new();
    };
    let covers = |tls: &Value| {
        tls["hosts"].is_null() || items(&tls["hosts"]).iter().any(|name| crate::glob::matches(text(name), host))
    };
    let scheme = if items(&ingress["spec"]["tls"]).iter().any(covers) { "https" } else { "http" };
    items(&rule["http"]["paths"])
        .iter()
        .map(|path| format!("{scheme}://{host}{}", text(&path["path"]).trim_end_matches('*')))
        .collect()
}
