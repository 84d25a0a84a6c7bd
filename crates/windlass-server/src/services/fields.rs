//! Cuts replies down to the fields that a client asks for.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::Error;

const MAX_PATHS: usize = 200;
const MAX_DEPTH: usize = 16;

/// A tree of field names. One without branches stands for the whole value.
#[derive(Clone, Debug, Default)]
pub struct Paths(BTreeMap<String, Paths>);

#[derive(Clone, Debug)]
pub enum Fields {
    All,
    Only(Paths),
    AllBut(Paths),
}

impl Fields {
    /// `text` lists dotted paths, and begins with `-` where they are to be left out. Only those that lead through
    /// `root`, such as `items`, count, and they are kept without it.
    pub fn parse(text: &str, root: &str) -> Result<Self, Error> {
        let (is_exclusion, list) = text.trim().strip_prefix('-').map_or((false, text), |rest| (true, rest));
        let listed: Vec<&str> = list.split(',').map(str::trim).filter(|path| !path.is_empty()).collect();
        if listed.len() > MAX_PATHS || listed.iter().any(|path| path.split('.').count() > MAX_DEPTH) {
            return Err(Error::invalid(format!("fields may list {MAX_PATHS} paths of {MAX_DEPTH} names each")));
        }
        let mut paths = Paths::default();
        let inner: Vec<&str> = listed.iter().filter_map(|path| path.strip_prefix(root)?.strip_prefix('.')).collect();
        let has_ancestor =
            |path: &str| inner.iter().any(|other| path.strip_prefix(other).is_some_and(|rest| rest.starts_with('.')));
        for path in inner.iter().filter(|path| !has_ancestor(path)) {
            path.split('.').fold(&mut paths, |paths, name| paths.0.entry(name.to_owned()).or_default());
        }
        Ok(match is_exclusion {
            _ if listed.is_empty() => Self::All,
            true => Self::AllBut(paths),
            false if listed.contains(&root) => Self::All,
            false => Self::Only(paths),
        })
    }

    /// Whether anything under this path is kept.
    pub fn wants(&self, path: &[&str]) -> bool {
        let (Self::Only(paths) | Self::AllBut(paths)) = self else { return true };
        let mut paths = paths;
        for name in path {
            match paths.0.get(*name) {
                None => return matches!(self, Self::AllBut(_)),
                Some(branch) if branch.0.is_empty() => return matches!(self, Self::Only(_)),
                Some(branch) => paths = branch,
            }
        }
        true
    }

    pub fn cut(&self, value: &mut Value) {
        match self {
            Self::All => {}
            Self::Only(paths) => paths.cut(value, true),
            Self::AllBut(paths) => paths.cut(value, false),
        }
    }
}

impl Paths {
    fn cut(&self, value: &mut Value, keeps_listed: bool) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.cut(item, keeps_listed)),
            Value::Object(fields) => Map::retain(fields, |name, value| match self.0.get(name) {
                None => !keeps_listed,
                Some(branch) if branch.0.is_empty() => keeps_listed,
                Some(branch) => {
                    branch.cut(value, keeps_listed);
                    true
                }
            }),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn fields_are_kept_or_left_out_through_lists() {
        let whole = json!({"a": {"b": 1, "c": [{"d": 2, "e": 3}]}, "f": 4});
        for (text, wanted) in [
            ("", whole.clone()),
            ("items", whole.clone()),
            ("metadata.resourceVersion", json!({})),
            ("items.a.c.d, items.f,items.none", json!({"a": {"c": [{"d": 2}]}, "f": 4})),
            ("items.a.b,items.a", json!({"a": whole["a"]})),
            ("-items.a.c,items.f", json!({"a": {"b": 1}})),
        ] {
            let (fields, mut value) = (Fields::parse(text, "items").unwrap(), whole.clone());
            fields.cut(&mut value);
            assert_eq!(value, wanted, "{text}");
            assert_eq!(fields.wants(&["a", "c"]), !wanted["a"]["c"].is_null(), "{text}");
        }
        assert!(Fields::parse(&"a.".repeat(100), "items").is_err());
    }
}
