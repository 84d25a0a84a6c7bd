//! The functions that a template may call: Go's, Sprig's and Argo CD's.

mod builtin;
mod case;
mod collections;
mod encodings;
mod numbers;
mod patterns;
mod random;
mod text;
pub mod time;

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

pub use self::case::slug;
use crate::budget::Budget;
use crate::value::{Dict, Value};
use crate::{Engine, Result};

/// Its names, with spaces between them; how many arguments it takes; and what it does.
type Function = (&'static str, Arity, fn(&Call) -> Result<Value>);

#[derive(Clone, Copy)]
pub enum Arity {
    Exactly(usize),
    AtLeast(usize),
}

/// These look only at the top of their arguments, and pay for what else they do. Every other function pays for a walk
/// through all its arguments, which would make a loop over these quadratic.
const SHALLOW: &[&str] = &[
    "index",
    "len",
    "not",
    "get",
    "set",
    "unset",
    "hasKey",
    "dig",
    "default",
    "empty",
    "coalesce",
    "ternary",
    "first",
    "last",
    "kindIs",
    "kindOf",
    "append",
    "push",
    "mustAppend",
    "mustPush",
];

/// What these give is YAML because the author asks for it, whatever their arguments hold.
const ENCODERS: &[&str] = &[
    "quote",
    "toYaml",
    "toJson",
    "toRawJson",
    "toPrettyJson",
    "mustToJson",
    "mustToRawJson",
    "mustToPrettyJson",
    "indent",
    "nindent",
];

/// These can make any text out of harmless text.
const DECODERS: &[&str] = &["b64dec", "b32dec", "fromJson", "mustFromJson"];

const KEYS_AND_CERTIFICATES: &str = "bcrypt htpasswd derivePassword genPrivateKey buildCustomCert genCA genCAWithKey \
    genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey encryptAES decryptAES";

static BY_NAME: LazyLock<HashMap<&'static str, &'static Function>> = LazyLock::new(|| {
    let tables = [
        builtin::FUNCTIONS,
        case::FUNCTIONS,
        collections::FUNCTIONS,
        encodings::FUNCTIONS,
        numbers::FUNCTIONS,
        patterns::FUNCTIONS,
        random::FUNCTIONS,
        text::FUNCTIONS,
        time::FUNCTIONS,
    ];
    tables.into_iter().flatten().flat_map(|function| function.0.split(' ').map(move |name| (name, function))).collect()
});

pub fn find(name: &str) -> Result<&'static Function> {
    BY_NAME.get(name).copied().ok_or_else(|| {
        if KEYS_AND_CERTIFICATES.split(' ').any(|known| known == name) {
            format!("function {name:?} is not supported: an Application is no place for keys or passwords")
        } else {
            format!("function {name:?} not defined")
        }
    })
}

/// With `trace_markup`, text that no parameter can have given its syntax comes back as [`Value::Markup`].
pub fn call(name: &str, values: &[Value], engine: &Engine, budget: &Budget, trace_markup: bool) -> Result<Value> {
    let (_, arity, function) = find(name)?;
    match (*arity, values.len()) {
        (Arity::Exactly(wanted), given) if given != wanted => {
            return Err(format!("wrong number of args for {name}: want {wanted} got {given}"));
        }
        (Arity::AtLeast(wanted), given) if given < wanted => {
            return Err(format!("wrong number of args for {name}: want at least {wanted} got {given}"));
        }
        _ => {}
    }
    let is_shallow = SHALLOW.contains(&name);
    for value in values {
        if is_shallow { budget.text(1, value.as_text().map_or(0, str::len)) } else { budget.walk(value) }?;
    }
    let result = function(&Call { name, values, engine, budget }).map_err(|reason| format!("{name}: {reason}"))?;
    if is_shallow {
        return Ok(result);
    }
    budget.walk(&result)?;
    let is_authors = || ENCODERS.contains(&name) || !(DECODERS.contains(&name) || values.iter().any(Value::is_suspect));
    Ok(match result {
        Value::Text(text) if trace_markup && is_authors() => Value::Markup(text),
        other => other,
    })
}

/// One call's arguments, whose number has been checked.
pub struct Call<'a> {
    name: &'a str,
    values: &'a [Value],
    engine: &'a Engine,
    budget: &'a Budget,
}

impl Call<'_> {
    fn value(&self, place: usize) -> Value {
        self.values.get(place).cloned().unwrap_or_default()
    }

    fn from(&self, place: usize) -> &[Value] {
        self.values.get(place..).unwrap_or_default()
    }

    fn last(&self) -> usize {
        self.values.len().saturating_sub(1)
    }

    fn wrong(&self, place: usize, wanted: &str) -> String {
        let found = self.value(place);
        let found = if found.is_nil() { "missing or nil" } else { found.type_name() };
        format!("argument {} is {found}; expected {wanted}", place + 1)
    }

    fn text(&self, place: usize) -> Result<&str> {
        self.values.get(place).and_then(Value::as_text).ok_or_else(|| self.wrong(place, "string"))
    }

    fn int(&self, place: usize) -> Result<i64> {
        match self.values.get(place) {
            Some(Value::Int(number)) => Ok(*number),
            Some(Value::Float(number)) if number.fract() == 0.0 => Ok(*number as i64),
            _ => Err(self.wrong(place, "int")),
        }
    }

    fn count(&self, place: usize) -> Result<usize> {
        usize::try_from(self.int(place)?).map_err(|_| format!("argument {} is negative", place + 1))
    }

    fn truth(&self, place: usize) -> Result<bool> {
        match self.values.get(place) {
            Some(Value::Bool(truth)) => Ok(*truth),
            _ => Err(self.wrong(place, "bool")),
        }
    }

    fn list(&self, place: usize) -> Result<&[Value]> {
        match self.values.get(place) {
            Some(Value::List(items)) => Ok(items),
            _ => Err(self.wrong(place, "a list")),
        }
    }

    /// Nil passes for an empty map, as it does in Go.
    fn dict(&self, place: usize) -> Result<Rc<Dict>> {
        match self.values.get(place) {
            Some(Value::Map(dict)) => Ok(dict.clone()),
            Some(Value::Nil) => Ok(Rc::default()),
            _ => Err(self.wrong(place, "a map")),
        }
    }

    /// Sprig's `mustX` reports the errors that its `x` hides behind `fallback`.
    fn unless_must(&self, result: Result<Value>, fallback: Value) -> Result<Value> {
        if self.name.starts_with("must") { result } else { Ok(result.unwrap_or(fallback)) }
    }
}

fn ok(value: impl Into<Value>) -> Result<Value> {
    Ok(value.into())
}
