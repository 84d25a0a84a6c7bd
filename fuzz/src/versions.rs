//! Versions and their ranges.

use std::sync::LazyLock;

use windlass_core::version::{Range, Version};

use crate::input::{Input, show, words};

static WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut all = words("0 1 2 0.0.0 1.2.3 1.2 .x .* v -rc.1 -0 -01 +build >= <= != ~> ~ ^ || 18446744073709551615 é");
    all.push(" - ");
    all
});

pub fn check(input: &mut Input<'_>) {
    let texts: [String; 5] = std::array::from_fn(|_| input.text(&WORDS));
    show(&texts);
    let [left, right, candidates @ ..] = &texts;
    let versions: Vec<_> = candidates.iter().filter_map(|text| Some((text, Version::parse(text)?))).collect();
    for (text, version) in &versions {
        let admits =
            |operator: &str| Range::parse(&format!("{operator}{text}")).expect("a version is a range").admits(version);
        assert!(["", "=", ">=", "<=", "~", "^"].into_iter().all(admits), "a range leaves out its own version");
        assert!(!["<", ">", "!="].into_iter().any(admits), "a range admits the version that it excludes");
        for (_, other) in &versions {
            assert_eq!(version.cmp(other), other.cmp(version).reverse());
            assert_eq!(version.cmp(other).is_eq(), version == other);
        }
    }

    let Some((one, other)) = Range::parse(left).zip(Range::parse(right)) else { return };
    let either = Range::parse(&format!("{left} || {right}")).expect("alternatives of ranges are a range");
    let highest = either.highest(candidates.iter().map(String::as_str)).and_then(Version::parse);
    for (_, version) in &versions {
        assert_eq!(either.admits(version), one.admits(version) || other.admits(version));
        assert!(!either.admits(version) || highest.as_ref() >= Some(version));
    }
    assert!(highest.is_none_or(|highest| either.admits(&highest)));
}
