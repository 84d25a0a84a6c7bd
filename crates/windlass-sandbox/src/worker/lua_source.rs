//! Lua 5.1 reads an unknown escape such as `"\."` as the character itself, and 5.2 refuses it.

/// The source with the backslash of every such escape removed.
pub(super) fn without_unknown_escapes(source: &str) -> String {
    let mut out = String::with_capacity(source.len());
    let mut rest = source;
    while let Some(first) = rest.chars().next() {
        if first == '"' || first == '\'' {
            rest = copy_quoted(rest, first, &mut out);
            continue;
        }
        let length = match rest.strip_prefix("--") {
            Some(comment) => 2 + long_bracket(comment).or_else(|| comment.find('\n')).unwrap_or(comment.len()),
            None => long_bracket(rest).unwrap_or(first.len_utf8()),
        };
        let (token, after) = rest.split_at(length);
        out.push_str(token);
        rest = after;
    }
    out
}

/// The length of the `[==[ ... ]==]` that `text` starts with.
fn long_bracket(text: &str) -> Option<usize> {
    let level = text.strip_prefix('[')?.find(|c| c != '=')?;
    let close = text[1 + level..].starts_with('[').then(|| format!("]{}]", "=".repeat(level)))?;
    Some(text.find(&close).map_or(text.len(), |start| start + close.len()))
}

/// Copies the string that `text` starts with, and returns what follows it.
fn copy_quoted<'a>(text: &'a str, quote: char, out: &mut String) -> &'a str {
    let mut chars = text.chars();
    out.extend(chars.next());
    while let Some(c) = chars.next() {
        if c == '\\' {
            let escaped = chars.next();
            out.extend(escaped.filter(|c| c.is_ascii_digit() || "abfnrtv\\\"'\r\n".contains(*c)).map(|_| '\\'));
            out.extend(escaped);
            continue;
        }
        out.push(c);
        if c == quote {
            break;
        }
    }
    chars.as_str()
}
