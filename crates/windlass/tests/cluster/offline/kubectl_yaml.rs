//! YAML means to Windlass what it means to kubectl.

use serde_json::{Value, json};
use windlass_core::yaml;
use windlass_testbed::{Programs, Scratch};

const HEAD: &str = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: sample}\n";

/// None where kubectl refuses the text.
fn kubectl_reads(text: &str) -> Option<Value> {
    let scratch = Scratch::new("yaml").unwrap();
    let output = Programs::on_path()
        .command("kubectl")
        .env("KUBECONFIG", scratch.write("kubeconfig", "").unwrap())
        .args(["patch", "--local", "--type=merge", "--patch={}", "--output=json", "--filename"])
        .arg(scratch.write("sample.yaml", text).unwrap())
        .output()
        .expect("kubectl must be on PATH");
    output.status.success().then(|| serde_json::from_slice(&output.stdout).unwrap())
}

/// Compares the readings of each case as the value of a top-level key.
fn assert_same_meaning(cases: &[String]) {
    let entries: String = cases.iter().enumerate().map(|(index, case)| format!("v{index}: {case}\n")).collect();
    let text = format!("{HEAD}{entries}");
    let (ours, theirs) = (yaml::parse(&text).unwrap(), kubectl_reads(&text).expect("kubectl refused the text"));
    for (index, case) in cases.iter().enumerate() {
        assert_eq!(ours[format!("v{index}")], theirs[format!("v{index}")], "{case}");
    }
}

#[test]
fn scalars_mean_the_same() {
    let words = "y Y yes Yes YES yEs n No on On oN OFF true True tRue ~ null Null nULL = << \
        0 -0 +1 0644 -0644 0o17 089 0x1F 0X1f -0x1f 0x 0b11 -0b11 0b2 1_000 0x_f _1 1__ 1_0.5 ._5 \
        1. .5 -.5 1.0 1.10 1e3 1E+3 1e-7 1e21 1e19 12e4567 1e 1.2.3 -0.0 +inf nan Infinity \
        9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809 18446744073709551616 \
        9007199254740993 9007199254740993.0 12:30:45 1:30 2024-01-05 2024-01-05T06:07:08+08:00 a:b a#b";
    assert_same_meaning(&words.split_whitespace().map(str::to_owned).collect::<Vec<_>>());
}

#[test]
fn random_number_like_scalars_mean_the_same() {
    let mut random = fastrand::Rng::with_seed(1);
    let word =
        |_| (0..random.usize(2..7)).map(|_| char::from(random.choice(*b"000117899.._-+exob").unwrap())).collect();
    let words: Vec<String> = (0..3000).map(word).collect();
    // serde_json may read kubectl's output for a very large or small float one unit off.
    let is_exact = |word: &String| {
        word.replace('_', "")
            .parse::<f64>()
            .map_or(true, |number| !number.is_normal() || number.abs().log10().abs() < 15.0)
    };
    assert_same_meaning(&words.into_iter().filter(is_exact).collect::<Vec<_>>());
}

#[test]
fn tags_keys_merges_and_styles_mean_the_same() {
    let cases = [
        "[!!str 1, !!str yes, !!int '7', !!float 1, !!bool 'on', !!null '', !own 1, ! 1, !!timestamp 2001-01-01]",
        "!!binary |\n  aGVs\n  bG8=",
        "!!set {a, b}",
        "{1.0: a, 1.5: b, yes: c, 0x10: d, 1e3: e, 3.14159265358979: f, 1e7: g, 0.00001: h, 2001-01-01: i}",
        "{a: 1, b: {c: 1}, a: 2, b: {d: 2}}",
        "[&one {a: 1, b: 1}, &two {b: 2, c: 2}, {<<: [*one, *two], c: 3}, {a: 0, <<: *one}, {'<<': *one}]",
        "[&key word, {*key : 1}, &key other, *key]",
        "[a:b, c: d, {e}, {f:1}]",
        "[a,\nb,\n]",
        "\"a\nb\\\n  c \\x41\\u00e9\\_\\N\\0\"",
        "'it''s\n\n  two'",
        "plain\n  goes on\n\n  and on # not this",
        "|\n  a\n\n   b\n  \tc\n\n",
        "|+\n  a\n\n",
        "|2-\n    a\n  # b",
        ">\n  a\n  b\n\n   c\n  d",
        "\n- a\n-\n- - b\n  - c: d\n    e:",
        "\n  ? a\n  : b",
        "\"quoted\"#comment",
        "[tar, -, {a: -}, '-,', -]# note",
        "{\n\t\"a\": [\n\t\t\"b\"\n\t],\n\t\"c\": 'd\n\te'\n}",
        "|\n  \"a\"# [-]\n  \tb",
        "a\tb\t# comment",
    ];
    assert_same_meaning(&cases.map(str::to_owned));
}

#[test]
fn what_kubectl_refuses_is_refused() {
    for case in [".inf", ".nan", "{~: a}", "{[a]: b}", "{<<: 1}", "*none", "!!int a", "!!binary '*'", "a: b", "\n\ta"] {
        let text = format!("{HEAD}v: {case}\n");
        assert_eq!((yaml::parse(&text).ok(), kubectl_reads(&text)), (None, None), "{case}");
    }
}

fn random_text(random: &mut fastrand::Rng) -> String {
    const PIECES: [&str; 32] = [
        "a", "word", "no", "1", "0x", ".", "e", " ", "\n", "\n", "\t", "\r", ":", "#", "-", "---", "'", "\"", "\\",
        "<<", "*", "{", "]", ",", "|", "é", "🚀", "\u{85}", "\u{a0}", "\u{2028}", "\u{feff}", "\u{7f}",
    ];
    let text: String = (0..random.usize(0..6)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
    if random.u8(..) == 0 { text.repeat(400) } else { text }
}

fn random_value(random: &mut fastrand::Rng, depth: u32) -> Value {
    match random.u8(0..if depth == 0 { 6 } else { 10 }) {
        0 => [json!(null), json!(true), json!(-1.5), json!(1e-7)][random.usize(..4)].clone(),
        1 => random.i64(..).into(),
        2..6 => random_text(random).into(),
        6 | 7 => (0..random.usize(0..4)).map(|_| random_value(random, depth - 1)).collect(),
        _ => (0..random.usize(0..4)).map(|_| (random_text(random), random_value(random, depth - 1))).collect(),
    }
}

#[test]
fn written_yaml_is_read_back_as_the_same_value() {
    let mut random = fastrand::Rng::with_seed(2);
    let values: Vec<_> = (0..2000).map(|_| random_value(&mut random, 3)).collect();
    let text = format!("{HEAD}{}", yaml::to_string(&json!({"values": values})));
    for reading in [yaml::parse(&text).unwrap(), kubectl_reads(&text).expect("kubectl refused the text")] {
        for (index, value) in values.iter().enumerate() {
            assert_eq!(&reading["values"][index], value, "{}", yaml::to_string(value));
        }
    }
}
