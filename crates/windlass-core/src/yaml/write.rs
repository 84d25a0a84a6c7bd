//! Writes block YAML that kubectl, Helm and YAML 1.2 parsers all read back as the same value.

use serde_json::Value;

use super::scalar::Scalar;

/// Parsers look no further than 1,024 characters for the colon after a key.
const MAX_SIMPLE_KEY: usize = 1000;

/// One document, with a final newline and no `---`.
pub fn to_string(value: &Value) -> String {
    let mut out = String::new();
    write_node(&mut out, value, 0);
    out
}

/// Writes from the cursor to the end of the node's last line. Further lines are indented by `indent`.
fn write_node(out: &mut String, value: &Value, indent: usize) {
    match value {
        Value::Object(map) if !map.is_empty() => {
            for (index, (key, value)) in map.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                write_entry(out, key, value, indent);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                pad(out, if index == 0 { 0 } else { indent });
                out.push_str("- ");
                write_node(out, item, indent + 2);
            }
        }
        Value::String(text) if indent > 0 && fits_block(text) => write_block(out, text, indent),
        Value::String(text) => out.extend([&one_line(text), "\n"]),
        other => out.extend([&other.to_string(), "\n"]),
    }
}

fn write_entry(out: &mut String, key: &str, value: &Value, indent: usize) {
    let key = one_line(key);
    if key.len() > MAX_SIMPLE_KEY {
        out.extend(["? ", &key, "\n"]);
        pad(out, indent);
    } else {
        out.push_str(&key);
    }
    let below = match value {
        Value::Object(map) if !map.is_empty() => Some(indent + 2),
        Value::Array(items) if !items.is_empty() => Some(indent),
        _ => None,
    };
    out.push_str(if below.is_some() { ":\n" } else { ": " });
    pad(out, below.unwrap_or(0));
    write_node(out, value, below.unwrap_or(indent + 2));
}

fn pad(out: &mut String, width: usize) {
    out.extend(std::iter::repeat_n(' ', width));
}

fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with(char::is_whitespace)
        && !text.ends_with("\n\n")
        && !text.contains(|c| c != '\n' && needs_escape(c))
        && !text.lines().any(|line| line.ends_with(' '))
}

fn write_block(out: &mut String, text: &str, indent: usize) {
    out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
    for line in text.lines() {
        pad(out, if line.is_empty() { 0 } else { indent });
        out.extend([line, "\n"]);
    }
}

fn fits_plain(text: &str) -> bool {
    // Other parsers read dates, times and base-60 numbers where kubectl reads text.
    let is_numeric_elsewhere = text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_hexdigit() || "xXoO_.:+-tTZ ".contains(c));
    text.starts_with(|c: char| c.is_alphanumeric() || "/_$(".contains(c))
        && !text.ends_with(|c: char| c == ':' || c.is_whitespace())
        && !text.contains(needs_escape)
        && !text.contains(": ")
        && !text.contains(" #")
        && !is_numeric_elsewhere
        && matches!(Scalar::plain(text.into()), Scalar::Text(_))
}

fn one_line(text: &str) -> String {
    if fits_plain(text) {
        return text.to_owned();
    }
    let mut quoted = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            '\n' => quoted.push_str("\\n"),
            '\t' => quoted.push_str("\\t"),
            c if needs_escape(c) => quoted.push_str(&format!("\\u{:04x}", u32::from(c))),
            c => quoted.push(c),
        }
    }
    quoted + "\""
}
