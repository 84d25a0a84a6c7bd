//! The plugin generator. Only the control plane's namespace can say where a plugin is, and which token it gets.

use std::time::Duration;

use serde_json::{Value, json};
use windlass_api::PluginGenerator;
use windlass_core::applicationset::parameters;

use super::{Answer, Result, Run};
use crate::web::{Credential, Tls, parse_url};

const MAX_TIMEOUT_SECONDS: u64 = 600;

impl Run<'_> {
    pub(super) async fn plugin(&mut self, generator: &PluginGenerator) -> Result<Answer> {
        let namespace = &self.generators.control_namespace;
        let settings = self.config_map(namespace, &generator.config_map_ref.name).await?;
        let reference = settings.required("token")?.strip_prefix('$');
        let reference = reference.ok_or_else(|| settings.problem("must give its token as $KEY or $SECRET:KEY"))?;
        let (secret, key) = reference.split_once(':').unwrap_or(("argocd-secret", reference));
        let token = self.secret(namespace, secret).await?.value(key)?;

        let base = parse_url(settings.required("baseUrl")?)?;
        let mut service = self.generators.web.service(base, Some(Credential::bearer(token)), &Tls::default())?;
        match settings.optional("requestTimeout").map(str::parse) {
            None | Some(Ok(0)) => {}
            Some(Ok(seconds)) => service.timeout = Duration::from_secs(MAX_TIMEOUT_SECONDS.min(seconds)),
            Some(Err(_)) => return Err(settings.problem("must give its requestTimeout in whole seconds")),
        }
        let request = json!({"applicationSetName": self.request.set.metadata.name, "input": generator.input});
        let reply: Value = service.post(service.url(&["api", "v1", "getparams.execute"], &[]), &request).await?;
        Ok(Answer { parameters: parameters::plugin(generator, &reply)?, gap: None })
    }
}
