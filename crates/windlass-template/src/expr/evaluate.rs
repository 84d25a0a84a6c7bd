//! Walks a parsed expression.

use std::collections::BTreeMap;

use super::{Access, Expression, Fault, Node, Outcome, Step, builtins, operators};
use crate::methods;
use crate::scope::Scope;
use crate::value::Value;

pub fn evaluate(expression: &Expression, scope: &Scope) -> Outcome {
    Run { scope, locals: Vec::new() }.node(&expression.0)
}

struct Run<'a> {
    scope: &'a Scope,
    /// Innermost last.
    locals: Vec<(&'a str, Value)>,
}

fn truth(value: &Value) -> Outcome<bool> {
    match value {
        Value::Bool(truth) => Ok(*truth),
        other => Err(Fault::about([other], format!("a {} is neither true nor false", other.type_name()))),
    }
}

impl<'a> Run<'a> {
    fn node(&mut self, node: &'a Node) -> Outcome {
        let budget = &self.scope.budget;
        budget.steps(1)?;
        Ok(match node {
            Node::Nil => Value::Nil,
            Node::Bool(truth) => Value::Bool(*truth),
            Node::Int(number) => Value::Int(*number),
            Node::Float(number) => Value::Float(*number),
            Node::Text(text) => budget.text(1, text.len()).map(|()| text.as_str().into())?,
            Node::Name(name) => self.variable(name).unwrap_or_default(),
            Node::List(items) => {
                let list = Value::list(self.nodes(items)?);
                self.made(list)?
            }
            Node::Map(entries) => {
                let mut made = Vec::new();
                for (key, value) in entries {
                    made.push((self.node(key)?.to_string(), self.node(value)?));
                }
                self.made(Value::map(made))?
            }
            Node::Not(operand) => (!truth(&self.node(operand)?)?).into(),
            Node::Negative(operand) => match self.node(operand)? {
                Value::Int(number) => number.wrapping_neg().into(),
                Value::Float(number) => (-number).into(),
                other => return Err(Fault::about([&other], format!("invalid operation: - {}", other.type_name()))),
            },
            Node::Operations(first, rest) => self.operations(first, rest)?,
            Node::If(parts) => {
                let [condition, then, otherwise] = &**parts;
                let chosen = if truth(&self.node(condition)?)? { then } else { otherwise };
                self.node(chosen)?
            }
            Node::Let(name, parts) => {
                let value = self.node(&parts[0])?;
                self.with([(name.as_str(), value)], &parts[1])?
            }
            Node::Builtin(name, arguments) => {
                let result = if builtins::takes_predicate(name) {
                    self.search(name, arguments)?
                } else {
                    builtins::call(name, &self.nodes(arguments)?, self.scope)?
                };
                self.made(result)?
            }
            Node::Chain(start, steps) => self.chain(start, steps)?,
        })
    }

    /// Every new value is paid for in full, so that none can be larger or deeper than the limits.
    fn made(&self, value: Value) -> Outcome {
        self.scope.budget.walk(&value)?;
        Ok(value)
    }

    fn nodes(&mut self, nodes: &'a [Node]) -> Outcome<Vec<Value>> {
        nodes.iter().map(|node| self.node(node)).collect()
    }

    fn variable(&self, name: &str) -> Option<Value> {
        let local = self.locals.iter().rev().find(|(known, _)| *known == name).map(|(_, value)| value.clone());
        let all = || (name == "$env").then(|| Value::Map(self.scope.variables.clone()));
        local.or_else(|| self.scope.variables.get(name)).or_else(all)
    }

