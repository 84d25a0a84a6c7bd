//! Splits an expression into tokens.

use crate::Result;

#[derive(Clone, Debug, PartialEq)]
pub enum Token {
    Int(i64),
    Float(f64),
    Text(String),
    Word(String),
    Sign(&'static str),
}

/// Each before any shorter one that it starts with.
const SIGNS: [&str; 32] = [
    "?.", "??", "==", "!=", "<=", ">=", "&&", "||", "**", "..", "(", ")", "[", "]", "{", "}", ",", ":", ";", "?", ".",
    "<", ">", "!", "+", "-", "*", "/", "%", "^", "|", "=",
];

/// Each with the byte at which it begins.
pub fn split(text: &str) -> Result<Vec<(usize, Token)>> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let is_fraction = first == '.' && rest[1..].starts_with(|next: char| next.is_ascii_digit());
        let (token, length) = if rest.starts_with("//") {
            (None, rest.find('\n').unwrap_or(rest.len()))
        } else if let Some(comment) = rest.strip_prefix("/*") {
            (None, comment.find("*/").ok_or("a comment is not closed")? + 4)
        } else if first.is_ascii_digit() || is_fraction {
            number(rest).map(|(token, length)| (Some(token), length))?
        } else if matches!(first, '"' | '\'' | '`') {
            quoted(rest, first).map(|(text, length)| (Some(Token::Text(text)), length))?
        } else if first.is_alphabetic() || matches!(first, '_' | '$' | '#') {
            let is_past = |&(_, next): &(usize, char)| !(next.is_alphanumeric() || matches!(next, '_' | '$'));
            let length = rest.char_indices().skip(1).find(is_past).map_or(rest.len(), |(place, _)| place);
            (Some(Token::Word(rest[..length].into())), length)
        } else {
            let sign = SIGNS.into_iter().find(|sign| rest.starts_with(sign));
            let sign = sign.ok_or_else(|| format!("unexpected character {first:?}"))?;
            (Some(Token::Sign(sign)), sign.len())
        };
        tokens.extend(token.map(|token| (text.len() - rest.len(), token)));
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

fn number(text: &str) -> Result<(Token, usize)> {
    let starts_with = |prefix: &str| text.get(..2).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    let radix = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|(prefix, _)| starts_with(prefix));
    let bytes = text.as_bytes();
    let continues = |&place: &usize| match bytes[place] {
        b'.' => bytes.get(place + 1) != Some(&b'.'),
        b'+' | b'-' => radix.is_none() && matches!(bytes[place - 1], b'e' | b'E'),
        other => other.is_ascii_alphanumeric() || other == b'_',
    };
    let length = (0..bytes.len()).take_while(continues).count();
    let digits = text[..length].replace('_', "");
    let token = match radix {
        Some((_, radix)) => i64::from_str_radix(&digits[2..], radix).ok().map(Token::Int),
        None if digits.contains(['.', 'e', 'E']) => digits.parse().ok().map(Token::Float),
        None => digits.parse().ok().map(Token::Int),
    };
    Ok((token.ok_or_else(|| format!("{digits} is no number"))?, length))
}

fn quoted(text: &str, quote: char) -> Result<(String, usize)> {
    let (mut content, mut characters) = (String::new(), text.char_indices().skip(1));
    while let Some((place, character)) = characters.next() {
        if character == '`' && quote == '`' && text[place + 1..].starts_with('`') {
            characters.next();
        } else if character == quote {
            return Ok((content, place + 1));
        }
        if character != '\\' || quote == '`' {
            content.push(character);
            continue;
        }
        let Some((_, letter)) = characters.next() else { break };
        let mut code = |count, radix| {
            let rest = characters.by_ref().take(count).map(|(_, digit)| digit);
            let digits: String = letter.is_ascii_digit().then_some(letter).into_iter().chain(rest).collect();
            u32::from_str_radix(&digits, radix).ok().and_then(char::from_u32)
        };
        let meant = match letter {
            '0'..='3' => code(2, 8),
            'x' => code(2, 16),
            'u' => code(4, 16),
            'U' => code(8, 16),
            '\\' | '\'' | '"' => Some(letter),
            _ => "abfnrtv".find(letter).and_then(|place| "\x07\x08\x0c\n\r\t\x0b".chars().nth(place)),
        };
        content.push(meant.ok_or_else(|| format!("\\{letter} is no escape; write \\\\{letter} for a backslash"))?);
    }
    Err(format!("a string lacks its closing {quote}"))
}
