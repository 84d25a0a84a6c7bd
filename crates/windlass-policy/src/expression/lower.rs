//! From source text to a [`Program`]: resolves names, expands macros, and finds what need be computed only once.

use std::sync::Arc;

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};

use super::functions::Function;
use super::tree::{BindKind, Join, Loop, LoopKind, Node, Op, Program, Slot, Tree, Variable};

const MAX_SOURCE_BYTES: usize = 8192;
const MAX_NESTING: u16 = 32;
const MAX_HEIGHT: usize = 100;
const MAX_SCOPES: usize = 32;

/// At the nesting limit, the generated parser can need more stack than a runtime's thread has.
const PARSER_STACK_BYTES: usize = 32 << 20;

const SUBJECT: u64 = 1;
const TYPES: [&str; 11] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "optional_type", "string", "type", "uint"];

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("it is empty")]
    Empty,
    #[error("it is longer than {MAX_SOURCE_BYTES} bytes")]
    TooLong,
    #[error("it is nested too deeply")]
    TooDeep,
    #[error("line {line}, column {column}: {message}")]
    Syntax { line: isize, column: isize, message: String },
    #[error("there is no variable {name:?}; this stage has {known}")]
    UnknownVariable { name: String, known: String },
    #[error("there is no function {0:?}")]
    UnknownFunction(String),
    #[error("{0} needs the name of a variable first")]
    NoVariable(String),
    #[error("has() needs a field, as in has(object.spec)")]
    NoField,
    #[error("messages cannot be built; use a map")]
    Message,
    #[error("the parser could not run")]
    Parser,
}

type Lowered = Result<Tree, CompileError>;

impl Program {
    pub fn compile(source: &str, variables: &[Variable]) -> Result<Self, CompileError> {
        if source.trim().is_empty() {
            return Err(CompileError::Empty);
        }
        if source.len() > MAX_SOURCE_BYTES {
            return Err(CompileError::TooLong);
        }
        let parsed = std::thread::scope(|scope| {
            let parser = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
            parser.spawn_scoped(scope, || parse(source)).ok()?.join().ok()
        });
        let parsed = parsed.unwrap_or(Err(CompileError::Parser))?;
        let mut lowering = Lowering { variables, scopes: Vec::new(), slots: 0, reads_requests: false };
        let root = lowering.lower(&parsed)?;
        Ok(Self { root, slots: lowering.slots, reads_requests: lowering.reads_requests })
    }
}

fn parse(source: &str) -> Result<IdedExpr, CompileError> {
    // An environment without macros leaves them as calls.
    let parser = cel::Env::default().parser().max_recursion_depth(MAX_NESTING).enable_ident_escape_syntax(true);
    parser.parse(source).map_err(|errors| {
        let ((line, column), message) =
            errors.errors.into_iter().next().map(|first| (first.pos, first.msg)).unwrap_or_default();
        CompileError::Syntax { line, column, message }
    })
}

struct Lowering<'a> {
    variables: &'a [Variable],
    /// The names that macros have bound, the innermost last.
    scopes: Vec<(String, Tree)>,
    slots: usize,
    reads_requests: bool,
}

