//! The Go templates of an ApplicationSet.

use std::sync::LazyLock;

use serde_json::json;
use windlass_core::applicationset::template::GoTemplates;
use windlass_template::{Ambient, Engine};

use crate::input::{Input, show, words};

static FUNCTIONS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    words(
        "abbrev abbrevboth add add1 add1f addf adler32sum ago all any append atoi b32dec b32enc b64dec b64enc base \
         camelcase cat ceil chunk clean coalesce compact concat contains date dateInZone dateModify deepCopy \
         deepEqual default dict dig dir div divf duration durationRound eq ext fail first float64 floor fromJson \
         fromYaml fromYamlArray ge get gt has hasKey hasPrefix hasSuffix html htmlDate htmlDateInZone indent index \
         initial initials int isAbs join js kebabcase keys kindIs kindOf last le len list lower lt max maxf merge \
         mergeOverwrite min minf mod mul mulf ne nindent normalize nospace not now omit pick pluck plural prepend \
         print printf println quote randAlpha randAlphaNum randAscii randBytes randInt randNumeric regexFind \
         regexFindAll regexMatch regexQuoteMeta regexReplaceAll regexReplaceAllLiteral regexSplit repeat replace \
         rest reverse round semver semverCompare seq set sha1sum sha256sum sha512sum shuffle slice slugify snakecase \
         sortAlpha split splitList splitn squote sub subf substr swapcase ternary title toDate toDecimal toJson \
         toPrettyJson toRawJson toString toStrings toYaml trim trimAll trimPrefix trimSuffix trunc typeIs typeOf \
         uniq unixEpoch unset until untilStep untitle upper urlJoin urlParse urlquery uuidv4 values without wrap \
         wrapWith",
    )
});
static VALUES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    words(
        r#"0 1 -1 2 3 0.5 1e308 9223372036854775807 -9223372036854775808 true nil "" "a" "é日😀" "a_éB-c" "(" "%*d"
        "%[2]v%9999999999s" "%.400f%q%x" "2006-01-02" "1h" "UTC" "1.2.3" . $ .text .list .map .none (list) (dict)"#,
    )
});
static SYNTAX: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let mut all = words(r#"{{ }} {{- -}} {{end}} {{else}} {{break}} {{continue}} {{/* */}} $x := é"#);
    all.extend(["{{if ", "{{else if ", "{{with ", "{{range ", "{{range $i, $x := ", " | "]);
    all.extend([r#"{{define "t"}}"#, r#"{{template "t" .}}"#, r#"{{block "t" .}}"#]);
    all.extend(VALUES.iter());
    all
});

/// No template panics or runs on, and text without an action stays as it is.
pub fn check(input: &mut Input<'_>) {
    let text = if input.below(4) == 3 { input.text(&SYNTAX) } else { format!("{{{{ {} }}}}", call(input, 2)) };
    show(&text);
    let parameters = json!({"text": "Hello wörld", "list": [1, "a", null], "map": {"a": {"b": 1.5}}});
    let ambient = Ambient { now: jiff::Timestamp::UNIX_EPOCH, fill_random: |_| Ok(()) };
    let rendered = Engine::new(&[], ambient).unwrap().render(&text, parameters.as_object().unwrap(), None);
    if !text.contains("{{") {
        assert_eq!(rendered, Ok(text));
    }
}

fn call(input: &mut Input<'_>, depth: usize) -> String {
    let argument = |input: &mut Input<'_>| match input.below(4) {
        2 => json!(input.text(&["é", "日", "😀", "ß", "İ", "9999999999"])).to_string(),
        3 if depth > 0 => format!("({})", call(input, depth - 1)),
        _ => input.pick(&VALUES).to_owned(),
    };
    format!("{} {}", input.pick(&FUNCTIONS), input.list(4, argument).join(" "))
}
