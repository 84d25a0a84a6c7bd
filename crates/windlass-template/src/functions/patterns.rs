//! Regular expressions, URLs and versions.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use regex::{Regex, RegexBuilder};
use windlass_core::version::{Range, Version};

use super::Arity::Exactly;
use super::{Call, Function, ok};
use crate::Result;
use crate::value::Value;

const MAX_COMPILED_BYTES: usize = 1 << 20;
const STEPS_TO_COMPILE: usize = 10_000;
const MAX_CACHED: usize = 100;

pub const FUNCTIONS: &[Function] = &[
    ("regexMatch mustRegexMatch", Exactly(2), |c| ok(regex(c, c.text(0)?)?.is_match(c.text(1)?))),
    ("regexFind mustRegexFind", Exactly(2), |c| ok(regex(c, c.text(0)?)?.find(c.text(1)?).map_or("", |m| m.as_str()))),
    ("regexFindAll mustRegexFindAll", Exactly(3), |c| {
        ok(Value::list(repeated(c)?.find_iter(c.text(1)?).take(most(c)?).map(|found| found.as_str())))
    }),
    ("regexSplit mustRegexSplit", Exactly(3), |c| ok(Value::list(repeated(c)?.splitn(c.text(1)?, most(c)?)))),
    ("regexReplaceAll mustRegexReplaceAll", Exactly(3), |c| ok(&*replacer(c)?.replace_all(c.text(1)?, c.text(2)?))),
    ("regexReplaceAllLiteral mustRegexReplaceAllLiteral", Exactly(3), |c| {
        ok(&*replacer(c)?.replace_all(c.text(1)?, regex::NoExpand(c.text(2)?)))
    }),
    ("regexQuoteMeta", Exactly(1), |c| {
        let escape = |one| r"\.+*?()|[]{}^$".contains(one).then_some('\\').into_iter().chain([one]);
        ok(c.text(0)?.chars().flat_map(escape).collect::<String>())
    }),
    ("urlParse", Exactly(1), parse_url),
    ("urlJoin", Exactly(1), join_url),
    ("semver", Exactly(1), |c| ok(version_fields(c.text(0)?)?)),
    ("semverCompare", Exactly(2), |c| {
        let range = Range::parse(c.text(0)?).ok_or_else(|| c.wrong(0, "a version range"))?;
        ok(range.admits(&version(c.text(1)?)?))
    }),
];

fn regex(call: &Call, pattern: &str) -> Result<Regex> {
    let mut compiled = call.engine.patterns.lock();
    if let Some(regex) = compiled.get(pattern) {
        return Ok(regex.clone());
    }
    call.budget.steps(STEPS_TO_COMPILE)?;
    let regex = RegexBuilder::new(&as_go_reads_it(pattern)).size_limit(MAX_COMPILED_BYTES).build();
    let regex = regex.map_err(|error| error.to_string())?;
    if compiled.len() >= MAX_CACHED {
        compiled.clear();
    }
    compiled.insert(pattern.to_owned(), regex.clone());
    Ok(regex)
}

/// In Go, `\d`, `\w` and `\s` are ASCII only, and `\<` is a plain `<`.
fn as_go_reads_it(pattern: &str) -> String {
    let (mut result, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            Some('d') => result += "[0-9]",
            Some('D') => result += "[^0-9]",
            Some('w') => result += "[0-9A-Za-z_]",
            Some('W') => result += "[^0-9A-Za-z_]",
            Some('s') => result += r"[\t\n\f\r ]",
            Some('S') => result += r"[^\t\n\f\r ]",
            Some(plain @ ('<' | '>')) => result.push(plain),
            escaped => result.extend([character].into_iter().chain(escaped)),
        }
    }
    result
}

/// The pattern of a function that looks for every match. Each search may read all the rest of the text.
fn repeated(call: &Call) -> Result<Regex> {
    let (regex, text) = (regex(call, call.text(0)?)?, call.text(1)?);
    regex.find_iter(text).try_for_each(|found| call.budget.steps(1 + (text.len() - found.start()) / 256))?;
    Ok(regex)
}

