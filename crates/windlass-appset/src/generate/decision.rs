//! The cluster decision resource generator.

use windlass_api::DecisionGenerator;
use windlass_core::applicationset::combine::Selector;
use windlass_core::applicationset::parameters;

use super::{Answer, GeneratorError, Result, Run};

impl Run<'_> {
    pub(super) async fn decisions(&mut self, generator: &DecisionGenerator) -> Result<Answer> {
        self.needs.clusters = true;
        let selector = generator.label_selector.clone().unwrap_or_default();
        let selector = Selector::new(&selector)?;
        if generator.name.is_empty() == selector.is_empty() {
            return Err(GeneratorError::malformed("needs either a name or a labelSelector, and not both"));
        }
        let namespace = &self.generators.control_namespace;
        let settings = self.config_map(namespace, &generator.config_map_ref).await?;
        // In spite of its name, `kind` holds the plural by which the API server knows the resource.
        let (api_version, plural) = (settings.required("apiVersion")?, settings.required("kind")?);
        let (list_key, match_key) =
            (settings.optional("statusListKey").unwrap_or("clusters"), settings.required("matchKey")?);
        if !api_version.contains('/') {
            return Err(settings.problem("needs an apiVersion of the form GROUP/VERSION"));
        }
        let mut resources = self.list(api_version, plural, namespace).await?;
        resources.retain(|resource| {
            let labels = serde_json::from_value(resource["metadata"]["labels"].clone()).unwrap_or_default();
            selector.matches(&labels) && (generator.name.is_empty() || resource["metadata"]["name"] == *generator.name)
        });
        if resources.is_empty() {
            return Err(GeneratorError::malformed(format!(
                "selects none of the {plural} in the namespace {namespace}"
            )));
        }
        let found = parameters::decisions(&resources, list_key, match_key, self.request.clusters);
        let gap = |name| format!("{plural}/{name} has no list at status.{list_key} whose entries have {match_key}");
        Ok(Answer { gap: found.undecided.first().map(gap), parameters: found.parameters })
    }
}
