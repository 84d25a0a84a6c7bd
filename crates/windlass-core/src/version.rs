//! Semantic versions, and ranges of them as Helm reads them.

use std::cmp::Ordering;

/// A version, read leniently: `v1.2` is `1.2.0`. Build metadata takes no part in comparisons.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    numbers: [u64; 3],
    prerelease: Vec<Identifier>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        Partial::parse(text).filter(|partial| !partial.wildcard).map(|partial| partial.floor)
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        let (left, right) = (&self.prerelease, &other.prerelease);
        (self.numbers, left.is_empty(), left).cmp(&(other.numbers, right.is_empty(), right))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// A version whose last numbers may be left out or be wildcards.
#[derive(Clone, Debug)]
struct Partial {
    floor: Version,
    /// How many of the three numbers are given.
    given: usize,
    wildcard: bool,
}

impl Partial {
    fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let (text, _build) = split_identifiers(text, '+')?;
        let (text, prerelease) = split_identifiers(text, '-')?;
        let mut partial = Self { floor: Version { numbers: [0; 3], prerelease }, given: 0, wildcard: false };
        for (position, part) in text.split('.').enumerate() {
            let slot = partial.floor.numbers.get_mut(position)?;
            if matches!(part, "x" | "X" | "*") {
                partial.wildcard = true;
                continue;
            }
            let number = part.parse().ok()?;
            if !partial.wildcard {
                *slot = number;
                partial.given += 1;
            }
        }
        Some(partial)
    }
}

/// Splits off the dotted identifiers after `separator`. `None` if they are malformed.
fn split_identifiers(text: &str, separator: char) -> Option<(&str, Vec<Identifier>)> {
    let Some((head, tail)) = text.split_once(separator) else { return Some((text, Vec::new())) };
    let identifier = |part: &str| {
        let is_valid = !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        is_valid.then(|| part.parse().map_or_else(|_| Identifier::Word(part.to_owned()), Identifier::Number))
    };
    Some((head, tail.split('.').map(identifier).collect::<Option<_>>()?))
}

#[derive(Clone, Copy, Debug)]
enum Operator {
    Equal,
    NotEqual,
    Above,
    AtLeast,
    Below,
    AtMost,
    Tilde,
    Caret,
}

/// Longer spellings come before their prefixes.
const OPERATORS: [(&str, Operator); 11] = [
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("!=", Operator::NotEqual),
    ("~>", Operator::Tilde),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("=", Operator::Equal),
];

#[derive(Clone, Debug)]
struct Comparison(Operator, Partial);

impl Comparison {
    fn admits(&self, version: &Version) -> bool {
        let Self(operator, Partial { floor, given, .. }) = self;
        let given = *given;
        let compare_first = |count: usize| version.numbers.iter().take(count).cmp(floor.numbers.iter().take(count));
        let in_series = |count: usize| version >= floor && compare_first(count).is_eq();
        // `1.2` stands for the whole series: it is neither above nor below `1.2.7`.
        let position = if matches!(given, 1 | 2) { compare_first(given) } else { version.cmp(floor) };
        match operator {
            Operator::Equal if given == 3 => version == floor,
            Operator::Equal => in_series(given),
            Operator::NotEqual => position.is_ne() || (given == 2 && version.prerelease != floor.prerelease),
            Operator::Above => position.is_gt(),
            Operator::AtLeast => version >= floor,
            Operator::Below => version < floor,
            Operator::AtMost => position.is_le(),
            Operator::Tilde if given == 3 && floor.numbers == [0; 3] => version >= floor,
            Operator::Tilde => in_series(given.min(2)),
            Operator::Caret => {
                let leading_zeros = floor.numbers.iter().take_while(|number| **number == 0).count();
                in_series(given.min(leading_zeros + 1))
            }
        }
    }
}

/// Alternatives (`||`) of comparisons that must all hold, such as `>=1.2 <2 || 3.x`.
#[derive(Clone, Debug)]
pub struct Range(Vec<Vec<Comparison>>);

impl Range {
    pub fn parse(text: &str) -> Option<Self> {
        text.split("||").map(parse_comparisons).collect::<Option<_>>().map(Self)
    }

    /// As [`Range::parse`], but `None` for a single version, which names a tag and not a range.
    pub fn parse_inexact(text: &str) -> Option<Self> {
        Self::parse(text).filter(|_| Version::parse(text).is_none())
    }

