//! Runs a parsed template.

use gotmpl::parse::{BranchNode, Expr, ListNode, Node, Number, PipeNode, SmolStr};
use windlass_core::applicationset::shield::Shield;
use windlass_core::applicationset::template::MAX_RENDERED_BYTES;

use crate::budget::{Budget, MAX_DEPTH};
use crate::program::Program;
use crate::value::Value;
use crate::{Engine, MissingKey, Result, functions, methods};

pub fn run(
    engine: &Engine,
    program: &Program,
    root: &Value,
    budget: &Budget,
    shield: Option<&mut Shield>,
) -> Result<String> {
    let variables = vec![("$", root.clone())];
    let mut run =
        Run { engine, program, budget, shield, variables, output: String::new(), written: 0, depth: 0, line: 1 };
    match run.list(&program.body, root) {
        Ok(_) => Ok(run.output),
        Err(reason) if run.line > 1 => Err(format!("line {}: {reason}", run.line)),
        Err(reason) => Err(reason),
    }
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
}

struct Run<'a, 's> {
    engine: &'a Engine,
    program: &'a Program,
    budget: &'a Budget,
    shield: Option<&'s mut Shield>,
    /// Innermost last.
    variables: Vec<(&'a str, Value)>,
    output: String,
    /// Counts the text that the shield holds, too.
    written: usize,
    depth: usize,
    line: usize,
}

impl<'a> Run<'a, '_> {
    fn list(&mut self, list: &'a ListNode, dot: &Value) -> Result<Flow> {
        self.budget.steps(1)?;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("templates and blocks are nested more than {MAX_DEPTH} deep"));
        }
        let mut flow = Flow::Next;
        for node in &list.nodes {
            flow = self.node(node, dot)?;
            if flow != Flow::Next {
                break;
            }
        }
        self.depth -= 1;
        Ok(flow)
    }

    fn node(&mut self, node: &'a Node, dot: &Value) -> Result<Flow> {
        self.budget.steps(1)?;
        let scope = self.variables.len();
        let flow = match node {
            Node::Text(text) => return self.write(&text.text, false),
            Node::Action(action) => {
                let value = self.declare(&action.pipe, dot)?;
                return if action.pipe.decl.is_empty() { self.print(&value) } else { Ok(Flow::Next) };
            }
            Node::List(list) => self.list(list, dot)?,
            Node::If(branch) | Node::With(branch) => {
                let value = self.declare(&branch.pipe, dot)?;
                match (value.is_true(), node) {
                    (true, Node::With(_)) => self.list(&branch.body, &value)?,
                    (true, _) => self.list(&branch.body, dot)?,
                    (false, _) => self.otherwise(branch, dot)?,
                }
            }
            Node::Range(branch) => self.range(branch, dot)?,
            Node::Template(call) => {
                let body = self.program.named.get(call.name.as_str());
                let body = body.ok_or_else(|| format!("template {:?} is not defined", call.name.as_str()))?;
                let dot = call.pipe.as_ref().map(|pipe| self.declare(pipe, dot)).transpose()?.unwrap_or_default();
                let outer = std::mem::replace(&mut self.variables, vec![("$", dot.clone())]);
                self.list(body, &dot)?;
                self.variables = outer;
                Flow::Next
            }
            Node::Define(_) => Flow::Next,
            Node::Break(_) => Flow::Break,
            Node::Continue(_) => Flow::Continue,
        };
        self.variables.truncate(scope);
        Ok(flow)
    }

    fn otherwise(&mut self, branch: &'a BranchNode, dot: &Value) -> Result<Flow> {
        branch.else_body.as_ref().map_or(Ok(Flow::Next), |body| self.list(body, dot))
    }

    fn range(&mut self, branch: &'a BranchNode, dot: &Value) -> Result<Flow> {
        let over = self.pipe(&branch.pipe, dot)?;
        let rounds: Box<dyn Iterator<Item = (Value, Value)>> = match &over {
            Value::Nil => Box::new(std::iter::empty()),
            Value::Int(count) => Box::new((0..*count).map(|index| (index.into(), index.into()))),
            Value::List(items) => Box::new((0..).map(Value::Int).zip(items.iter().cloned())),
            Value::Map(dict) => {
                self.budget.steps(over.length().unwrap_or_default())?;
                Box::new(dict.pairs().into_iter().map(|(key, value)| (Value::Text(key), value)))
            }
            other => return Err(format!("range can't iterate over a {}", other.kind())),
        };
        let (scope, mut ran) = (self.variables.len(), false);
        for (key, item) in rounds {
            ran = true;
            for (name, value) in branch.pipe.decl.iter().rev().zip([item.clone(), key]) {
                self.bind(name, value, branch.pipe.is_assign)?;
            }
            let flow = self.list(&branch.body, &item)?;
            self.variables.truncate(scope);
            if flow == Flow::Break {
                break;
            }
        }
        if ran { Ok(Flow::Next) } else { self.otherwise(branch, dot) }
    }

    fn print(&mut self, value: &Value) -> Result<Flow> {
        self.budget.walk(value)?;
        match value {
            Value::Nil => self.write("<no value>", false),
            other => self.write(&other.to_string(), other.is_suspect()),
        }
    }

    fn write(&mut self, text: &str, suspect: bool) -> Result<Flow> {
        self.budget.text(1, text.len())?;
        self.written += text.len();
        if self.written > MAX_RENDERED_BYTES {
            return Err(format!("the result is longer than {MAX_RENDERED_BYTES} bytes"));
        }
        match &mut self.shield {
            Some(shield) if suspect => shield.write(text, &mut self.output),
            _ => self.output.push_str(text),
        }
        Ok(Flow::Next)
    }

    fn variable(&mut self, name: &str) -> Result<&mut Value> {
        self.budget.text(1, self.variables.len())?;
        let found = self.variables.iter_mut().rev().find(|(known, _)| *known == name);
        found.map(|(_, value)| value).ok_or_else(|| format!("undefined variable {name}"))
    }

    fn bind(&mut self, name: &'a str, value: Value, is_assignment: bool) -> Result<()> {
        if is_assignment {
            *self.variable(name)? = value;
        } else {
            self.variables.push((name, value));
        }
        Ok(())
    }

    fn declare(&mut self, pipe: &'a PipeNode, dot: &Value) -> Result<Value> {
        let value = self.pipe(pipe, dot)?;
        pipe.decl.iter().try_for_each(|name| self.bind(name, value.clone(), pipe.is_assign))?;
        Ok(value)
    }

    fn pipe(&mut self, pipe: &'a PipeNode, dot: &Value) -> Result<Value> {
        self.line = pipe.pos.line;
        let mut piped = None;
        for command in &pipe.commands {
            piped = Some(match (command.args.as_slice(), piped) {
                ([Expr::Identifier(_, name), arguments @ ..], piped) => self.call(name, arguments, piped, dot)?,
                ([only], None) => self.expression(only, dot)?,
                ([method, arguments @ ..], piped) => self.call_method(method, arguments, piped, dot)?,
                ([], _) => Value::Nil,
            });
        }
        Ok(piped.unwrap_or_default())
    }

    fn call(&mut self, name: &str, arguments: &'a [Expr], piped: Option<Value>, dot: &Value) -> Result<Value> {
        let stops_at = match name {
            "and" => Some(false),
            "or" => Some(true),
            _ => None,
        };
        let mut values = Vec::with_capacity(arguments.len() + 1);
        for argument in arguments {
            let value = self.expression(argument, dot)?;
            if stops_at == Some(value.is_true()) {
                return Ok(value);
            }
            values.push(value);
        }
        values.extend(piped);
        match stops_at {
            Some(_) => values.pop().ok_or_else(|| format!("{name} needs an argument")),
            None => functions::call(name, &values, self.engine, self.budget, self.shield.is_some()),
        }
    }

    fn call_method(
        &mut self,
        method: &'a Expr,
        arguments: &'a [Expr],
        piped: Option<Value>,
        dot: &Value,
    ) -> Result<Value> {
        let (start, names): (_, &[SmolStr]) = match method {
            Expr::Field(_, names) => (dot.clone(), names),
            Expr::Variable(_, variable, names) => (self.variable(variable)?.clone(), names),
            Expr::Chain(_, inner, names) => (self.expression(inner, dot)?, names),
            _ => (Value::Nil, &[]),
        };
        let (name, path) = names.split_last().ok_or(methods::NO_FUNCTION)?;
        let receiver = self.fields(start, path)?;
        let values = arguments.iter().map(|argument| self.expression(argument, dot)).chain(piped.map(Ok));
        let values: Vec<Value> = values.collect::<Result<_>>()?;
        methods::call(&receiver, name, &values, self.budget)
    }

    fn expression(&mut self, expression: &'a Expr, dot: &Value) -> Result<Value> {
        self.budget.steps(1)?;
        Ok(match expression {
            Expr::Dot(_) => dot.clone(),
            Expr::Nil(_) => Value::Nil,
            Expr::Bool(_, truth) => Value::Bool(*truth),
            Expr::String(_, text) => {
                self.budget.text(1, text.len())?;
                Value::Markup((**text).into())
            }
            Expr::Number(_, Number::Int(number)) => Value::Int(*number),
            Expr::Number(_, Number::Float(number)) => Value::Float(*number),
            Expr::Number(_, Number::Uint(number)) => return Err(format!("{number} overflows int")),
            Expr::Identifier(_, name) => self.call(name, &[], None, dot)?,
            Expr::Pipe(_, pipe) => self.declare(pipe, dot)?,
            Expr::Field(_, names) => self.fields(dot.clone(), names)?,
            Expr::Variable(_, variable, names) => {
                let value = self.variable(variable)?.clone();
                self.fields(value, names)?
            }
            Expr::Chain(_, inner, names) => {
                let value = self.expression(inner, dot)?;
                self.fields(value, names)?
            }
        })
    }

    /// Go lets a chain run on past a key that is missing, but not past one that is there and holds nil.
    fn fields(&self, mut value: Value, names: &[SmolStr]) -> Result<Value> {
        self.budget.steps(names.len())?;
        let missing_key = self.engine.missing_key;
        for (place, name) in names.iter().map(SmolStr::as_str).enumerate() {
            value = match &value {
                Value::Map(dict) => match (dict.get(name), missing_key) {
                    (Some(field), _) => field,
                    (None, MissingKey::Invalid) => return Ok(Value::Nil),
                    (None, MissingKey::Zero) => dict.zero(),
                    (None, MissingKey::Error) => return Err(format!("map has no entry for key {name:?}")),
                },
                Value::Time(_) | Value::Duration(_) => methods::call(&value, name, &[], self.budget)?,
                Value::Nil if place == 0 && missing_key != MissingKey::Error => return Ok(Value::Nil),
                Value::Nil => return Err(format!("nil pointer evaluating .{name}")),
                other => return Err(format!("can't evaluate field {name} in a {}", other.kind())),
            };
        }
        Ok(value)
    }
}
