//! The parameters of the list, cluster, cluster decision and plugin generators.

use serde_json::{Value, json};
use windlass_api::any_case::{field, is_named};
use windlass_api::{ClusterGenerator, ListGenerator, PluginGenerator, StringMap};

use super::combine::Selector;
use super::template::Renderer;
use super::{Error, Parameters};
use crate::object::type_name;
use crate::yaml;

/// A registered cluster, as generators see it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cluster {
    pub name: String,
    pub server: String,
    pub project: String,
    /// Those of its Secret. Empty for the local cluster where that has no Secret.
    pub labels: StringMap,
    pub annotations: StringMap,
}

/// Text as a DNS name: lower case, with `-` for every character that such a name can't hold.
pub fn normalize(text: &str) -> String {
    let allowed = |c: char| if c.is_ascii_lowercase() || c.is_ascii_digit() || c == '.' { c } else { '-' };
    let name: String = text.chars().map(|c| allowed(c.to_ascii_lowercase())).take(253).collect();
    name.trim_matches(['-', '.']).to_owned()
}

/// A number as Go prints it. Argo CD reads every number as a float, so a million comes out as `1e+06`; printing it
/// any other way would change the Applications of an installation that moves over.
pub fn number_text(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0.0 { "+Inf" } else { "-Inf" }.into();
    }
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => number.to_string(),
    }
}

fn scalar_text(value: &Value) -> String {
    match value {
        Value::Null => "<nil>".into(),
        Value::String(text) => text.clone(),
        Value::Number(number) => number_text(number.as_f64().unwrap_or_default()),
        other => other.to_string(),
    }
}

/// Every leaf as text, under a name such as `owner.teams.0`.
pub fn flatten(parameters: &Parameters) -> StringMap {
    fn add(name: String, value: &Value, flat: &mut StringMap) {
        match value {
            Value::Object(fields) => fields.iter().for_each(|(key, field)| add(format!("{name}.{key}"), field, flat)),
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(index, item)| add(format!("{name}.{index}"), item, flat));
            }
            leaf => drop(flat.insert(name, scalar_text(leaf))),
        }
    }
    let mut flat = StringMap::new();
    parameters.iter().for_each(|(name, value)| add(name.clone(), value, &mut flat));
    flat
}

pub(super) fn as_parameters(value: Value, place: impl FnOnce() -> String) -> Result<Parameters, Error> {
    match value {
        Value::Object(parameters) => Ok(parameters),
        other => Err(Error::NotParameters { place: place(), found: type_name(&other) }),
    }
}

pub fn list(generator: &ListGenerator, renderer: &Renderer) -> Result<Vec<Parameters>, Error> {
    let mut all = Vec::new();
    for (element, value) in (1..).zip(&generator.elements) {
        let parameters = as_parameters(value.0.clone(), || format!("element {element}"))?;
        if !renderer.is_go() {
            require_text(element, &parameters)?;
        }
        all.push(renderer.shape(parameters));
    }
    let unreadable = |reason: String| Error::Unreadable { place: "elementsYaml".into(), reason };
    match yaml::parse(&generator.elements_yaml).map_err(|error| unreadable(error.to_string()))? {
        Value::Null => {}
        Value::Array(elements) => {
            for (element, value) in (1..).zip(elements) {
                all.push(renderer.shape(as_parameters(value, || format!("element {element} of elementsYaml"))?));
            }
        }
        other => return Err(unreadable(format!("it must be a list, and is {}", type_name(&other)))),
    }
    Ok(all)
}

/// YAML has already turned an unquoted `1.10` into 1.1 and `no` into false, so making text of them would be a guess.
fn require_text(element: usize, parameters: &Parameters) -> Result<(), Error> {
    let values = parameters.get("values").and_then(Value::as_object);
    let own = parameters.iter().filter(|(key, _)| values.is_none() || *key != "values");
    match own.chain(values.into_iter().flatten()).find(|(_, value)| !value.is_string()) {
        Some((key, value)) => Err(Error::NotText { element, key: key.clone(), found: type_name(value) }),
        None => Ok(()),
    }
}

