//! Finds the paths that jq expressions select.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use jaq_core::data::JustLut;
use jaq_core::load::{Arena, File, Loader};
use jaq_core::{Compiler, Ctx, Vars};
use jaq_json::Val;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::protocol::Failure;

type Filter = jaq_core::Filter<JustLut<Val>>;

const FILTERS_KEPT: usize = 256;
/// What jq has and jaq lacks, or has only with access to the process.
const DEFINITIONS: &str = "def env: {}; def debug: .; def debug(f): .; def stderr: .; \
    def IN(s): . as $x | any(s; . == $x); def IN(source; s): any(source == s; .);";
const WITHHELD: [&str; 4] = ["env", "debug", "stderr", "halt_error"];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
enum Step {
    Key(String),
    Index(usize),
}

/// Compiling costs far more than running, and the same few expressions come again and again.
#[derive(Default)]
pub(super) struct Filters(HashMap<String, Filter>);

impl Filters {
    pub fn paths(&mut self, expressions: &[String], documents: &[Cow<'_, Value>]) -> Result<Value, Failure> {
        if self.0.len() > FILTERS_KEPT {
            self.0.clear();
        }
        for expression in expressions {
            if !self.0.contains_key(expression) {
                let invalid = |cause| Failure::Script(format!("the jq expression {expression:?} is invalid: {cause}"));
                self.0.insert(expression.clone(), compile(expression).map_err(invalid)?);
            }
        }
        let in_document = |document: &Cow<'_, Value>| {
            let input = Val::deserialize(document.as_ref()).unwrap_or_default();
            let mut found = BTreeSet::new();
            for filter in expressions.iter().filter_map(|expression| self.0.get(expression)) {
                for path in select(filter, input.clone()).unwrap_or_default() {
                    add_existing(document, &path, Vec::new(), &mut found);
                }
            }
            serde_json::json!(found)
        };
        Ok(documents.iter().map(in_document).collect())
    }
}

fn compile(expression: &str) -> Result<Filter, String> {
    // The line break ends a comment.
    let code = format!("{DEFINITIONS} path({expression}\n)");
    let definitions = jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs());
    let functions = jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs());
    let arena = Arena::default();
    let modules = Loader::new(definitions.filter(|definition| !WITHHELD.contains(&definition.name)))
        .load(&arena, File { code: code.as_str(), path: () })
        .map_err(|_| "it has a syntax error; a key with dots or slashes is written .[\"a.b/c\"]".to_owned())?;
    let compiler = Compiler::default().with_funs(functions.filter(|(name, ..)| !WITHHELD.contains(name)));
    compiler.compile(modules).map_err(|files| {
        let names: Vec<_> = files.iter().flat_map(|(_, errors)| errors).map(|(name, _)| *name).collect();
        format!("`{}` is not defined", names.join("`, `"))
    })
}

/// None where the filter fails.
fn select(filter: &Filter, input: Val) -> Option<Vec<Vec<Value>>> {
    let context = Ctx::<JustLut<Val>>::new(&filter.lut, Vars::new([]));
    filter.id.run((context, input)).map(|path| serde_json::from_str(&path.ok()?.to_string()).ok()).collect()
}

/// Follows `path`, in which an index may count from the end or be a slice, as far as `value` has it.
fn add_existing(value: &Value, path: &[Value], taken: Vec<Step>, found: &mut BTreeSet<Vec<Step>>) {
    match (path, value) {
        ([], _) => drop(found.insert(taken)),
        ([Value::String(key), rest @ ..], Value::Object(map)) => {
            if let Some(child) = map.get(key) {
                add_existing(child, rest, [taken, vec![Step::Key(key.clone())]].concat(), found);
            }
        }
        (_, Value::Array(items)) => add_existing_items(items, 0, path, &taken, found),
        _ => {}
    }
}

/// `items` is the part of an array that starts at `offset`.
fn add_existing_items(items: &[Value], offset: usize, path: &[Value], taken: &[Step], found: &mut BTreeSet<Vec<Step>>) {
    let with_index = |index: usize| [taken, &[Step::Index(offset + index)]].concat();
    let position = |index: i64| usize::try_from(index).ok().or_else(|| items.len().checked_add_signed(index as isize));
    match path {
        [] => found.extend((0..items.len()).map(with_index)),
        [slice @ Value::Object(_), rest @ ..] => {
            let bound = |name| slice[name].as_i64().map(|index| position(index).unwrap_or(0).min(items.len()));
            let start = bound("start").unwrap_or(0);
            let part = items.get(start..bound("end").unwrap_or(items.len())).unwrap_or_default();
            add_existing_items(part, offset + start, rest, taken, found);
        }
        [index, rest @ ..] => {
            if let Some((index, item)) = index.as_i64().and_then(position).and_then(|at| Some((at, items.get(at)?))) {
                add_existing(item, rest, with_index(index), found);
            }
        }
    }
}
