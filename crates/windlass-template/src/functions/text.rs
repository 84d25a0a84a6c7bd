//! Sprig's functions on text and paths.

use super::Arity::{AtLeast, Exactly};
use super::builtin::printf;
use super::{Call, Function, ok};
use crate::Result;
use crate::value::Value;

pub const FUNCTIONS: &[Function] = &[
    ("toString", Exactly(1), |c| ok(c.value(0).to_string())),
    ("toStrings", Exactly(1), |c| ok(Value::list(texts(&c.value(0))))),
    ("trim", Exactly(1), |c| ok(c.text(0)?.trim())),
    ("trimAll trimall", Exactly(2), |c| {
        let unwanted: std::collections::BTreeSet<_> = c.text(0)?.chars().collect();
        ok(c.text(1)?.trim_matches(|character| unwanted.contains(&character)))
    }),
    ("trimPrefix", Exactly(2), |c| ok(c.text(1)?.strip_prefix(c.text(0)?).unwrap_or(c.text(1)?))),
    ("trimSuffix", Exactly(2), |c| ok(c.text(1)?.strip_suffix(c.text(0)?).unwrap_or(c.text(1)?))),
    ("nospace", Exactly(1), |c| ok(c.text(0)?.split_whitespace().collect::<String>())),
    ("contains", Exactly(2), |c| ok(c.text(1)?.contains(c.text(0)?))),
    ("hasPrefix", Exactly(2), |c| ok(c.text(1)?.starts_with(c.text(0)?))),
    ("hasSuffix", Exactly(2), |c| ok(c.text(1)?.ends_with(c.text(0)?))),
    ("repeat", Exactly(2), |c| {
        c.budget.text(c.count(0)?, c.text(1)?.len())?;
        ok(c.text(1)?.repeat(c.count(0)?))
    }),
    ("replace", Exactly(3), |c| {
        let (old, new, text) = (c.text(0)?, c.text(1)?, c.text(2)?);
        c.budget.text(text.matches(old).count(), new.len())?;
        ok(text.replace(old, new))
    }),
    ("trunc", Exactly(2), |c| {
        let (count, text) = (c.int(0)?, c.text(1)?);
        let kept = usize::try_from(count.unsigned_abs()).unwrap_or(usize::MAX).min(text.len());
        ok(if count < 0 { bytes(text, text.len() - kept, text.len()) } else { bytes(text, 0, kept) })
    }),
    ("substr", Exactly(3), |c| {
        let text = c.text(2)?;
        let start = usize::try_from(c.int(0)?).unwrap_or(0);
        let end = usize::try_from(c.int(1)?).unwrap_or(usize::MAX).min(text.len());
        if start > end {
            Err(format!("slice bounds out of range [{start}:{end}]"))
        } else {
            ok(bytes(text, start, end))
        }
    }),
    ("abbrev", Exactly(2), |c| ok(abbreviate(c.text(1)?, 0, c.int(0)?))),
    ("abbrevboth", Exactly(3), |c| ok(abbreviate(c.text(2)?, c.int(0)?, c.int(1)?))),
    ("initials", Exactly(1), |c| {
        ok(c.text(0)?.split_whitespace().filter_map(|w| w.chars().next()).collect::<String>())
    }),
    ("wrap", Exactly(2), |c| ok(wrap(c.text(1)?, c.count(0)?, false).join("\n"))),
    ("wrapWith", Exactly(3), |c| join(c, &wrap(c.text(2)?, c.count(0)?, true), c.text(1)?)),
    ("quote", AtLeast(0), |c| {
        let quoted = present(c.values).map(|text| printf("%q", &[text.into()]));
        ok(quoted.collect::<Result<Vec<_>>>()?.join(" "))
    }),
    ("squote", AtLeast(0), |c| ok(present(c.values).map(|text| format!("'{text}'")).collect::<Vec<_>>().join(" "))),
    ("cat", AtLeast(0), |c| ok(present(c.values).collect::<Vec<_>>().join(" "))),
    ("indent", Exactly(2), |c| ok(indent(c)?)),
    ("nindent", Exactly(2), |c| ok(format!("\n{}", indent(c)?))),
    ("plural", Exactly(3), |c| ok(c.text(usize::from(c.int(2)? != 1))?)),
    ("join", Exactly(2), |c| join(c, &texts(&c.value(1)), c.text(0)?)),
    ("sortAlpha", Exactly(1), |c| {
        let mut sorted = texts(&c.value(0));
        sorted.sort();
        ok(Value::list(sorted))
    }),
    ("splitList", Exactly(2), |c| ok(Value::list(split(c, c.text(1)?, usize::MAX)?))),
    ("split", Exactly(2), |c| ok(numbered(split(c, c.text(1)?, usize::MAX)?))),
    ("splitn", Exactly(3), |c| ok(numbered(split(c, c.text(2)?, usize::try_from(c.int(1)?).unwrap_or(usize::MAX))?))),
    ("base osBase", Exactly(1), |c| ok(base(c.text(0)?))),
    ("dir osDir", Exactly(1), |c| {
        let path = c.text(0)?;
        ok(clean(path.trim_end_matches(|character| character != '/')))
    }),
    ("clean osClean", Exactly(1), |c| ok(clean(c.text(0)?))),
    ("ext osExt", Exactly(1), |c| {
        let name = c.text(0)?.rsplit('/').next().unwrap_or_default();
        ok(name.rfind('.').map_or("", |dot| &name[dot..]))
    }),
    ("isAbs osIsAbs", Exactly(1), |c| ok(c.text(0)?.starts_with('/'))),
];