    fn with<const N: usize>(&mut self, locals: [(&'a str, Value); N], node: &'a Node) -> Outcome {
        self.locals.extend(locals);
        let outcome = self.node(node);
        self.locals.truncate(self.locals.len() - N);
        outcome
    }

    fn operations(&mut self, first: &'a Node, rest: &'a [(&'static str, Node)]) -> Outcome {
        let mut value = self.node(first)?;
        // In `a < b < c`, the second comparison is of `b` too.
        let mut compared: Option<Value> = None;
        for (operator, operand) in rest {
            let earlier = compared.take();
            value = match *operator {
                "or" | "||" | "?:" if truth(&value)? => value,
                "and" | "&&" if !truth(&value)? => value,
                "??" if !value.is_nil() => value,
                "or" | "||" | "?:" | "and" | "&&" | "??" => self.node(operand)?,
                "<" | ">" | "<=" | ">=" => {
                    let right = compared.insert(self.node(operand)?);
                    match earlier {
                        Some(_) if !truth(&value)? => value,
                        earlier => operators::apply(operator, &earlier.unwrap_or(value), right, self.scope)?,
                    }
                }
                _ => operators::apply(operator, &value, &self.node(operand)?, self.scope)?,
            };
        }
        Ok(value)
    }

    fn chain(&mut self, start: &'a Node, steps: &'a [Step]) -> Outcome {
        if let Node::Name(name) = start
            && self.variable(name).is_none()
            && steps.first().is_some_and(|step| !step.is_optional)
        {
            return Err(format!("there is no variable {name}").into());
        }
        let mut value = self.node(start)?;
        for Step { is_optional, access } in steps {
            if *is_optional && value.is_nil() {
                break;
            }
            value = match access {
                Access::Member(key) => operators::member(&value, &self.node(key)?)?,
                Access::Slice(from, to) => {
                    let part = operators::slice(&value, &self.node(from)?, &self.node(to)?)?;
                    self.made(part)?
                }
                Access::Method(name, arguments) => {
                    let arguments = self.nodes(arguments)?;
                    let called = methods::call(&value, name, &arguments, &self.scope.budget);
                    self.made(called.map_err(|reason| Fault::about(arguments.iter().chain([&value]), reason))?)?
                }
            };
        }
        Ok(value)
    }

    /// The functions that run their second argument for each item of their first.
    fn search(&mut self, name: &str, arguments: &'a [Node]) -> Outcome {
        let over = self.node(arguments.first().ok_or_else(|| format!("{name} needs a list"))?)?;
        let Value::List(items) = &over else {
            return Err(Fault::about([&over], format!("{name} needs a list, and got a {}", over.type_name())));
        };
        let third = arguments.get(2).map(|node| self.node(node)).transpose()?;
        let mut places: Vec<usize> = (0..items.len()).collect();
        self.scope.budget.steps(places.len())?;
        if name.starts_with("findLast") {
            places.reverse();
        }
        let (mut total, mut results) = (third.clone(), Vec::new());
        for place in places {
            let (item, index) = (items[place].clone(), Value::Int(place as i64));
            let locals = [("#", item.clone()), ("#index", index.clone()), ("#acc", total.clone().unwrap_or_default())];
            let result = match arguments.get(1) {
                Some(predicate) if name != "reduce" || total.is_some() => self.with(locals, predicate)?,
                _ => item.clone(),
            };
            match name {
                "all" if !truth(&result)? => return Ok(false.into()),
                "any" | "none" if truth(&result)? => return Ok((name == "any").into()),
                "find" | "findLast" if truth(&result)? => return Ok(item),
                "findIndex" | "findLastIndex" if truth(&result)? => return Ok(index),
                "filter" | "count" | "one" if !truth(&result)? => {}
                "reduce" => total = Some(result),
                _ => results.push((result, item)),
            }
        }
        Ok(match name {
            "all" | "none" => true.into(),
            "any" => false.into(),
            "one" => (results.len() == 1).into(),
            "count" => Value::Int(results.len() as i64),
            "filter" => Value::list(results.into_iter().map(|(_, item)| item)),
            "map" => Value::list(results.into_iter().map(|(result, _)| result)),
            "sum" => builtins::sum(results.iter().map(|(result, _)| result), self.scope)?,
            "sortBy" => builtins::sorted(results, third.as_ref(), self.scope)?,
            "reduce" => total.ok_or_else(|| Fault::Absent("reduce has no items and no first value".into()))?,
            "groupBy" => {
                let mut groups: BTreeMap<String, Vec<Value>> = BTreeMap::new();
                for (key, item) in results {
                    groups.entry(self.made(key)?.to_string()).or_default().push(item);
                }
                Value::map(groups.into_iter().map(|(key, items)| (key, Value::list(items))))
            }
            _ => Value::Nil,
        })
    }
}