pub fn clusters(
    generator: &ClusterGenerator,
    clusters: &[Cluster],
    renderer: &Renderer,
    outer: &Parameters,
) -> Result<Vec<Parameters>, Error> {
    let selector = Selector::new(&generator.selector)?;
    let mut all = Vec::new();
    for cluster in clusters {
        let has_secret = !cluster.labels.is_empty();
        // Any selector leaves out a cluster without a Secret, even one that only asks for a label's absence.
        if !(selector.is_empty() || has_secret && selector.matches(&cluster.labels)) {
            continue;
        }
        let mut parameters = fields([
            ("name", json!(cluster.name)),
            ("nameNormalized", json!(normalize(&cluster.name))),
            ("server", json!(cluster.server)),
            ("project", json!(cluster.project)),
        ]);
        if has_secret {
            let present = [("labels", &cluster.labels), ("annotations", &cluster.annotations)];
            let present = present.into_iter().filter(|(_, map)| !map.is_empty());
            parameters.insert("metadata".into(), fields(present.map(|(name, map)| (name, json!(map)))).into());
        }
        all.push(renderer.with_values(renderer.shape(parameters), &generator.values, outer)?);
    }
    Ok(if generator.flat_list { vec![renderer.shape(fields([("clusters", json!(all))]))] } else { all })
}

/// What the resources of a cluster decision generator list.
#[derive(Debug, Default, PartialEq)]
pub struct Decisions {
    pub parameters: Vec<Parameters>,
    /// The resources whose controller has not written a decision yet.
    pub undecided: Vec<String>,
}

pub fn decisions(resources: &[Value], list_key: &str, match_key: &str, clusters: &[Cluster]) -> Decisions {
    let mut found = Decisions::default();
    for resource in resources {
        let listed = resource["status"].get(list_key).filter(|listed| listed.is_array() || listed.is_null());
        let decisions = listed.map(crate::object::items);
        let Some(decisions) = decisions.filter(|all| all.iter().all(|one| one.get(match_key).is_some())) else {
            found.undecided.push(crate::object::text(&resource["metadata"]["name"]).to_owned());
            continue;
        };
        for decision in decisions {
            let name = scalar_text(&decision[match_key]);
            let Some(cluster) = clusters.iter().find(|cluster| cluster.name == name) else { continue };
            let mut parameters = fields([("name", json!(cluster.name)), ("server", json!(cluster.server))]);
            for (key, value) in decision.as_object().into_iter().flatten() {
                let text = if value.is_i64() { value.to_string() } else { scalar_text(value) };
                parameters.insert(key.clone(), text.into());
            }
            found.parameters.push(parameters);
        }
    }
    found
}

/// `reply` is the plugin's whole answer. One without `output.parameters` is an error, and never an empty list.
pub fn plugin(generator: &PluginGenerator, reply: &Value) -> Result<Vec<Parameters>, Error> {
    let output = field(reply, "output");
    let has_list = output.as_object().is_some_and(|output| output.keys().any(|key| is_named(key, "parameters")));
    let listed = Some(field(output, "parameters")).filter(|listed| has_list && (listed.is_array() || listed.is_null()));
    let listed = listed.ok_or_else(|| Error::Unreadable {
        place: "the plugin's reply".into(),
        reason: "it has no list at output.parameters".into(),
    })?;
    let input = generator.input.parameters.as_ref().map_or_else(|| json!({}), |input| input.0.clone());
    let one = |(number, value): (usize, &Value)| {
        let mut parameters = as_parameters(value.clone(), || format!("item {number} of the plugin's reply"))?;
        parameters.insert("generator".into(), json!({"input": {"parameters": input}}));
        Ok(parameters)
    };
    (1..).zip(crate::object::items(listed)).map(one).collect()
}

pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Parameters {
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
