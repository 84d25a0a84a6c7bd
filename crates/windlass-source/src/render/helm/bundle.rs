//! Copies into a chart's schemas the documents that they refer to by address, since Helm is given no network.

use std::collections::HashMap;

use serde_json::{Map, Value};
use url::Url;

use super::schema::{SCHEMA_FILE, find_outside_reference, outside_references};
use crate::address::Address;
use crate::error::{Result, SourceError};
use crate::render::Subject;
use crate::render::stage::Stage;
use crate::tree::{File, Tree, archive};
use crate::{limits, published};

/// Where the copies go. Under a keyword that no draft has, only the parts that are referred to count.
const COPIES: &str = "x-windlass";

/// The stage that Helm is to be given, and a reference out of a schema that is left in it, with the reason.
pub(in crate::render) async fn with_local_schemas(
    subject: &Subject<'_>,
    original: &Stage,
) -> Result<(Stage, Option<String>)> {
    let mut stage = original.clone();
    if find_outside_reference(original).await?.is_none() {
        return Ok((stage, None));
    }
    let failure = bundle_all(subject, &mut stage).await.err();
    let left = find_outside_reference(&stage).await?;
    let reason = failure.map_or("it cannot be followed".to_owned(), |error| error.to_string());
    Ok((stage, left.map(|reference| format!("{reference}, and {reason}"))))
}

async fn bundle_all(subject: &Subject<'_>, stage: &mut Stage) -> Result<()> {
    for _ in 0..limits::NESTING {
        unpack_subcharts(stage).await?;
    }
    let schemas = stage.files().filter(|(path, _)| path.ends_with(SCHEMA_FILE));
    for (path, file) in Vec::from_iter(schemas.map(|(path, file)| (path.to_owned(), file.clone()))) {
        let schema = serde_json::from_slice(&file.read().await?).unwrap_or_default();
        if !outside_references(&schema).is_empty() {
            let bundled = bundle(subject, &path, schema).await?;
            stage.replace(path, File::from_text(bundled.to_string()));
        }
    }
    Ok(())
}

/// Puts its files in the place of each packaged subchart that has such a schema. Helm takes either form.
async fn unpack_subcharts(stage: &mut Stage) -> Result<()> {
    let packages = stage.files().filter(|(path, _)| path.contains("/charts/") && path.ends_with(".tgz"));
    for (path, file) in Vec::from_iter(packages.map(|(path, file)| (path.to_owned(), file.clone()))) {
        let mut alone = Stage::default();
        alone.add(path.clone(), file.clone());
        if find_outside_reference(&alone).await?.is_some() {
            let root = archive::unpack_chart(&path, &file.read().await?, limits::INPUT_BYTES)?;
            let tree = Tree { root, revision: String::new(), name: path.clone(), remote: None };
            stage.retain(|other| other != path);
            stage.add_directory(&format!("{path}.d"), &tree, "", |_, _| false).await?;
        }
    }
    Ok(())
}

async fn bundle(subject: &Subject<'_>, path: &str, mut schema: Value) -> Result<Value> {
    let (mut addresses, mut copies, mut size) = (Addresses::default(), Map::new(), 0);
    addresses.localize(&mut schema, None, "").map_err(|reason| SourceError::file(path, reason))?;
    while let Some(url) = addresses.in_order.get(copies.len()).cloned() {
        if copies.len() >= limits::SCHEMAS {
            return Err(SourceError::too_many(path, limits::SCHEMAS, "schemas that it refers to"));
        }
        let remote = subject.job.indirect_remote(Address::parse(url.as_str())?, None);
        let (name, contents) = (remote.address.shown().to_owned(), published::file(subject.job, remote).await?);
        size += contents.len();
        if size > limits::FILE_BYTES {
            return Err(SourceError::too_large(format!("the schemas that {path} refers to"), limits::FILE_BYTES));
        }
        let mut copy: Value = serde_json::from_slice(&contents).map_err(|error| SourceError::file(&name, error))?;
        let number = copies.len().to_string();
        let place = format!("/{COPIES}/{number}");
        addresses.localize(&mut copy, Some(url), &place).map_err(|reason| SourceError::file(&name, reason))?;
        if let Some(fields) = copy.as_object_mut() {
            fields.retain(|key, _| key != "$id" && key != "$schema");
        }
        copies.insert(number, copy);
    }
    schema.as_object_mut().map(|fields| fields.insert(COPIES.into(), copies.into()));
    Ok(schema)
}

/// The documents that are referred to, numbered as they were met.
#[derive(Default)]
struct Addresses {
    in_order: Vec<Url>,
    numbers: HashMap<Url, usize>,
}

impl Addresses {
    /// Makes each reference of a document a pointer into the bundle, in which the document will stand at `place`.
    /// <https://json-schema.org/understanding-json-schema/structuring#base-uri>
    fn localize(&mut self, document: &mut Value, from: Option<Url>, place: &str) -> Result<(), String> {
        let id = document["$id"].as_str().and_then(|id| Url::options().base_url(from.as_ref()).parse(id).ok());
        let mut base = id.or(from);
        base.iter_mut().for_each(|base| base.set_fragment(None));
        let mut pending = vec![(document, true)];
        while let Some((value, is_root)) = pending.pop() {
            // An inner id would change what the pointers below it mean.
            if !is_root && value["$id"].as_str().is_some_and(|id| !id.starts_with('#')) {
                return Err("a part of it has an $id of its own".into());
            }
            if let Some(Value::String(reference)) = value.get_mut("$ref") {
                *reference = self.pointer(reference, base.as_ref(), place)?;
            }
            match value {
                Value::Array(items) => pending.extend(items.iter_mut().map(|item| (item, false))),
                Value::Object(fields) => pending.extend(fields.values_mut().map(|field| (field, false))),
                _ => {}
            }
        }
        Ok(())
    }

    fn pointer(&mut self, reference: &str, base: Option<&Url>, place: &str) -> Result<String, String> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let url = Url::options().base_url(base).parse(address).ok();
        let is_own = address.is_empty() || (url.is_some() && url.as_ref() == base);
        let is_pointer = fragment.is_empty() || fragment.starts_with('/');
        match url.filter(|url| matches!(url.scheme(), "http" | "https")) {
            _ if is_own && (is_pointer || place.is_empty()) => Ok(format!("#{place}{fragment}")),
            Some(url) if is_pointer => {
                let number = self.numbers.entry(url).or_insert_with_key(|url| {
                    self.in_order.push(url.clone());
                    self.in_order.len() - 1
                });
                Ok(format!("#/{COPIES}/{number}{fragment}"))
            }
            _ => Err(format!("{reference} is neither a JSON pointer nor an HTTP address with one")),
        }
    }
}