impl Lowering<'_> {
    fn slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    /// Variables that the node itself binds have left the scope by now, and so no longer count.
    fn node(&mut self, op: Op) -> Lowered {
        let children = children(&op);
        let in_scope = (2 << self.scopes.len()) - 1;
        let varies = children.iter().fold(0, |all, child| all | child.varies) & in_scope;
        let height = 1 + children.iter().map(|child| child.height).max().unwrap_or(0);
        if height > MAX_HEIGHT {
            return Err(CompileError::TooDeep);
        }
        let kept = (varies == 0 && !matches!(op, Op::Text(_))).then(|| self.slot());
        Ok(Arc::new(Node { op, varies, height, kept }))
    }

    fn lower(&mut self, expression: &IdedExpr) -> Lowered {
        let op = match &expression.expr {
            Expr::Ident(name) => return self.name(name),
            Expr::Call(call) => self.call(call)?,
            Expr::Literal(literal) => literal_op(literal),
            Expr::Select(select) => Op::Get {
                from: self.lower(&select.operand)?,
                key: self.node(Op::Text(select.field.clone()))?,
                is_optional: false,
            },
            Expr::List(list) => {
                let items = self.lower_all(&list.elements)?.into_iter().enumerate();
                Op::List(items.map(|(at, item)| (item, list.optional_indices.contains(&at))).collect())
            }
            Expr::Map(map) => {
                let mut entries = Vec::new();
                for entry in &map.entries {
                    let EntryExpr::MapEntry(entry) = &entry.expr else { return Err(CompileError::Message) };
                    entries.push((self.lower(&entry.key)?, self.lower(&entry.value)?, entry.optional));
                }
                Op::Map(entries)
            }
            Expr::Struct(_) | Expr::Comprehension(_) | Expr::Unspecified => return Err(CompileError::Message),
        };
        self.node(op)
    }

    fn lower_all<'e>(
        &mut self,
        expressions: impl IntoIterator<Item = &'e IdedExpr>,
    ) -> Result<Vec<Tree>, CompileError> {
        expressions.into_iter().map(|expression| self.lower(expression)).collect()
    }

    fn name(&mut self, name: &str) -> Lowered {
        if let Some((_, bound)) = self.scopes.iter().rev().find(|(own, _)| own == name) {
            return Ok(bound.clone());
        }
        if let Some(&variable) = self.variables.iter().find(|variable| variable.name() == name) {
            self.reads_requests |= variable == Variable::Requests;
            let varies =
                if matches!(variable, Variable::Verb | Variable::Object | Variable::OldObject) { SUBJECT } else { 0 };
            return Ok(Arc::new(Node { op: Op::Variable(variable), varies, height: 1, kept: None }));
        }
        if let Some(known) = TYPES.into_iter().find(|known| *known == name) {
            return self.node(Op::Type(known));
        }
        let known: Vec<&str> = self.variables.iter().map(|variable| variable.name()).collect();
        Err(CompileError::UnknownVariable { name: name.into(), known: known.join(", ") })
    }

    fn call(&mut self, call: &CallExpr) -> Result<Op, CompileError> {
        let name = call.func_name.as_str();
        let Some(target) = call.target.as_deref() else { return self.global_call(name, &call.args) };
        if let Expr::Ident(prefix) = &target.expr
            && !self.scopes.iter().any(|(own, _)| own == prefix)
        {
            if let ("cel", "bind", [variable, value, body]) = (prefix.as_str(), name, call.args.as_slice()) {
                return self.bind(BindKind::Plain, name, variable, value, body);
            }
            if let Some(function) = Function::named(&format!("{prefix}.{name}"), false) {
                return Ok(Op::Call(function, self.lower_all(&call.args)?));
            }
        }
        use LoopKind::{All, Collect, Exists, ExistsOne, SortBy};
        let (kind, variables, condition, transform) = match (name, call.args.as_slice()) {
            ("all", [variables @ .., condition]) => (All, variables, Some(condition), None),
            ("exists", [variables @ .., condition]) => (Exists, variables, Some(condition), None),
            ("exists_one" | "existsOne", [variables @ .., condition]) => (ExistsOne, variables, Some(condition), None),
            ("filter", [_, condition]) => (Collect, &call.args[..1], Some(condition), None),
            ("map", [_, transform]) => (Collect, &call.args[..1], None, Some(transform)),
            ("map", [_, condition, transform]) => (Collect, &call.args[..1], Some(condition), Some(transform)),
            ("transformList", [_, _, transform]) => (Collect, &call.args[..2], None, Some(transform)),
            ("transformList", [_, _, condition, transform]) => {
                (Collect, &call.args[..2], Some(condition), Some(transform))
            }
            ("sortBy", [_, key]) => (SortBy, &call.args[..1], None, Some(key)),
            ("optMap", [variable, body]) => return self.bind(BindKind::OptMap, name, variable, target, body),
            ("optFlatMap", [variable, body]) => return self.bind(BindKind::OptFlatMap, name, variable, target, body),
            ("or" | "orValue", [fallback]) => {
                return Ok(Op::Or {
                    optional: self.lower(target)?,
                    fallback: self.lower(fallback)?,
                    unwraps: name == "orValue",
                });
            }
            _ => {
                let function = Function::named(name, true).ok_or_else(|| CompileError::UnknownFunction(name.into()))?;
                return Ok(Op::Call(function, self.lower_all([target].into_iter().chain(&call.args))?));
            }
        };
        let range = self.lower(target)?;
        let outer = self.scopes.len();
        let (first, second) = match variables {
            [only] => (self.declare(name, only)?, None),
            [first, second] => (self.declare(name, first)?, Some(self.declare(name, second)?)),
            _ => return Err(CompileError::NoVariable(name.into())),
        };
        let condition = condition.map(|condition| self.lower(condition)).transpose()?;
        let transform = transform.map(|transform| self.lower(transform)).transpose()?;
        self.scopes.truncate(outer);
        let mut joins = Vec::new();
        if let Some(condition) = condition.as_ref().filter(|_| kind != All && second.is_none() && range.varies == 0) {
            self.find_joins(condition, 2 << outer, &mut joins);
        }
        Ok(Op::Loop(Loop { kind, range, first, second, condition, transform, joins }))
    }

    fn global_call(&mut self, name: &str, arguments: &[IdedExpr]) -> Result<Op, CompileError> {
        let arguments = self.lower_all(arguments)?;
        Ok(match (name, arguments.as_slice()) {
            (operators::HAS, [argument]) => match &argument.op {
                Op::Get { from, key, .. } if matches!(key.op, Op::Text(_)) => {
                    Op::Has { from: from.clone(), key: key.clone() }
                }
                _ => return Err(CompileError::NoField),
            },
            (operators::LOGICAL_AND | operators::LOGICAL_OR, [left, right]) => {
                Op::Logic { decided_by: name == operators::LOGICAL_OR, left: left.clone(), right: right.clone() }
            }
            (operators::CONDITIONAL, [condition, then, otherwise]) => {
                Op::Choose { condition: condition.clone(), then: then.clone(), otherwise: otherwise.clone() }
            }
            (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [from, key]) => {
                Op::Get { from: from.clone(), key: key.clone(), is_optional: name != operators::INDEX }
            }
            (operators::IN, [item, collection]) => {
                let index = (collection.varies == 0).then(|| self.slot());
                Op::In { item: item.clone(), collection: collection.clone(), index }
            }
            _ => Op::Call(
                Function::named(name, false).ok_or_else(|| CompileError::UnknownFunction(name.into()))?,
                arguments,
            ),
        })
    }

    fn declare(&mut self, macro_name: &str, variable: &IdedExpr) -> Result<Slot, CompileError> {
        let Expr::Ident(name) = &variable.expr else { return Err(CompileError::NoVariable(macro_name.into())) };
        if self.scopes.len() == MAX_SCOPES {
            return Err(CompileError::TooDeep);
        }
        let slot = self.slot();
        let local = Node { op: Op::Local(slot), varies: 2 << self.scopes.len(), height: 1, kept: None };
        self.scopes.push((name.clone(), Arc::new(local)));
        Ok(slot)
    }

    fn bind(
        &mut self,
        kind: BindKind,
        name: &str,
        variable: &IdedExpr,
        value: &IdedExpr,
        body: &IdedExpr,
    ) -> Result<Op, CompileError> {
        let value = self.lower(value)?;
        let local = self.declare(name, variable)?;
        if let Some((_, bound)) = self.scopes.last_mut().filter(|_| kind == BindKind::Plain && value.varies == 0) {
            // What is computed from a constant is then seen to be constant too.
            *bound = value.clone();
        }
        let body = self.lower(body)?;
        self.scopes.pop();
        Ok(Op::Bind { kind, value, local, body })
    }

    fn find_joins(&mut self, condition: &Node, item: u64, joins: &mut Vec<Join>) {
        match &condition.op {
            Op::Logic { decided_by: false, left, right } if condition.varies & item != 0 => {
                self.find_joins(left, item, joins);
                self.find_joins(right, item, joins);
            }
            Op::Call(Function::Equals(true), sides) => {
                if let Some(key) = sides.iter().find(|side| side.varies == item)
                    && let Some(wanted) = sides.iter().find(|side| side.varies & item == 0)
                {
                    joins.push(Join { key: key.clone(), wanted: wanted.clone(), index: self.slot() });
                }
            }
            _ => {}
        }
    }
}

