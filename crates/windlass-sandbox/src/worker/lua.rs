//! Runs one Lua script on one object, in a state of its own.

use std::cell::Cell;
use std::rc::Rc;

use mlua::chunk::ChunkMode;
use mlua::{HookTriggers, Lua, LuaOptions, MultiValue, StdLib, Table, Value as LuaValue};
use serde_json::{Map, Number, Value};
use windlass_core::yaml::MAX_DEPTH;

use super::lua_source::without_unknown_escapes;
use crate::protocol::{Failure, LuaJob};

/// On top of what the object takes.
pub(crate) const LUA_MEMORY: usize = 64 << 20;
const SMALL_MEMORY: usize = 2 << 20;
const SMALL_INSTRUCTIONS: u32 = 200_000;

pub(super) fn run(job: &LuaJob<'_>) -> Result<Value, Failure> {
    let exhausted = Rc::new(Cell::new(false));
    match execute(job, exhausted.clone()) {
        // Even with a result: the script may have caught the error that was to stop it.
        _ if exhausted.get() => Err(Failure::OutOfAllowance),
        Ok(value) => Ok(value),
        Err(mlua::Error::MemoryError(_)) if job.has_small_allowance => Err(Failure::OutOfAllowance),
        Err(mlua::Error::MemoryError(_)) => Err(Failure::OutOfMemory),
        Err(error) => Err(Failure::Script(describe(&error, job.use_open_libs))),
    }
}

fn execute(job: &LuaJob<'_>, exhausted: Rc<Cell<bool>>) -> mlua::Result<Value> {
    let libraries = StdLib::TABLE | StdLib::OS | StdLib::STRING | StdLib::MATH | StdLib::COROUTINE;
    let lua = Lua::new_with(libraries, LuaOptions::default())?;
    lua.load(include_str!("prelude.lua")).set_name("=library").call::<()>(job.use_open_libs)?;
    let bridge = Bridge { lua: &lua, maps: lua.create_table()? };
    lua.globals().set("obj", bridge.to_lua(&job.object)?)?;
    let parameters = job.parameters.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    lua.globals().set("actionParams", lua.create_table_from(parameters)?)?;

    lua.set_memory_limit(lua.used_memory() + if job.has_small_allowance { SMALL_MEMORY } else { LUA_MEMORY })?;
    if job.has_small_allowance {
        lua.set_hook(HookTriggers::new().every_nth_instruction(SMALL_INSTRUCTIONS), move |_, _| {
            exhausted.set(true);
            Err(mlua::Error::runtime("stopped"))
        })?;
    }
    let compile = |source: &str| lua.load(source).set_name("=script").set_mode(ChunkMode::Text).into_function();
    let script = compile(&job.source).or_else(|_| compile(&without_unknown_escapes(&job.source)))?;
    if job.only_compiles {
        return Ok(Value::Null);
    }
    let last = script.call::<MultiValue>(())?.pop_back();
    bridge.to_json(last.unwrap_or_default(), 0)
}

fn describe(error: &mlua::Error, use_open_libs: bool) -> String {
    let full = match error {
        mlua::Error::RuntimeError(message) | mlua::Error::SyntaxError { message, .. } => message.clone(),
        other => other.to_string(),
    };
    let message = full.split("\nstack traceback:").next().unwrap_or_default();
    let message = message.strip_prefix("script:").map_or_else(|| message.to_owned(), |rest| format!("line {rest}"));
    let signs = ["global 'string'", "global 'math'", "module 'string'", "module 'math'", "a string value"];
    let lacks_library = !use_open_libs && signs.iter().any(|sign| message.contains(sign));
    format!("Lua: {message}{}", if lacks_library { " (`string` and `math` need useOpenLibs)" } else { "" })
}

struct Bridge<'a> {
    lua: &'a Lua,
    /// The set of tables made from JSON objects, which stay objects when empty. Any other empty table is an array.
    maps: Table,
}

impl Bridge<'_> {
    fn to_lua(&self, value: &Value) -> mlua::Result<LuaValue> {
        Ok(match value {
            Value::Null => LuaValue::Nil,
            Value::Bool(flag) => LuaValue::Boolean(*flag),
            Value::Number(number) => number.as_f64().map_or(LuaValue::Nil, LuaValue::Number),
            Value::String(text) => LuaValue::String(self.lua.create_string(text)?),
            Value::Array(items) => {
                let table = self.lua.create_table_with_capacity(items.len(), 0)?;
                for item in items.iter().filter(|item| !item.is_null()) {
                    table.raw_push(self.to_lua(item)?)?;
                }
                LuaValue::Table(table)
            }
            Value::Object(map) => {
                let table = self.lua.create_table_with_capacity(0, map.len())?;
                for (key, item) in map {
                    table.raw_set(key.as_str(), self.to_lua(item)?)?;
                }
                self.maps.raw_set(&table, true)?;
                LuaValue::Table(table)
            }
        })
    }

    fn to_json(&self, value: LuaValue, depth: usize) -> mlua::Result<Value> {
        match value {
            LuaValue::Nil => Ok(Value::Null),
            LuaValue::Boolean(flag) => Ok(flag.into()),
            LuaValue::Integer(whole) => Ok(whole.into()),
            LuaValue::Number(number) => Number::from_f64(number).map(Value::Number).ok_or(not_json("infinity or NaN")),
            LuaValue::String(text) => Ok(text.to_string_lossy().into()),
            LuaValue::Table(_) if depth >= MAX_DEPTH => Err(not_json("a table that is too deep or contains itself")),
            LuaValue::Table(table) => self.table_to_json(&table, depth),
            other => Err(not_json(&format!("a {}", other.type_name()))),
        }
    }

    fn table_to_json(&self, table: &Table, depth: usize) -> mlua::Result<Value> {
        let (mut map, mut items) = (Map::new(), Vec::new());
        table.for_each(|key: LuaValue, value: LuaValue| {
            let value = self.to_json(value, depth + 1)?;
            match key {
                LuaValue::String(key) => drop(map.insert(key.to_string_lossy(), value)),
                LuaValue::Integer(index) => items.push((index, value)),
                _ => return Err(not_json("a key that is neither text nor an index")),
            }
            Ok(())
        })?;
        if items.is_empty() && (!map.is_empty() || self.maps.raw_get::<bool>(table)?) {
            return Ok(map.into());
        }
        items.sort_by_key(|(index, _)| *index);
        if !map.is_empty() || items.iter().zip(1..).any(|((index, _), expected)| *index != expected) {
            return Err(not_json("a list with gaps or with named fields"));
        }
        Ok(items.into_iter().map(|(_, item)| item).collect())
    }
}

fn not_json(what: &str) -> mlua::Error {
    mlua::Error::runtime(format!("the result has {what}, which JSON can't hold"))
}
