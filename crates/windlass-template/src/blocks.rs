//! Checks that a template's actions and blocks are closed, and not nested too deep.
//!
//! gotmpl's parser does not: it drops whatever follows a stray `end`, and takes the end of the text for a missing one.

use crate::Result;
use crate::budget::MAX_DEPTH;

struct Block<'a> {
    keyword: &'a str,
    /// Each `else if` is one level further in.
    depth: usize,
    has_else: bool,
}

pub fn check_blocks(text: &str) -> Result<()> {
    let (mut open, mut rest) = (Vec::<Block>::new(), text);
    while let Some((_, start)) = rest.split_once("{{") {
        let fault = |what: &str| format!("line {}: {what}", text[..text.len() - start.len()].lines().count());
        let start = start.strip_prefix('-').filter(|next| next.starts_with(char::is_whitespace)).unwrap_or(start);
        let (action, after) = split_action(start.trim_start()).ok_or_else(|| fault("unclosed action"))?;
        rest = after;
        let (keyword, more) = action.split_at(action.find(|c: char| !c.is_alphanumeric()).unwrap_or(action.len()));
        let depth = open.last().map_or(0, |block| block.depth) + 1;
        match keyword {
            "if" | "with" | "range" | "block" | "define" => open.push(Block { keyword, depth, has_else: false }),
            "else" => {
                let block =
                    open.last_mut().filter(|block| !block.has_else && !["block", "define"].contains(&block.keyword));
                let block = block.ok_or_else(|| fault("unexpected {{else}}"))?;
                (block.depth, block.has_else) = (depth, !more.contains(char::is_alphabetic));
            }
            "end" if open.pop().is_none() => return Err(fault("unexpected {{end}}")),
            "break" | "continue" if !open.iter().any(|block| block.keyword == "range") => {
                return Err(fault(&format!("{keyword} outside a range")));
            }
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(fault(&format!("blocks are nested more than {MAX_DEPTH} deep")));
        }
    }
    open.last().map_or(Ok(()), |block| Err(format!("a block that starts with {} has no {{{{end}}}}", block.keyword)))
}

/// What comes before and after the `}}` that closes an action. One in a string or a comment does not.
fn split_action(text: &str) -> Option<(&str, &str)> {
    if let Some(comment) = text.strip_prefix("/*") {
        return Some(("", comment.split_once("*/")?.1.split_once("}}")?.1));
    }
    let (mut characters, mut quote) = (text.char_indices(), None);
    while let Some((place, character)) = characters.next() {
        match (quote, character) {
            (None, '}') if text[place..].starts_with("}}") => return Some((&text[..place], &text[place + 2..])),
            (None, '"' | '\'' | '`') => quote = Some(character),
            (Some('"' | '\''), '\\') => drop(characters.next()),
            (Some(opening), _) if opening == character => quote = None,
            _ => {}
        }
    }
    None
}
