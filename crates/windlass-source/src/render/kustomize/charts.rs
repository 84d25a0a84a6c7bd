//! `helmCharts`. Each chart is staged where Kustomize looks for it, so Kustomize never has Helm pull one.

use serde_json::Value;

use super::document::{self, Fields};
use super::gather::{Gathering, Place};
use crate::address::Address;
use crate::error::{Result, SourceError};
use crate::published;
use crate::render::helm;
use crate::tree::path;

const GLOBAL_FIELDS: [&str; 2] = ["chartHome", "configHome"];
const CHART_FIELDS: [&str; 17] = [
    "name",
    "version",
    "repo",
    "releaseName",
    "namespace",
    "valuesFile",
    "additionalValuesFiles",
    "valuesInline",
    "valuesMerge",
    "includeCRDs",
    "skipHooks",
    "skipTests",
    "apiVersions",
    "kubeVersion",
    "nameTemplate",
    "debug",
    "devel",
];

impl Gathering<'_> {
    /// For the `helmCharts` and `helmGlobals` of a kustomization.
    pub async fn add_listed_charts(&mut self, place: &Place, file: &str, kustomization: &mut Fields) -> Result<()> {
        let mut globals =
            document::known_fields(file, kustomization.remove("helmGlobals").unwrap_or_default(), &GLOBAL_FIELDS)?;
        // Helm would take its plugins from there.
        globals.remove("configHome");
        for chart in kustomization.get_mut("helmCharts").and_then(Value::as_array_mut).into_iter().flatten() {
            let mut fields = document::known_fields(file, chart.take(), &CHART_FIELDS)?;
            self.add_chart(place, file, text(file, &globals, "chartHome")?, &mut fields).await?;
            *chart = fields.into();
        }
        if !globals.is_empty() {
            kustomization.insert("helmGlobals".into(), globals.into());
        }
        Ok(())
    }

    /// For a `HelmChartInflationGenerator`, which has the fields of both.
    pub async fn add_configured_chart(&mut self, place: &Place, file: &str, configuration: Fields) -> Result<Fields> {
        let known = [&["apiVersion", "kind", "metadata"], &GLOBAL_FIELDS[..], &CHART_FIELDS].concat();
        let mut fields = document::known_fields(file, configuration.into(), &known)?;
        fields.remove("configHome");
        let home = text(file, &fields, "chartHome")?.to_owned();
        self.add_chart(place, file, &home, &mut fields).await?;
        Ok(fields)
    }

    async fn add_chart(&mut self, place: &Place, file: &str, home: &str, fields: &mut Fields) -> Result<()> {
        if !self.enables_helm {
            return Err(SourceError::file(
                file,
                "Helm charts need '--enable-helm' in the kustomize.buildOptions of argocd-cm",
            ));
        }
        self.has_charts = true;
        // Kustomize hands the one to Helm as a bare argument, and the other as a template that may ask DNS.
        if text(file, fields, "releaseName")?.starts_with('-')
            || text(file, fields, "nameTemplate")?.contains("getHostByName")
        {
            return Err(SourceError::file(
                file,
                "a releaseName may not start with '-', nor a nameTemplate look up hosts",
            ));
        }
        for field in ["valuesFile", "additionalValuesFiles"] {
            for reference in document::strings_at(fields, &[field]) {
                *reference = self.copy_file(place, reference).await?;
            }
        }

        let (name, version, repository) =
            (text(file, fields, "name")?, text(file, fields, "version")?, text(file, fields, "repo")?);
        let home = if home.is_empty() { "charts" } else { home };
        let versioned =
            if repository.is_empty() || version.is_empty() { String::new() } else { format!("{name}-{version}/") };
        let directory = path::resolve(&place.directory, &format!("{home}/{versioned}{name}"))?;
        let staged = place.staged(&directory);
        if repository.is_empty() || place.tree.find(&directory).await?.is_some() {
            return helm::add_chart(&mut self.stage, &staged, &place.tree, &directory).await;
        }
        let wanted =
            if version.is_empty() && fields.get("devel") == Some(&Value::Bool(true)) { ">0.0.0-0" } else { version };
        let package =
            published::indirect_chart(self.subject.job, Address::parse(repository)?, name, wanted, false).await?;
        helm::add_chart(&mut self.stage, &staged, &package.unpack()?, "").await
    }
}

fn text<'a>(file: &str, fields: &'a Fields, name: &str) -> Result<&'a str> {
    match fields.get(name) {
        None | Some(Value::Null) => Ok(""),
        Some(Value::String(text)) => Ok(text),
        Some(_) => Err(SourceError::file(file, format!("a chart's '{name}' must be text: put it in quotes"))),
    }
}
