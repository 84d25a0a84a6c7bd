//! Label selectors as `kubectl -l` takes them.

use std::sync::LazyLock;

use regex::Regex;
use windlass_api::StringMap;

/// One requirement at the start of a text, and the comma that ends it.
static REQUIREMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let (key, comparison) = (r"[A-Za-z0-9][-A-Za-z0-9_./]*", r"(==|=|!=|<|>)\s*([-A-Za-z0-9_.]*)");
    let set = r"\s(in|notin)\s*\(([-A-Za-z0-9_.,\s]*)\)";
    Regex::new(&format!(r"^\s*(?:!\s*({key})|({key})(?:\s*{comparison}|\s*{set})?)\s*(?:,|$)")).ok()
});

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the label selector cannot be read from {0:?} on; write it as in a=b,c!=d,e in (f,g),!h")]
pub struct InvalidSelector(String);

#[derive(Clone, Debug, Default)]
pub struct LabelSelector(Vec<(String, Test)>);

#[derive(Clone, Debug)]
enum Test {
    Exists(bool),
    In(Vec<String>),
    NotIn(Vec<String>),
    Compares(std::cmp::Ordering, i64),
}

impl LabelSelector {
    /// The empty text selects everything.
    pub fn parse(text: &str) -> Result<Self, InvalidSelector> {
        let (mut requirements, mut rest) = (Vec::new(), text.trim());
        while !rest.is_empty() {
            let invalid = || InvalidSelector(rest.to_owned());
            let found = REQUIREMENT.as_ref().and_then(|pattern| pattern.captures(rest)).ok_or_else(invalid)?;
            let either = |one, other| found.get(one).or(found.get(other)).map_or("", |part| part.as_str());
            let values = || either(4, 6).split(',').map(|value| value.trim().to_owned()).collect();
            let test = match either(3, 5) {
                "" => Test::Exists(found.get(1).is_none()),
                "=" | "==" | "in" => Test::In(values()),
                "!=" | "notin" => Test::NotIn(values()),
                sign => {
                    let order = if sign == "<" { std::cmp::Ordering::Less } else { std::cmp::Ordering::Greater };
                    Test::Compares(order, either(4, 6).parse().map_err(|_| invalid())?)
                }
            };
            requirements.push((either(1, 2).to_owned(), test));
            rest = rest.get(either(0, 0).len()..).unwrap_or_default();
        }
        Ok(Self(requirements))
    }

    pub fn matches(&self, labels: &StringMap) -> bool {
        self.0.iter().all(|(key, test)| match (test, labels.get(key)) {
            (Test::Exists(is_wanted), value) => value.is_some() == *is_wanted,
            (Test::In(values), value) => value.is_some_and(|value| values.contains(value)),
            (Test::NotIn(values), value) => value.is_none_or(|value| !values.contains(value)),
            (Test::Compares(order, bound), value) => {
                value.and_then(|value| value.parse::<i64>().ok()).is_some_and(|value| value.cmp(bound) == *order)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operator_selects_as_in_kubernetes() {
        let labels =
            [("a.io/tier", "web"), ("size", "3"), ("blank", "")].map(|(key, value)| (key.into(), value.into()));
        for (text, is_match) in [
            ("", true),
            ("a.io/tier=web, size == 3", true),
            ("a.io/tier notin (db),size in (2, 3)", true),
            ("a.io/tier in (db)", false),
            ("team!=blue,!team,size", true),
            ("!size", false),
            ("blank=", true),
            ("size>2,size<4", true),
            ("team>2", false),
        ] {
            assert_eq!(LabelSelector::parse(text).unwrap().matches(&labels.clone().into()), is_match, "{text}");
        }
        for text in ["a b", "a in b", "=b", "a=(b)", "a>b", "a,,b", "ain (b)"] {
            assert!(LabelSelector::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn any_text_is_read_or_refused_in_place() {
        let mut random = fastrand::Rng::with_seed(7);
        let pieces = ["a", "é", ",", " ", "!", "=", "(", ")", " in ", "<", "1"];
        for _ in 0..2000 {
            let text: String = (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            if let Err(InvalidSelector(rest)) = LabelSelector::parse(&text) {
                assert!(text.trim().ends_with(&rest), "{text}");
            }
        }
    }
}