fn replacer(call: &Call) -> Result<Regex> {
    let (regex, text, replacement) = (repeated(call)?, call.text(1)?, call.text(2)?);
    call.budget.text(regex.find_iter(text).count(), replacement.len())?;
    call.budget.text(replacement.matches('$').count(), text.len())?;
    Ok(regex)
}

fn most(call: &Call) -> Result<usize> {
    Ok(usize::try_from(call.int(2)?).unwrap_or(usize::MAX))
}

/// Go splits a URL without tidying it, and takes relative ones, which the `url` crate does not.
fn parse_url(call: &Call) -> Result<Value> {
    let parts =
        regex(call, r"(?s)^(?:([A-Za-z][-+.A-Za-z0-9]*):)?(?://(?:([^/?#]*)@)?([^/?#]*))?([^?#]*)\??([^#]*)#?(.*)$")?;
    let parts = parts.captures(call.text(0)?).ok_or_else(|| call.wrong(0, "a URL"))?;
    let [scheme, user, host, path, query, fragment] =
        [1, 2, 3, 4, 5, 6].map(|n| parts.get(n).map_or("", |m| m.as_str()));
    let (path, opaque) = if scheme.is_empty() || path.starts_with('/') { (path, "") } else { ("", path) };
    let hostname = host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).map_or(host, |(name, _)| name);
    let decoded = |text| Value::from(&*percent_decode_str(text).decode_utf8_lossy());
    ok(Value::map([
        ("scheme", scheme.to_lowercase().into()),
        ("userinfo", user.into()),
        ("host", host.into()),
        ("hostname", hostname.trim_matches(['[', ']']).into()),
        ("path", decoded(path)),
        ("opaque", opaque.into()),
        ("query", query.into()),
        ("fragment", decoded(fragment)),
    ]))
}

fn join_url(call: &Call) -> Result<Value> {
    const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'<').add(b'>').add(b'?');
    let dict = call.dict(0)?;
    let part = |name| dict.get(name).map(|value| value.to_string()).unwrap_or_default();
    let around = |before: &str, part: String, after: &str| {
        if part.is_empty() { part } else { format!("{before}{part}{after}") }
    };
    let encoded = |name| utf8_percent_encode(&part(name), UNSAFE).to_string();
    let (scheme, path) = (around("", part("scheme"), ":"), encoded("path"));
    let authority = around("", part("userinfo"), "@") + &part("host");
    let middle = match part("opaque") {
        opaque if !opaque.is_empty() => opaque,
        _ if authority.is_empty() && (scheme.is_empty() || path.is_empty()) => path,
        _ if authority.is_empty() || path.is_empty() || path.starts_with('/') => format!("//{authority}{path}"),
        _ => format!("//{authority}/{path}"),
    };
    ok(scheme + &middle + &around("?", part("query"), "") + &around("#", encoded("fragment"), ""))
}

fn version(text: &str) -> Result<Version> {
    Version::parse(text).ok_or_else(|| format!("{text:?} is not a semantic version"))
}

/// In Go these are methods; a template reads a map's fields in the same way.
fn version_fields(text: &str) -> Result<Value> {
    version(text)?;
    let (rest, metadata) = text.split_once('+').unwrap_or((text, ""));
    let (numbers, prerelease) = rest.split_once('-').unwrap_or((rest, ""));
    let mut numbers = numbers.trim_start_matches('v').split('.').map(|number| number.parse::<i64>().unwrap_or(0));
    let numbers = ["Major", "Minor", "Patch"].map(|name| (name, Value::Int(numbers.next().unwrap_or(0))));
    let texts = [("Prerelease", prerelease), ("Metadata", metadata), ("Original", text)];
    Ok(Value::map(numbers.into_iter().chain(texts.map(|(name, text)| (name, text.into())))))
}