    /// A prerelease is admitted only by an alternative that mentions one.
    pub fn admits(&self, version: &Version) -> bool {
        self.0.iter().any(|comparisons| {
            let takes_prereleases = comparisons.iter().any(|comparison| !comparison.1.floor.prerelease.is_empty());
            (takes_prereleases || version.prerelease.is_empty())
                && comparisons.iter().all(|comparison| comparison.admits(version))
        })
    }

    /// The highest of `candidates` in the range, as it is spelt there. Those that are no versions are passed over.
    pub fn highest<'a>(&self, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
        let versions = candidates.into_iter().filter_map(|text| Some((Version::parse(text)?, text)));
        versions.filter(|(version, _)| self.admits(version)).max().map(|(_, text)| text)
    }
}

fn parse_comparisons(text: &str) -> Option<Vec<Comparison>> {
    let mut comparisons: Vec<Comparison> = Vec::new();
    let mut words = text.split([' ', '\t', ',']).filter(|word| !word.is_empty());
    while let Some(word) = words.next() {
        let (operator, version) = if word == "-" {
            comparisons.last_mut()?.0 = Operator::AtLeast;
            (Operator::AtMost, "")
        } else {
            let split = OPERATORS.iter().find_map(|(sign, operator)| Some((*operator, word.strip_prefix(sign)?)));
            split.unwrap_or((Operator::Equal, word))
        };
        let version = if version.is_empty() { words.next()? } else { version };
        comparisons.push(Comparison(operator, Partial::parse(version)?));
    }
    (!comparisons.is_empty()).then_some(comparisons)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(range: &str, version: &str) -> bool {
        Range::parse(range).unwrap().admits(&Version::parse(version).unwrap())
    }

    #[test]
    fn the_highest_release_that_fits_is_chosen_in_its_own_spelling() {
        let tags = ["v1.2.0", "v1.10.0", "1.11.0-rc.1", "2.0.0", "latest", "0.2.5", "0.3.0"];
        for (range, wanted) in [
            ("1.*", Some("v1.10.0")),
            ("*", Some("2.0.0")),
            ("~1.2", Some("v1.2.0")),
            ("^0.2", Some("0.2.5")),
            (">= 1.0, < 2", Some("v1.10.0")),
            (">=1.0.0-0 <2", Some("1.11.0-rc.1")),
            ("0.1 - 1.2", Some("v1.2.0")),
            ("0.2.x || 0.3.x", Some("0.3.0")),
            (">2", None),
        ] {
            assert_eq!(Range::parse(range).unwrap().highest(tags), wanted, "{range}");
        }
    }

    #[test]
    fn names_and_single_versions_are_no_ranges() {
        for text in
            ["", "main", "HEAD", "v1.2.3", "1.2", "1.2.3.4", ">=", "1 -", "- 1", "1 ||", "release-1.x", "1.2.3-"]
        {
            assert!(Range::parse_inexact(text).is_none(), "{text}");
        }
    }

    #[test]
    fn prereleases_are_ordered_as_the_specification_says() {
        let rising = ["1.0.0-2", "1.0.0-10", "1.0.0-a", "1.0.0-a.1", "1.0.0-a.b", "1.0.0-b", "1.0.0", "1.0.1-0"];
        assert!(rising.map(|text| Version::parse(text).unwrap()).is_sorted_by(|left, right| left < right));
        assert_eq!(Version::parse("v1.2+a"), Version::parse("1.2.0+b"));
    }

    #[test]
    fn operators_partition_the_releases() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let count = random.usize(1..=3);
            let mut dotted = |count| (0..count).map(|_| random.u8(0..3).to_string()).collect::<Vec<_>>().join(".");
            let (bound, version) = (dotted(count), dotted(3));
            let holds = |operator: &str| admits(&format!("{operator}{bound}"), &version);
            let context = format!("{version} against {bound}");
            assert_eq!(["<", "=", ">"].into_iter().filter(|operator| holds(operator)).count(), 1, "{context}");
            assert_eq!([holds("<="), holds(">="), holds("!=")], [!holds(">"), !holds("<"), !holds("=")], "{context}");
            assert!(!holds("=") || (holds("~") && holds("^")), "{context}");
        }
    }
}
