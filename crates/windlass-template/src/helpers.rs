//! `repo`, `time`, `strings` and `sync`, which Argo CD gives to the triggers and templates of notifications.

use std::collections::BTreeMap;
use std::rc::Rc;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value as Json;
use windlass_core::object::{items, text};
use windlass_core::repo_url;

use crate::functions::time::in_utc;
use crate::scope::Trace;
use crate::value::Value;
use crate::{Result, methods};

/// What only the Application's repository can say.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    /// Answered with `Message`, `Author`, `Tags`, and `Date` in RFC 3339.
    Commit(String),
    /// Answered with `Type`, and `Helm` or `Kustomize`.
    Details,
}

/// Each with the reason why it has no answer, where it has none.
pub type Answers = BTreeMap<Question, Result<Json>>;

const LAYOUTS: [(&str, &str); 16] = [
    ("Layout", "01/02 03:04:05PM '06 -0700"),
    ("ANSIC", "Mon Jan _2 15:04:05 2006"),
    ("UnixDate", "Mon Jan _2 15:04:05 MST 2006"),
    ("RubyDate", "Mon Jan 02 15:04:05 -0700 2006"),
    ("RFC822", "02 Jan 06 15:04 MST"),
    ("RFC822Z", "02 Jan 06 15:04 -0700"),
    ("RFC850", "Monday, 02-Jan-06 15:04:05 MST"),
    ("RFC1123", "Mon, 02 Jan 2006 15:04:05 MST"),
    ("RFC1123Z", "Mon, 02 Jan 2006 15:04:05 -0700"),
    ("RFC3339", "2006-01-02T15:04:05Z07:00"),
    ("RFC3339Nano", "2006-01-02T15:04:05.999999999Z07:00"),
    ("Kitchen", "3:04PM"),
    ("Stamp", "Jan _2 15:04:05"),
    ("StampMilli", "Jan _2 15:04:05.000"),
    ("StampMicro", "Jan _2 15:04:05.000000"),
    ("StampNano", "Jan _2 15:04:05.000000000"),
];

const UNITS: [(&str, SignedDuration); 6] = [
    ("Nanosecond", SignedDuration::from_nanos(1)),
    ("Microsecond", SignedDuration::from_micros(1)),
    ("Millisecond", SignedDuration::from_millis(1)),
    ("Second", SignedDuration::from_secs(1)),
    ("Minute", SignedDuration::from_mins(1)),
    ("Hour", SignedDuration::from_hours(1)),
];

/// A repository's address as a browser takes it, without any credentials.
pub fn to_https(url: &str) -> String {
    let (authority, path) = match (url.split_once("://"), repo_url::split_scp(url)) {
        (Some((_, rest)), _) => rest.split_once('/').unwrap_or((rest, "")),
        (None, scp) => scp.unwrap_or((url, "")),
    };
    let (host, path) = (authority.rsplit('@').next().unwrap_or_default(), path.trim_start_matches('/'));
    format!("https://{host}{}{path}", if path.is_empty() { "" } else { "/" })
}

/// `OWNER/NAME`, the first two parts of a repository's path.
pub fn full_name(url: &str) -> String {
    let address = to_https(url);
    let address = address.strip_suffix(".git").unwrap_or(&address);
    address.split('/').filter(|part| !part.is_empty()).skip(2).take(2).collect::<Vec<_>>().join("/")
}

fn texts<const N: usize>(arguments: &[Value]) -> Result<[&str; N]> {
    let texts: Option<Vec<&str>> = arguments.iter().map(Value::as_text).collect();
    texts.and_then(|texts| texts.try_into().ok()).ok_or_else(|| format!("it takes {N} of type string"))
}

fn of_text(function: impl Fn(&str) -> Result<Value> + 'static) -> Value {
    Value::function(move |arguments, _| function(texts::<1>(arguments)?[0]))
}

