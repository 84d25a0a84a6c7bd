//! Runs one program for many objects or changes, under one budget.

use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;
use windlass_core::change::Change;

use super::functions::Patterns;
use super::tree::{BindKind, Join, Loop, LoopKind, Node, Op, Program, Slot, Tree, Variable};
use super::value::{List, Map, Text, Val, change_field};
use super::{Budget, Failure, Outcome, fail, library, lists, mismatch};

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub app: &'a Value,
    pub cluster: &'a Value,
    pub old_app: Option<&'a Value>,
    pub objects: &'a [Value],
    pub requests: Option<&'a Value>,
    pub changes: &'a [Change],
}

#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Object(&'a Value),
    Change(&'a Change),
}

pub struct Machine<'a> {
    program: &'a Program,
    inputs: Inputs<'a>,
    subject: Subject<'a>,
    budget: Budget,
    values: Vec<Option<Outcome<Val<'a>>>>,
    indexes: HashMap<Slot, Rc<Index<'a>>>,
    patterns: Patterns,
}

/// The positions in a list, by the text that a key has there.
#[derive(Default)]
struct Index<'a> {
    by_text: HashMap<Text<'a>, Vec<usize>>,
    /// Where the key fails. A loop visits these too, so that it fails as it would without an index.
    failing: Vec<usize>,
}

impl<'a> Index<'a> {
    fn at(&self, text: &Text<'a>) -> &[usize] {
        self.by_text.get(text).map_or(&[], Vec::as_slice)
    }

    /// In the list's order.
    fn candidates(&self, text: &Text<'a>) -> impl Iterator<Item = usize> {
        let (mut equal, mut failing) = (self.at(text).iter().peekable(), self.failing.iter().peekable());
        std::iter::from_fn(move || {
            let next_equal = equal.peek().copied();
            failing.next_if(|at| next_equal.is_none_or(|equal| *at < equal)).or_else(|| equal.next()).copied()
        })
    }
}

impl<'a> Machine<'a> {
    pub fn new(program: &'a Program, inputs: Inputs<'a>, steps: u64) -> Self {
        Self {
            program,
            inputs,
            subject: Subject::Object(inputs.app),
            budget: Budget(steps),
            values: vec![None; program.slots],
            indexes: HashMap::new(),
            patterns: Patterns::default(),
        }
    }

    pub fn holds_for(&mut self, subject: Subject<'a>) -> Outcome<bool> {
        self.subject = subject;
        self.truth(&self.program.root)
    }

    fn truth(&mut self, node: &'a Node) -> Outcome<bool> {
        match self.evaluate(node)? {
            Val::Bool(truth) => Ok(truth),
            other => fail(format!("a condition is of type {}, not bool", other.type_name())),
        }
    }

    fn evaluate(&mut self, node: &'a Node) -> Outcome<Val<'a>> {
        self.budget.spend(1)?;
        let Some(slot) = node.kept else { return self.compute(&node.op) };
        if self.values[slot].is_none() {
            self.values[slot] = Some(self.compute(&node.op));
        }
        self.read(slot)
    }

    fn read(&self, slot: Slot) -> Outcome<Val<'a>> {
        self.values[slot].clone().unwrap_or(Ok(Val::Null))
    }

    fn compute(&mut self, op: &'a Op) -> Outcome<Val<'a>> {
        match op {
            Op::Text(text) => Ok(text.as_str().into()),
            Op::Literal(literal) => library::import(literal, &mut self.budget),
            Op::Type(name) => Ok(Val::Type(name)),
            Op::Variable(variable) => Ok(self.variable(*variable)),
            Op::Local(slot) => self.read(*slot),
            Op::Get { from, key, is_optional } => self.get(from, key, *is_optional),
            Op::Has { from, key } => {
                self.get(from, key, true).map(|found| Val::Bool(matches!(found, Val::Optional(Some(_)))))
            }
            Op::List(items) => self.list(items),
            Op::Map(entries) => self.map(entries),
            Op::Logic { decided_by, left, right } => self.logic(*decided_by, left, right).map(Val::Bool),
            Op::Choose { condition, then, otherwise } => {
                self.truth(condition).and_then(|truth| self.evaluate(if truth { then } else { otherwise }))
            }
            Op::Or { optional, fallback, unwraps } => self.or(optional, fallback, *unwraps),
            Op::In { item, collection, index } => self.contains(item, collection, *index).map(Val::Bool),
            Op::Bind { kind, value, local, body } => self.bind(*kind, value, *local, body),
            Op::Loop(each) => self.repeat(each),
            Op::Call(function, arguments) => {
                let arguments: Outcome<Vec<_>> = arguments.iter().map(|argument| self.evaluate(argument)).collect();
                function.call(&arguments?, &mut self.budget, &mut self.patterns)
            }
        }
    }

    fn variable(&self, variable: Variable) -> Val<'a> {
        match (variable, self.subject) {
            (Variable::App, _) => self.inputs.app.into(),
            (Variable::Cluster, _) => self.inputs.cluster.into(),
            (Variable::OldApp, _) => self.inputs.old_app.into(),
            (Variable::Objects, _) => Val::List(List::Json(self.inputs.objects)),
            (Variable::Requests, _) => self.inputs.requests.into(),
            (Variable::Changes, _) => Val::List(List::Changes(self.inputs.changes)),
            (_, Subject::Object(object)) => object.into(),
            (_, Subject::Change(change)) => change_field(change, variable.name()).unwrap_or(Val::Null),
        }
    }

