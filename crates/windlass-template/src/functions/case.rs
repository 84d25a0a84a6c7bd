//! Changing the case of text, and making names of it.

use windlass_core::applicationset::parameters::normalize;

use super::Arity::{AtLeast, Exactly};
use super::{Function, ok};

pub const FUNCTIONS: &[Function] = &[
    ("upper", Exactly(1), |c| ok(c.text(0)?.chars().map(upper).collect::<String>())),
    ("lower", Exactly(1), |c| ok(c.text(0)?.chars().map(lower).collect::<String>())),
    ("swapcase", Exactly(1), |c| {
        ok(c.text(0)?.chars().map(|one| if one.is_uppercase() { lower(one) } else { upper(one) }).collect::<String>())
    }),
    ("title", Exactly(1), |c| {
        let separates = |one: char| one.is_whitespace() || (one.is_ascii() && !one.is_alphanumeric() && one != '_');
        ok(change_first_letters(c.text(0)?, separates, upper))
    }),
    ("untitle", Exactly(1), |c| ok(change_first_letters(c.text(0)?, char::is_whitespace, lower))),
    ("camelcase", Exactly(1), |c| ok(camel_case(c.text(0)?))),
    ("snakecase", Exactly(1), |c| ok(connect_words(c.text(0)?, '_'))),
    ("kebabcase", Exactly(1), |c| ok(connect_words(c.text(0)?, '-'))),
    ("normalize", Exactly(1), |c| ok(normalize(c.text(0)?))),
    ("slugify", AtLeast(1), |c| {
        let longest = if c.last() > 0 { c.count(0)? } else { 50 };
        let whole_words = c.last() < 2 || c.truth(1)?;
        ok(slug(&normalize(c.text(c.last())?), longest, whole_words))
    }),
];

/// Go maps one character to one, so `ß` stays as it is.
fn upper(character: char) -> char {
    let mut mapped = character.to_uppercase();
    if mapped.len() == 1 { mapped.next().unwrap_or(character) } else { character }
}

fn lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

fn change_first_letters(text: &str, separates: fn(char) -> bool, change: fn(char) -> char) -> String {
    let before = [' '].into_iter().chain(text.chars());
    before.zip(text.chars()).map(|(before, one)| if separates(before) { change(one) } else { one }).collect()
}

fn is_connector(character: char) -> bool {
    character == '-' || character == '_' || character.is_whitespace()
}

/// One connector between two words goes; any others stay. A word in capitals keeps only its first.
fn camel_case(text: &str) -> String {
    let characters: Vec<_> = text.chars().collect();
    let runs: Vec<_> = characters.chunk_by(|a, b| is_connector(*a) == is_connector(*b)).collect();
    let mut result = String::new();
    for (place, run) in runs.iter().enumerate() {
        if is_connector(run[0]) {
            result.extend(&run[..run.len() - usize::from(place > 0 && place + 1 < runs.len())]);
            continue;
        }
        let capitals = run.iter().take_while(|one| one.is_uppercase()).count().max(1);
        result.push(upper(run[0]));
        result.extend(run[1..capitals].iter().copied().map(lower));
        result.extend(&run[capitals..]);
    }
    result
}

/// Lower case, with `connector` between words. Digits start a word if lower-case letters follow them (`http_2xx`), and
/// else end the one before (`http2_ok`).
fn connect_words(text: &str, connector: char) -> String {
    let characters: Vec<_> = text.chars().collect();
    let (mut result, mut in_number_word) = (String::new(), false);
    for (place, &one) in characters.iter().enumerate() {
        let before = place.checked_sub(1).map_or(' ', |before| characters[before]);
        let next = characters.get(place + 1).copied().unwrap_or(' ');
        let starts_word = if one.is_uppercase() {
            in_number_word = false;
            before.is_lowercase() || before.is_numeric() || (before.is_uppercase() && next.is_lowercase())
        } else if one.is_numeric() && !before.is_numeric() && !in_number_word {
            let after = characters[place..].iter().find(|later| !later.is_numeric());
            in_number_word = after.is_some_and(|after| after.is_lowercase());
            in_number_word && before.is_alphabetic()
        } else {
            in_number_word &= one.is_alphanumeric();
            false
        };
        result.extend(starts_word.then_some(connector));
        result.push(if is_connector(one) { connector } else { lower(one) });
    }
    result
}

/// Lower-case ASCII words joined by `-`, of at most `longest` bytes unless that is 0. With `whole_words` the cut
/// falls between two words, where there is such a place; without, it is made before runs of `-` are joined.
pub fn slug(text: &str, longest: usize, whole_words: bool) -> String {
    let spelled = text.replace('&', "and").replace('@', "at").replace(['"', '\'', '’'], "");
    let mut ascii = deunicode::deunicode_with_tofu(&spelled, "").to_ascii_lowercase();
    if longest > 0 && !whole_words {
        ascii.truncate(longest);
    }
    let words = ascii.split(|one: char| !one.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-");
    if longest > 0 && slug.len() > longest {
        let between_words = slug[..=longest].rfind('-');
        slug.truncate(between_words.unwrap_or(longest));
    }
    slug
}
