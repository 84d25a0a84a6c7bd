//! The variables that a plugin's commands get.

use serde_json::json;

use crate::render::Subject;
use crate::render::invocation::capabilities;

/// What discovery is told. It decides before the destination and the plugin's settings count.
pub(super) fn of_build(subject: &Subject<'_>) -> Vec<(String, String)> {
    subject.environment.0.iter().map(|(name, value)| ((*name).to_owned(), value.clone())).collect()
}

pub(super) fn of_plugin(subject: &Subject<'_>) -> Vec<(String, String)> {
    let (kube_version, api_versions) = capabilities(subject, "", &[]);
    let mut known = subject.environment.clone();
    known.0.extend([("KUBE_VERSION", kube_version.to_owned()), ("KUBE_API_VERSIONS", api_versions.join(","))]);
    let mut variables: Vec<_> = known.0.iter().map(|(name, value)| ((*name).to_owned(), value.clone())).collect();
    let Some(plugin) = &subject.source.plugin else { return variables };
    // The prefix keeps an Application from setting such variables as PATH.
    variables.extend(plugin.env.iter().map(|entry| (format!("ARGOCD_ENV_{}", entry.name), known.expand(&entry.value))));
    let listed = Some(&plugin.parameters).filter(|parameters| !parameters.is_empty());
    variables.push(("ARGOCD_APP_PARAMETERS".into(), json!(listed).to_string()));
    for parameter in &plugin.parameters {
        let name = format!("PARAM_{}", escaped(&parameter.name));
        variables.extend(parameter.string.clone().map(|value| (name.clone(), value)));
        let fields = parameter.map.iter().flatten().map(|(key, value)| (escaped(key), value));
        let items = parameter.array.iter().flatten().enumerate().map(|(index, value)| (index.to_string(), value));
        variables.extend(fields.chain(items).map(|(part, value)| (format!("{name}_{part}"), value.clone())));
    }
    variables
}

fn escaped(name: &str) -> String {
    name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