/// Go counts bytes. A character that a cut would split is left out.
pub fn bytes(text: &str, start: usize, end: usize) -> &str {
    text.get(text.ceil_char_boundary(start)..text.floor_char_boundary(end)).unwrap_or_default()
}

fn present(values: &[Value]) -> impl Iterator<Item = String> {
    values.iter().filter(|value| !value.is_nil()).map(Value::to_string)
}

fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::List(items) => present(items).collect(),
        one => present(std::slice::from_ref(one)).collect(),
    }
}

fn join(call: &Call, pieces: &[String], separator: &str) -> Result<Value> {
    call.budget.text(pieces.len(), separator.len())?;
    ok(pieces.join(separator))
}

fn split<'a>(call: &Call, text: &'a str, most: usize) -> Result<Vec<&'a str>> {
    let separator = call.text(0)?;
    call.budget.steps(text.matches(separator).count())?;
    if separator.is_empty() {
        return Ok(text.splitn(most.saturating_add(1), "").filter(|piece| !piece.is_empty()).collect());
    }
    Ok(text.splitn(most, separator).collect())
}

fn numbered(pieces: Vec<&str>) -> Value {
    Value::map(pieces.into_iter().enumerate().map(|(place, piece)| (format!("_{place}"), piece.into())))
}

fn indent(call: &Call) -> Result<String> {
    let (width, text) = (call.count(0)?, call.text(1)?);
    call.budget.text(text.split('\n').count(), width)?;
    let padding = " ".repeat(width);
    Ok(format!("{padding}{}", text.replace('\n', &format!("\n{padding}"))))
}

/// At most `width` bytes of the text, from about `offset` on, with `...` for what is left out at either end.
fn abbreviate(text: &str, offset: i64, width: i64) -> String {
    let (offset, width) = (usize::try_from(offset).unwrap_or(0), usize::try_from(width).unwrap_or(0));
    if width < 4 || (offset > 0 && width < 7) || text.len() <= width {
        return text.to_owned();
    }
    let room = width - 3;
    match offset.min(text.len() - room) {
        0..=4 => format!("{}...", bytes(text, 0, room)),
        start if start + room < text.len() => format!("...{}...", bytes(text, start, start + room - 3)),
        start => format!("...{}", bytes(text, start, text.len())),
    }
}

fn wrap(text: &str, width: usize, break_words: bool) -> Vec<String> {
    let (width, mut rest, mut lines) = (width.max(1), text, Vec::new());
    while rest.len() > width {
        if let Some(trimmed) = rest.strip_prefix(' ') {
            rest = trimmed;
            continue;
        }
        let space = bytes(rest, 0, width + 1).rfind(' ');
        let (end, skipped) = match space.or_else(|| if break_words { None } else { rest.find(' ') }) {
            Some(space) => (space, 1),
            None if break_words => (rest.ceil_char_boundary(width), 0),
            None => break,
        };
        lines.push(rest[..end].to_owned());
        rest = &rest[end + skipped..];
    }
    lines.push(rest.to_owned());
    lines
}

fn base(path: &str) -> &str {
    path.rsplit('/').find(|name| !name.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" })
}

fn clean(path: &str) -> String {
    let is_rooted = path.starts_with('/');
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            ".." if is_rooted => {}
            _ => names.push(name),
        }
    }
    match (is_rooted, names.join("/")) {
        (true, path) => format!("/{path}"),
        (false, path) if path.is_empty() => ".".into(),
        (false, path) => path,
    }
}