    /// As in CEL, an error on one side counts only if the other side does not decide.
    fn logic(&mut self, decided_by: bool, left: &'a Node, right: &'a Node) -> Outcome<bool> {
        match self.truth(left) {
            Ok(truth) if truth == decided_by => Ok(truth),
            left => match self.truth(right) {
                Ok(truth) if truth == decided_by => Ok(truth),
                Err(Failure::Cost) => Err(Failure::Cost),
                right => left.and(right),
            },
        }
    }

    fn get(&mut self, from: &'a Node, key_node: &'a Node, is_optional: bool) -> Outcome<Val<'a>> {
        let (container, is_optional) = match self.evaluate(from)? {
            Val::Optional(None) => return Ok(Val::Optional(None)),
            Val::Optional(Some(inner)) => ((*inner).clone(), true),
            plain => (plain, is_optional),
        };
        let key = self.evaluate(key_node)?;
        let found = match (&container, &key) {
            (Val::Map(map), _) => map.get(&key, &mut self.budget)?,
            (Val::List(list), Val::Int(at)) => usize::try_from(*at).ok().and_then(|at| list.get(at)),
            (Val::List(list), Val::Uint(at)) => usize::try_from(*at).ok().and_then(|at| list.get(at)),
            _ => None,
        };
        match (found, &key_node.op, &container) {
            (found, ..) if is_optional => Ok(Val::optional(found)),
            (Some(found), ..) => Ok(found),
            (None, Op::Text(name), Val::Map(_)) => fail(format!("no such key {name:?}; test with has(), or use .?")),
            (None, Op::Text(name), Val::Null) => fail(format!("null has no key {name:?}")),
            (None, _, Val::Map(_)) => fail("no such key"),
            (None, _, Val::List(_)) if matches!(key, Val::Int(_) | Val::Uint(_)) => fail("an index is out of range"),
            _ => mismatch("[]", &[container, key]),
        }
    }

    fn unwrapped(&mut self, node: &'a Node, is_optional: bool) -> Outcome<Option<Val<'a>>> {
        match self.evaluate(node)? {
            value if !is_optional => Ok(Some(value)),
            Val::Optional(value) => Ok(value.as_deref().cloned()),
            other => fail(format!("an optional value is needed, not one of type {}", other.type_name())),
        }
    }

    fn or(&mut self, optional: &'a Node, fallback: &'a Node, unwraps: bool) -> Outcome<Val<'a>> {
        match self.unwrapped(optional, true)? {
            Some(value) => Ok(if unwraps { value } else { Val::optional(Some(value)) }),
            None => self.evaluate(fallback),
        }
    }

    fn list(&mut self, items: &'a [(Tree, bool)]) -> Outcome<Val<'a>> {
        let mut values = Vec::new();
        for (item, is_optional) in items {
            values.extend(self.unwrapped(item, *is_optional)?);
        }
        Ok(values.into())
    }

    fn map(&mut self, entries: &'a [(Tree, Tree, bool)]) -> Outcome<Val<'a>> {
        let mut made: Vec<(Val<'a>, Val<'a>)> = Vec::new();
        for (key, value, is_optional) in entries {
            let key = self.evaluate(key)?;
            for (earlier, _) in &made {
                if earlier.equals(&key, &mut self.budget)? {
                    return fail("a map has the same key twice");
                }
            }
            made.extend(self.unwrapped(value, *is_optional)?.map(|value| (key, value)));
        }
        Ok(Val::Map(Map::Made(made.into())))
    }

    fn bind(&mut self, kind: BindKind, value: &'a Node, local: Slot, body: &'a Node) -> Outcome<Val<'a>> {
        if kind == BindKind::Plain {
            // An error counts only where the variable is read.
            self.values[local] = Some(self.evaluate(value));
            return self.evaluate(body);
        }
        let Some(value) = self.unwrapped(value, true)? else { return Ok(Val::Optional(None)) };
        self.values[local] = Some(Ok(value));
        self.unwrapped(body, kind == BindKind::OptFlatMap).map(Val::optional)
    }

    fn contains(&mut self, item: &'a Node, collection: &'a Node, index: Option<Slot>) -> Outcome<bool> {
        match (self.evaluate(item)?, self.evaluate(collection)?, index) {
            (Val::Text(text), Val::List(list), Some(slot)) => {
                self.budget.spend_on_bytes(text.len())?;
                Ok(self.index(slot, &list, None)?.by_text.contains_key(&text))
            }
            (item, Val::List(list), _) => list.contains(&item, &mut self.budget),
            (item, Val::Map(map), _) => Ok(map.get(&item, &mut self.budget)?.is_some()),
            (item, collection, _) => mismatch("in", &[item, collection]),
        }
    }

    /// Without a `key` and the variable that it reads, each item is its own key.
    fn index(&mut self, slot: Slot, list: &List<'a>, key: Option<(Slot, &'a Node)>) -> Outcome<Rc<Index<'a>>> {
        if let Some(known) = self.indexes.get(&slot) {
            return Ok(known.clone());
        }
        let mut index = Index::default();
        for (at, item) in list.iter().enumerate() {
            let key = match key {
                Some((local, key)) => {
                    self.values[local] = Some(Ok(item));
                    self.evaluate(key)
                }
                None => Ok(item),
            };
            self.budget.spend(1)?;
            match key {
                Ok(Val::Text(text)) => {
                    self.budget.spend_on_bytes(text.len())?;
                    index.by_text.entry(text).or_default().push(at);
                }
                Ok(_) => {}
                Err(_) => index.failing.push(at),
            }
        }
        Ok(self.indexes.entry(slot).or_insert(Rc::new(index)).clone())
    }

    /// The join that leaves the fewest items to visit.
    fn narrowest(&mut self, each: &'a Loop, list: &List<'a>) -> Outcome<Option<(Rc<Index<'a>>, Text<'a>)>> {
        let mut usable = Vec::new();
        for Join { key, wanted, index } in &each.joins {
            if let Ok(Val::Text(text)) = self.evaluate(wanted) {
                self.budget.spend_on_bytes(text.len())?;
                usable.push((self.index(*index, list, Some((each.first, key)))?, text));
            }
        }
        Ok(usable.into_iter().min_by_key(|(index, text)| index.at(text).len() + index.failing.len()))
    }

    fn repeat(&mut self, each: &'a Loop) -> Outcome<Val<'a>> {
        match self.evaluate(&each.range)? {
            Val::Map(map) => {
                let entries = map.entries(&mut self.budget)?;
                self.visit(each, &mut entries.into_iter())
            }
            Val::List(list) if each.second.is_some() => {
                self.visit(each, &mut list.iter().enumerate().map(|(at, item)| (Val::count(at), item)))
            }
            Val::List(list) => match self.narrowest(each, &list)? {
                Some((index, text)) => {
                    self.visit(each, &mut index.candidates(&text).filter_map(|at| Some((list.get(at)?, Val::Null))))
                }
                None => self.visit(each, &mut list.iter().map(|item| (item, Val::Null))),
            },
            other => fail(format!("a loop needs a list or a map, not a value of type {}", other.type_name())),
        }
    }

    fn visit(&mut self, each: &'a Loop, items: &mut dyn Iterator<Item = (Val<'a>, Val<'a>)>) -> Outcome<Val<'a>> {
        let (mut passed, mut keys, mut failure) = (Vec::new(), Vec::new(), None);
        for (first, second) in items {
            self.budget.spend(1)?;
            self.values[each.first] = Some(Ok(first.clone()));
            if let Some(slot) = each.second {
                self.values[slot] = Some(Ok(second));
            }
            let passes = each.condition.as_ref().map_or(Ok(true), |condition| self.truth(condition));
            match (each.kind, passes) {
                (LoopKind::All, Ok(false)) => return Ok(Val::Bool(false)),
                (LoopKind::Exists, Ok(true)) => return Ok(Val::Bool(true)),
                (LoopKind::All | LoopKind::Exists, Err(error @ Failure::Error(_))) => failure = failure.or(Some(error)),
                (_, Err(error)) => return Err(error),
                (LoopKind::All, _) | (_, Ok(false)) => {}
                (kind, Ok(true)) => match &each.transform {
                    Some(key) if kind == LoopKind::SortBy => keys.push((self.evaluate(key)?, first)),
                    Some(transform) => passed.push(self.evaluate(transform)?),
                    None => passed.push(first),
                },
            }
        }
        match each.kind {
            LoopKind::All | LoopKind::Exists => failure.map_or(Ok(Val::Bool(each.kind == LoopKind::All)), Err),
            LoopKind::ExistsOne => Ok(Val::Bool(passed.len() == 1)),
            LoopKind::Collect => Ok(passed.into()),
            LoopKind::SortBy => lists::sort(keys, &mut self.budget),
        }
    }
}
