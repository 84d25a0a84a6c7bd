//! Calls to the `cel` crate's functions on text, numbers and times.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use cel::common::ast::{CallExpr, Expr};
use cel::objects::Key;
use cel::{Context, DeclarationError, Env, ExecutionError, IdedExpr, Value, extensions};

use super::value::Val;
use super::{Budget, Failure, Outcome, fail, mismatch, spelled};

const STEPS_PER_CALL: usize = 10;

static LIBRARY: LazyLock<Result<Arc<Env>, DeclarationError>> = LazyLock::new(|| {
    let mut library = Env::stdlib();
    library.add_extension(extensions::strings)?;
    library.add_extension(extensions::math)?;
    library.add_extension(extensions::encoders)?;
    Ok(Arc::new(library))
});

pub fn call<'a>(name: &str, is_method: bool, arguments: &[Val<'a>], budget: &mut Budget) -> Outcome<Val<'a>> {
    budget.spend(STEPS_PER_CALL)?;
    budget.spend_on_bytes(worst_case_bytes(name, arguments))?;
    let library = LIBRARY.as_ref().map_err(|error| Failure::Error(error.to_string()))?;
    let mut context = Context::with_env(library.clone());
    let mut args = Vec::new();
    for (at, argument) in arguments.iter().enumerate() {
        let Some(value) = export(argument, budget)? else { return mismatch(name, arguments) };
        let variable = format!("a{at}");
        context.add_variable_from_value(variable.clone(), value);
        args.push(IdedExpr { id: 0, expr: Expr::Ident(variable) });
    }
    let target = (is_method && !args.is_empty()).then(|| Box::new(args.remove(0)));
    let call = IdedExpr { id: 0, expr: Expr::Call(CallExpr { func_name: name.into(), target, args }) };
    // The crate's own messages quote the arguments.
    match context.resolve(&call) {
        Ok(result) => import(&result, budget),
        Err(ExecutionError::DivisionByZero(_) | ExecutionError::RemainderByZero(_)) => fail("division by zero"),
        Err(ExecutionError::Overflow(..)) => fail(format!("{} overflows", spelled(name))),
        Err(ExecutionError::FunctionError { .. } | ExecutionError::IndexOutOfBounds(_)) => {
            fail(format!("{} is given a value that is malformed or out of range", spelled(name)))
        }
        Err(_) => mismatch(name, arguments),
    }
}

/// For the functions whose work or result can be far larger than their arguments.
fn worst_case_bytes(name: &str, arguments: &[Val<'_>]) -> usize {
    match (name, arguments) {
        ("replace", [text, old, new, ..]) => {
            (1 + text.byte_length() / old.byte_length().max(1)).saturating_mul(new.byte_length())
        }
        ("join", [Val::List(list), separator]) => list.len().saturating_mul(separator.byte_length()),
        ("indexOf" | "lastIndexOf", [text, part, ..]) => text.byte_length().saturating_mul(part.byte_length()),
        ("split", [Val::Text(text), Val::Text(separator), ..]) => {
            text.matches(&**separator).count().saturating_mul(Budget::BYTES_PER_STEP)
        }
        _ => 0,
    }
}

/// `None` where the crate has no such value.
fn export(value: &Val<'_>, budget: &mut Budget) -> Outcome<Option<Value>> {
    budget.spend(1)?;
    budget.spend_on_bytes(value.byte_length())?;
    Ok(Some(match value {
        Val::Null => Value::Null,
        Val::Bool(truth) => Value::Bool(*truth),
        Val::Int(number) => Value::Int(*number),
        Val::Uint(number) => Value::UInt(*number),
        Val::Double(number) => Value::Float(*number),
        Val::Text(text) => Value::String(Arc::new((**text).to_owned())),
        Val::Library(value) => (**value).clone(),
        Val::List(list) => {
            let items: Outcome<Option<Vec<Value>>> = list.iter().map(|item| export(&item, budget)).collect();
            return Ok(items?.map(|items| Value::List(Arc::new(items))));
        }
        Val::Map(map) => {
            let mut entries = HashMap::new();
            for (key, value) in map.entries(budget)? {
                let (Some(Value::String(key)), Some(value)) = (export(&key, budget)?, export(&value, budget)?) else {
                    return Ok(None);
                };
                entries.insert(Key::String(key), value);
            }
            Value::Map(cel::objects::Map { map: Arc::new(entries) })
        }
        Val::Optional(_) | Val::Quantity(_) | Val::Type(_) => return Ok(None),
    }))
}

pub fn import<'a>(value: &Value, budget: &mut Budget) -> Outcome<Val<'a>> {
    let imported = match value {
        Value::Null => Val::Null,
        Value::Bool(truth) => Val::Bool(*truth),
        Value::Int(number) => Val::Int(*number),
        Value::UInt(number) => Val::Uint(*number),
        Value::Float(number) => Val::Double(*number),
        Value::String(text) => Val::made(text),
        Value::List(items) => items.iter().map(|item| import(item, budget)).collect::<Outcome<Vec<_>>>()?.into(),
        Value::Bytes(_) | Value::Duration(_) | Value::Timestamp(_) => Val::Library(Rc::new(value.clone())),
        _ => return fail("a function gave a value of an unknown type"),
    };
    budget.spend_on_bytes(imported.byte_length())?;
    Ok(imported)
}
