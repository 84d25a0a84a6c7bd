//! A parsed template.

use std::collections::{BTreeSet, HashMap};

use gotmpl::parse::{Expr, ListNode, Node, Parser, PipeNode};

use crate::blocks::check_blocks;
use crate::{Result, functions};

pub struct Program {
    pub body: ListNode,
    pub named: HashMap<String, ListNode>,
    reads: Reads,
}

/// The parameters that a template can reach, so that the others need not be converted for it.
#[derive(Default)]
struct Reads {
    all: bool,
    names: BTreeSet<String>,
}

impl Program {
    /// As in Go, an unknown function is an error even in a branch that is never taken.
    pub fn parse(text: &str) -> Result<Self> {
        check_blocks(text)?;
        let (body, defined) =
            Parser::new(text, "{{", "}}").and_then(Parser::parse).map_err(|error| error.to_string())?;
        let named: HashMap<_, _> = defined.into_iter().map(|one| (one.name.to_string(), one.body)).collect();
        let mut reads = Reads::default();
        named.values().chain([&body]).try_for_each(|list| reads.list(list))?;
        Ok(Self { body, named, reads })
    }

    pub fn may_read(&self, parameter: &str) -> bool {
        self.reads.all || self.reads.names.contains(parameter)
    }
}

impl Reads {
    fn list(&mut self, list: &ListNode) -> Result<()> {
        list.nodes.iter().try_for_each(|node| match node {
            Node::List(list) => self.list(list),
            Node::Action(action) => self.pipe(&action.pipe),
            Node::If(branch) | Node::Range(branch) | Node::With(branch) => {
                self.pipe(&branch.pipe)?;
                branch.else_body.iter().chain([&branch.body]).try_for_each(|list| self.list(list))
            }
            Node::Template(call) => call.pipe.iter().try_for_each(|pipe| self.pipe(pipe)),
            Node::Text(_) | Node::Define(_) | Node::Break(_) | Node::Continue(_) => Ok(()),
        })
    }

    fn pipe(&mut self, pipe: &PipeNode) -> Result<()> {
        pipe.commands.iter().flat_map(|command| &command.args).try_for_each(|expression| self.expression(expression))
    }

    fn expression(&mut self, expression: &Expr) -> Result<()> {
        match expression {
            Expr::Dot(_) => self.all = true,
            Expr::Variable(_, name, fields) if fields.is_empty() => self.all |= name == "$",
            Expr::Field(_, fields) | Expr::Variable(_, _, fields) => {
                self.names.extend(fields.first().map(ToString::to_string));
            }
            Expr::Pipe(_, pipe) => self.pipe(pipe)?,
            Expr::Chain(_, inner, _) => self.expression(inner)?,
            Expr::Identifier(_, name) if name == "and" || name == "or" => {}
            Expr::Identifier(_, name) => drop(functions::find(name)?),
            Expr::String(..) | Expr::Number(..) | Expr::Bool(..) | Expr::Nil(_) => {}
        }
        Ok(())
    }
}