fn literal_op(literal: &LiteralValue) -> Op {
    Op::Literal(match literal {
        LiteralValue::String(text) => return Op::Text(text.inner().to_owned()),
        LiteralValue::Boolean(truth) => cel::Value::Bool(*truth.inner()),
        LiteralValue::Bytes(bytes) => cel::Value::Bytes(Arc::new(bytes.inner().to_vec())),
        LiteralValue::Double(number) => cel::Value::Float(*number.inner()),
        LiteralValue::Int(number) => cel::Value::Int(*number.inner()),
        LiteralValue::UInt(number) => cel::Value::UInt(*number.inner()),
        LiteralValue::Null => cel::Value::Null,
    })
}

fn children(op: &Op) -> Vec<&Tree> {
    match op {
        Op::Text(_) | Op::Literal(_) | Op::Type(_) | Op::Variable(_) | Op::Local(_) => Vec::new(),
        Op::Get { from: a, key: b, .. }
        | Op::Has { from: a, key: b }
        | Op::Logic { left: a, right: b, .. }
        | Op::Or { optional: a, fallback: b, .. }
        | Op::In { item: a, collection: b, .. }
        | Op::Bind { value: a, body: b, .. } => vec![a, b],
        Op::Choose { condition, then, otherwise } => vec![condition, then, otherwise],
        Op::List(items) => items.iter().map(|(item, _)| item).collect(),
        Op::Map(entries) => entries.iter().flat_map(|(key, value, _)| [key, value]).collect(),
        Op::Loop(each) => [&each.range].into_iter().chain(&each.condition).chain(&each.transform).collect(),
        Op::Call(_, arguments) => arguments.iter().collect(),
    }
}
