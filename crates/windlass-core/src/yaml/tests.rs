use serde_json::json;

use super::*;

fn refusal(text: &str) -> (u32, YamlCause) {
    let error = parse_documents(text.as_bytes()).err().unwrap();
    (error.line, error.cause)
}

#[test]
fn documents_know_their_lines_and_empty_ones_are_dropped() {
    let documents = parse_documents(b"# head\n---\na: 1\n---\n--- # none\n\nb:\n  c: 2\n---\n").unwrap();
    let found: Vec<_> = documents.iter().map(|document| (document.line, document.value.clone())).collect();
    assert_eq!(found, [(3, json!({"a": 1})), (7, json!({"b": {"c": 2}}))]);
    assert_eq!(documents[1].outline.line_of(&["b", "c", "absent"]), 8);
}

#[test]
fn a_setting_is_one_document() {
    assert_eq!(parse("# nothing\n"), Ok(Value::Null));
    assert_eq!(parse("---\n- on\n---\n"), Ok(json!([true])));
    assert_eq!(parse("a: 1\n---\nb: 2\n").unwrap_err().cause, YamlCause::SeveralDocuments);
}

#[test]
fn encodings_and_line_ends_make_no_difference() {
    let clean = "a: |\n  café 🚀\n  two\n---\nb: 已\n";
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{clean}").encode_utf16().flat_map(to_bytes).collect();
    let saved: [Vec<u8>; 5] = [
        format!("\u{feff}{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace("---\n", "---\n\u{feff}").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in saved {
        let values: Vec<_> = parse_documents(&bytes).unwrap().into_iter().map(|document| document.value).collect();
        assert_eq!(values, [json!({"a": "café 🚀\ntwo\n"}), json!({"b": "已"})]);
    }
    assert_eq!(parse_documents(b"a: 1\nb: caf\xe9\n").err(), Some(YamlError { line: 2, cause: YamlCause::NotText }));
}

#[test]
fn common_slips_are_named_with_their_line() {
    for (text, line, cause) in [
        ("a:\n\tb: 1\n", 2, YamlCause::Tab),
        ("a:\n  b: 1\n\tc: 1\n", 3, YamlCause::Tab),
        ("a:\n<<<<<<< HEAD\n  b: 1\n=======\n  b: 2\n>>>>>>> topic\n", 2, YamlCause::ConflictMarker),
        ("a: 1\nb: {{ .Values.b }}\n", 2, YamlCause::TemplateBraces),
        ("a: 1\n{{- if .Values.b }}\nb: 1\n", 2, YamlCause::TemplateBraces),
        ("a: 1\nb: *.example.com\n", 2, YamlCause::UnknownAnchor),
        ("a: &a [*a]\n", 1, YamlCause::UnknownAnchor),
        ("a: &a 1\n---\nb: *a\n", 3, YamlCause::UnknownAnchor),
        ("a: 1\n<<: 2\n", 2, YamlCause::BadMerge),
        ("a: 1\nb:\u{a0}2\nc: 3\n", 2, YamlCause::OddSpace),
        ("```yaml\na: 1\n```\n", 1, YamlCause::MarkdownFence),
        ("a: .inf\n", 1, YamlCause::NotFinite),
    ] {
        assert_eq!(refusal(text), (line, cause), "{text}");
    }
}

#[test]
fn random_text_is_refused_or_read_as_a_value_that_can_be_written() {
    const PIECES: [&str; 24] = [
        "a", "é", "a: ", "\n", "\r", " ", "\t", "\n\t", "- ", "-", ",", "[", "]", "{", "}", "'", "\"", "#", "\n---\n",
        "|", "&x ", "*x", "<<: ", "? ",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..20_000 {
        let text: String = (0..random.usize(1..14)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        for document in parse_documents(text.as_bytes()).unwrap_or_default() {
            assert_eq!(parse(&to_string(&document.value)), Ok(document.value), "{text:?}");
        }
    }
}

#[test]
fn no_message_quotes_a_value() {
    for value in ["*hunter2", "!!int hunter2", "\"hunter2", "\"\\hunter2\"", "@hunter2", "{[hunter2]: 1}", "hunter2: x"]
    {
        let message = parse(&format!("password: {value}\n")).unwrap_err().to_string();
        assert!(!message.contains("unter2"), "{message}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let nested = |depth: usize| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let deepest = parse(&nested(MAX_DEPTH)).unwrap();
    assert_eq!(serde_json::from_str::<Value>(&deepest.to_string()).unwrap(), deepest);
    assert_eq!(refusal(&nested(MAX_DEPTH + 1)).1, YamlCause::TooDeep);
    assert_eq!(refusal(&nested(20_000)).1, YamlCause::TooDeep);
    assert_eq!(refusal(&format!("a: &a {}\nb: [[*a]]\n", nested(MAX_DEPTH - 2))).1, YamlCause::TooDeep);
    let levels = (1..9).map(|n| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 10].join(",")));
    assert_eq!(refusal(&format!("l0: &l0 x\n{}", levels.collect::<String>())).1, YamlCause::TooManyAliases);
    assert_eq!(refusal(&" ".repeat(MAX_BYTES + 1)).1, YamlCause::TooLarge);
}

#[test]
fn written_yaml_is_block_style() {
    let value = json!({"a": [{"b": "x\ny\n", "c": []}, ["no", "1.5", "plain text"]], "d": {"e": null}});
    let expected = "a:\n- b: |\n    x\n    y\n  c: []\n- - \"no\"\n  - \"1.5\"\n  - plain text\nd:\n  e: null\n";
    assert_eq!(to_string(&value), expected);
}
