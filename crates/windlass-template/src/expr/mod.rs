//! The expr language: <https://expr-lang.org/docs/language-definition>

mod builtins;
mod evaluate;
mod operators;
mod parse;
#[cfg(test)]
mod tests;
mod tokens;

pub use self::evaluate::evaluate;
use crate::value::Value;

/// A parsed expression.
#[derive(Debug)]
pub struct Expression(Node);

impl Expression {
    pub fn parse(text: &str) -> Result<Self, String> {
        parse::parse(text).map(Self)
    }
}

#[derive(Clone, Debug)]
enum Node {
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    /// A variable, or one of `#`, `#index` and `#acc`.
    Name(String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
    Not(Box<Node>),
    Negative(Box<Node>),
    /// A first operand, and operators that apply from left to right. It is flat, so that no length makes it deep.
    Operations(Box<Node>, Vec<(&'static str, Node)>),
    /// A condition and both outcomes.
    If(Box<[Node; 3]>),
    /// The variable's value, and the rest of the expression.
    Let(String, Box<[Node; 2]>),
    Builtin(String, Vec<Node>),
    /// A step that is optional and meets nil ends the whole chain with nil.
    Chain(Box<Node>, Vec<Step>),
}

#[derive(Clone, Debug)]
struct Step {
    is_optional: bool,
    access: Access,
}

#[derive(Clone, Debug)]
enum Access {
    Member(Node),
    Method(String, Vec<Node>),
    Slice(Node, Node),
}

pub enum Fault {
    /// Something was done to nil.
    Absent(String),
    Invalid(String),
}

impl Fault {
    fn about<'a>(values: impl IntoIterator<Item = &'a Value>, reason: String) -> Self {
        if values.into_iter().any(Value::is_nil) { Self::Absent(reason) } else { Self::Invalid(reason) }
    }
}

impl From<String> for Fault {
    fn from(reason: String) -> Self {
        Self::Invalid(reason)
    }
}

type Outcome<T = Value> = Result<T, Fault>;
