//! The YAML reader and writer.

use std::sync::LazyLock;

use serde_json::Value;
use windlass_core::{manifest, yaml};

use crate::input::{Input, show, words};

static WORDS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut all = words(
        "null ~ yes No ON off true y n .nan -.inf .5 0x 0o 0b 0644 1_000 1e3 12e4567 1e-400 -0 +1 1:30 2001-12-14 T \
         9223372036854775807 -9223372036854775809 18446744073709551615 18446744073709551616 << &a *a &b *b = \
         !!str !!int !!float !!bool !!null !!binary !!map !!set !!merge !x aGk= \\u \\x \\U d800 [] {} \
         apiVersion: kind: metadata: name: items: labels: annotations: data: v1 List Secret ConfigMap \
         é 日 😀 ٣ ² \u{85} \u{a0} \u{2028} \u{2029} \u{3000} \u{feff} \u{fffd} \u{fffe}",
    );
    all.extend([": ", "- ", "? ", " #", "\n  ", "\n    ", "\r\n", "\n---\n", "\n...\n", "|\n ", ">-\n ", "|+2\n"]);
    all.extend(["%YAML 1.1\n", "%TAG ! x\n", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"]);
    all
});

/// Whatever is read can be written and read again, and reads the same as Windows saves it.
pub fn read(input: &mut Input<'_>) {
    let bytes = if input.below(8) == 7 { input.rest().to_vec() } else { input.text(&WORDS).into_bytes() };
    show(String::from_utf8_lossy(&bytes));
    let _ = (manifest::read_file("a.yaml", &bytes), manifest::read_file("a.json", &bytes));
    let _ = manifest::read_rendered("Chart.yaml", &bytes);
    let Some(read) = values(&bytes) else { return };
    read.iter().for_each(survives_writing);
    if let Some(text) = str::from_utf8(&bytes).ok().filter(|text| !text.contains(['\r', '\u{feff}'])) {
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(values(saved.as_bytes()), Some(read), "a byte-order mark and CRLF change the result");
    }
}

pub fn write(input: &mut Input<'_>) {
    let value = input.json(&WORDS, 4);
    show(&value);
    survives_writing(&value);
}

fn values(bytes: &[u8]) -> Option<Vec<Value>> {
    Some(yaml::parse_documents(bytes).ok()?.into_iter().map(|document| document.value).collect())
}

fn survives_writing(value: &Value) {
    let text = yaml::to_string(value);
    let read = yaml::parse(&text).unwrap_or_else(|error| panic!("{text:?} cannot be read: {error}"));
    assert!(is_same(value, &read), "{value} is written as {text:?} and read as {read}");
}

/// As with kubectl, 2.0 is read as 2.
fn is_same(written: &Value, read: &Value) -> bool {
    match (written, read) {
        (Value::Number(written), _) if !written.is_i64() => written.as_f64() == read.as_f64(),
        (Value::Array(written), Value::Array(read)) => {
            written.len() == read.len() && written.iter().zip(read).all(|(written, read)| is_same(written, read))
        }
        (Value::Object(written), Value::Object(read)) => {
            written.keys().eq(read.keys()) && written.iter().all(|(key, value)| is_same(value, &read[key]))
        }
        _ => written == read,
    }
}