fn parse_time(text: &str) -> Result<Value> {
    methods::parse_time(text).ok_or_else(|| format!("{text:?} is no time in RFC 3339"))
}

fn with(object: Value, name: &str, field: Value) -> Value {
    if let Value::Map(dict) = &object {
        dict.entries.borrow_mut().insert(name.into(), field);
    }
    object
}

fn details(found: &Json) -> Value {
    let helm = &found["Helm"];
    if helm.is_null() {
        return Value::from_object(found);
    }
    let look_up = |lists: Vec<&Json>, field: &'static str| {
        let entries: Vec<Json> = lists.into_iter().flat_map(items).cloned().collect();
        of_text(move |name| {
            Ok(entries.iter().find(|entry| entry["Name"] == name).map_or("", |entry| text(&entry[field])).into())
        })
    };
    let spec = &helm["HelmAppSpec"];
    let by_name = look_up(vec![&helm["HelmParameterOverrides"], &spec["Parameters"]], "Value");
    let methods = with(Value::from_object(helm), "GetParameterValueByName", by_name);
    let methods = with(methods, "GetFileParameterPathByName", look_up(vec![&spec["FileParameters"]], "Path"));
    with(Value::from_object(found), "Helm", methods)
}

fn repo(answers: &Answers, trace: &Rc<Trace>) -> Value {
    let (answers, trace) = (answers.clone(), trace.clone());
    let ask = Rc::new(move |question: Question| {
        answers.get(&question).cloned().unwrap_or_else(|| {
            trace.question.replace(Some(question));
            Err("the repository has not been asked".into())
        })
    });
    let ask_details = ask.clone();
    let commit = move |revision: &str| {
        let found = ask(Question::Commit(revision.into()))?;
        Ok(with(Value::from_object(&found), "Date", parse_time(text(&found["Date"])).unwrap_or_default()))
    };
    Value::map([
        ("RepoURLToHTTPS", of_text(|url| Ok(to_https(url).into()))),
        ("FullNameByRepoURL", of_text(|url| Ok(full_name(url).into()))),
        ("QueryEscape", of_text(|text| Ok(gotmpl::url_encode(text).to_string().into()))),
        ("GetCommitMetadata", of_text(commit)),
        ("GetAppDetails", Value::function(move |_, _| Ok(details(&ask_details(Question::Details)?)))),
    ])
}

fn info_item(arguments: &[Value]) -> Result<Value> {
    let [application, name] = arguments else { return Err("it takes the Application and a name".into()) };
    let (application, name) = (application.to_json(), name.to_string());
    let found = items(&application["operation"]["info"]).iter().find(|item| item["name"] == name);
    found.map(|item| text(&item["value"]).into()).ok_or_else(|| format!("the operation has no info item {name:?}"))
}

pub fn all(now: Timestamp, answers: &Answers, trace: &Rc<Trace>) -> [(&'static str, Value); 4] {
    let clock = trace.clone();
    let now = Value::function(move |_, _| {
        clock.has_read_clock.set(true);
        Ok(in_utc(now))
    });
    let constants = LAYOUTS.into_iter().map(|(name, layout)| (name, layout.into()));
    let constants = constants.chain(UNITS.map(|(name, unit)| (name, Value::Duration(unit))));
    let replace = Value::function(|arguments, budget| {
        let [text, old, new] = texts(arguments)?;
        budget.text(text.matches(old).count(), new.len())?;
        Ok(text.replace(old, new).into())
    });
    let strings = [
        ("ReplaceAll", replace),
        ("ToUpper", of_text(|text| Ok(text.to_uppercase().into()))),
        ("ToLower", of_text(|text| Ok(text.to_lowercase().into()))),
    ];
    [
        ("repo", repo(answers, trace)),
        ("time", Value::map(constants.chain([("Now", now), ("Parse", of_text(parse_time))]))),
        ("strings", Value::map(strings)),
        ("sync", Value::map([("GetInfoItem", Value::function(|arguments, _| info_item(arguments)))])),
    ]
}
