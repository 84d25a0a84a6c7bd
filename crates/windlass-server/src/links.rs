//! Deep links: the templates of `argocd-cm` that lead from an Application, an object or a project to other systems.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use windlass_api::{StringMap, any_case};
use windlass_template::{Ambient, Expression, Failure, Scope, check_template};
use windlass_wire::messages::application::{LinkInfo, LinksResponse};

#[derive(Default)]
pub struct Links {
    pub of_applications: Vec<Link>,
    pub of_resources: Vec<Link>,
    pub of_projects: Vec<Link>,
}

pub struct Link {
    written: Written,
    condition: Option<Expression>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    title: String,
    url: String,
    description: Option<String>,
    #[serde(rename = "icon.class")]
    icon_class: Option<String>,
    #[serde(rename = "if")]
    condition: Option<String>,
}

impl Links {
    /// A link that cannot be read costs the others nothing.
    pub fn read(argocd_cm: &StringMap, problems: &mut Vec<String>) -> Self {
        let [of_applications, of_resources, of_projects] = ["application.links", "resource.links", "project.links"]
            .map(|key| {
                let entries = match argocd_cm.get(key).map(|text| windlass_core::yaml::parse(text)) {
                    Some(Ok(Value::Array(entries))) => entries,
                    None | Some(Ok(Value::Null)) => Vec::new(),
                    Some(_) => {
                        problems.push(format!("the key {key} of argocd-cm must be a YAML list, and has no effect"));
                        Vec::new()
                    }
                };
                let read = |(number, entry)| {
                    let mut report = |what: String| problems.push(format!("link {number} of {key} {what}"));
                    let (link, unknown) =
                        Link::read(entry).map_err(|why| report(format!("is left out: {why}"))).ok()?;
                    unknown.iter().for_each(|name| report(format!("has the unknown key {name}")));
                    Some(link)
                };
                (1..).zip(&entries).filter_map(read).collect()
            });
        Self { of_applications, of_resources, of_projects }
    }
}

impl Link {
    /// Also returns the keys that name no field.
    fn read(entry: &Value) -> Result<(Self, Vec<String>), String> {
        let any_case::Decoded { value: written, unknown, .. } =
            any_case::from_yaml::<Written>(entry).map_err(|error| error.to_string())?;
        if written.url.is_empty() {
            return Err("it has no url".into());
        }
        check_template(&written.url)?;
        Ok((Self { condition: written.condition.as_deref().map(Expression::parse).transpose()?, written }, unknown))
    }

    fn fill_in(&self, scope: &Scope) -> Result<Option<LinkInfo>, Failure> {
        if !self.condition.as_ref().map_or(Ok(true), |condition| scope.is_true(condition))? {
            return Ok(None);
        }
        let Written { title, url, description, icon_class, .. } = &self.written;
        let (title, description, icon_class) = (title.clone(), description.clone(), icon_class.clone());
        Ok(Some(LinkInfo { title, url: scope.render(url)?, description, icon_class }))
    }
}

/// Those whose condition holds.
pub fn fill_in(links: &[Link], variables: &[(&str, Value)], now: Timestamp) -> LinksResponse {
    let scope = Scope::new(Ambient { now, fill_random: windlass_store::fill_random });
    variables.iter().for_each(|(name, value)| scope.set(name, value));
    let items = links.iter().filter_map(|link| match link.fill_in(&scope) {
        Ok(filled) => filled,
        // Most conditions ask for a field that only some objects have.
        Err(Failure::Absent(_)) => None,
        Err(error) => {
            tracing::warn!(title = link.written.title, %error, "a deep link is left out");
            None
        }
    });
    LinksResponse { items: items.collect() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_link_shows_where_its_condition_holds_and_a_broken_one_costs_the_others_nothing() {
        let written = json!([
            {"title": "Logs", "url": "https://logs/{{.app.name | upper}}", "icon.class": "fa-book", "if": "app.name == 'a'"},
            {"title": "False", "url": "https://x", "if": "app.name == 'b'"},
            {"title": "Absent", "url": "https://x", "if": "app.spec.size > 1"},
            {"title": "No truth", "url": "https://x", "if": "app.name"},
            {"title": "Unreadable", "url": "https://{{.app"},
            {"title": "Plain", "url": "https://plain", "description": "Always"},
        ]);
        let settings = [("application.links".into(), written.to_string()), ("project.links".into(), "a: b".into())];
        let mut problems = Vec::new();
        let links = Links::read(&settings.into(), &mut problems);
        assert!(problems.len() == 2 && problems[0].starts_with("link 5 of application.links"), "{problems:?}");
        assert_eq!(
            json!(fill_in(&links.of_applications, &[("app", json!({"name": "a"}))], Timestamp::UNIX_EPOCH).items),
            json!([
                {"title": "Logs", "url": "https://logs/A", "iconClass": "fa-book"},
                {"title": "Plain", "url": "https://plain", "description": "Always"},
            ])
        );
    }
}
