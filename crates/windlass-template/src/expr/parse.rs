//! The grammar.

use super::tokens::{self, Token};
use super::{Access, Node, Step, builtins};
use crate::Result;

const MAX_BYTES: usize = 64 << 10;
const MAX_DEPTH: usize = 50;

/// The operators between two operands, with how tightly each binds.
const OPERATORS: [(&str, u16); 24] = [
    ("or", 1),
    ("||", 1),
    ("and", 2),
    ("&&", 2),
    ("==", 3),
    ("!=", 3),
    ("<", 3),
    (">", 3),
    ("<=", 3),
    (">=", 3),
    ("in", 3),
    ("matches", 3),
    ("contains", 3),
    ("startsWith", 3),
    ("endsWith", 3),
    ("..", 4),
    ("+", 5),
    ("-", 5),
    ("*", 7),
    ("/", 7),
    ("%", 7),
    ("**", POWER),
    ("^", POWER),
    ("??", 10),
];
const NOT: u16 = 6;
const SIGN: u16 = 8;
/// It alone groups from the right.
const POWER: u16 = 9;
const NEGATABLE: [&str; 5] = ["in", "matches", "contains", "startsWith", "endsWith"];

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<(usize, Token)>,
    next: usize,
    depth: usize,
}

pub fn parse(text: &str) -> Result<Node> {
    if text.len() > MAX_BYTES {
        return Err(format!("the expression is longer than {MAX_BYTES} bytes"));
    }
    let mut parser = Parser { text, tokens: tokens::split(text)?, next: 0, depth: 0 };
    let node = parser.expression()?;
    if parser.peek(0).is_some() { Err(parser.unexpected("the end")) } else { Ok(node) }
}

impl Parser<'_> {
    fn peek(&self, ahead: usize) -> Option<&Token> {
        self.tokens.get(self.next + ahead).map(|(_, token)| token)
    }

    fn spelling(&self, ahead: usize) -> &str {
        match self.peek(ahead) {
            Some(Token::Word(word)) => word,
            Some(Token::Sign(sign)) => sign,
            _ => "",
        }
    }

    fn take(&mut self, spelling: &str) -> bool {
        let is_next = self.spelling(0) == spelling;
        self.next += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, spelling: &str) -> Result<()> {
        if self.take(spelling) { Ok(()) } else { Err(self.unexpected(spelling)) }
    }

    fn unexpected(&self, wanted: &str) -> String {
        match self.tokens.get(self.next) {
            Some((place, _)) => format!("expected {wanted} at {:?}", format!("{:.24}", &self.text[*place..])),
            None => format!("it ends where {wanted} is expected"),
        }
    }

    fn word(&mut self) -> Result<String> {
        let Some(Token::Word(word)) = self.peek(0).cloned() else { return Err(self.unexpected("a name")) };
        self.next += 1;
        Ok(word)
    }

    fn descend(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            Err(format!("the expression is nested more than {MAX_DEPTH} deep"))
        } else {
            Ok(())
        }
    }

    fn expression(&mut self) -> Result<Node> {
        let depth = self.depth;
        self.descend()?;
        let node = if self.take("let") {
            let name = self.word()?;
            self.expect("=")?;
            let value = self.expression()?;
            self.expect(";")?;
            Node::Let(name, Box::new([value, self.expression()?]))
        } else if self.take("if") {
            let outcomes = [self.expression()?, self.block()?];
            self.expect("else")?;
            let ([condition, then], is_chained) = (outcomes, self.spelling(0) == "if");
            Node::If(Box::new([condition, then, if is_chained { self.expression()? } else { self.block()? }]))
        } else {
            self.conditional()?
        };
        self.depth = depth;
        Ok(node)
    }

    fn block(&mut self) -> Result<Node> {
        self.expect("{")?;
        let node = self.expression()?;
        self.expect("}").map(|()| node)
    }

    fn conditional(&mut self) -> Result<Node> {
        let first = self.operand()?;
        let mut node = self.operations(first, 0)?;
        while self.take("|") {
            self.descend()?;
            let name = self.word()?;
            self.expect("(")?;
            let piped = self.builtin(name, Some(node))?;
            node = self.operations(piped, 0)?;
        }
        if !self.take("?") {
            return Ok(node);
        }
        if self.take(":") {
            return Ok(Node::Operations(node.into(), vec![("?:", self.expression()?)]));
        }
        let then = self.expression()?;
        self.expect(":")?;
        Ok(Node::If(Box::new([node, then, self.expression()?])))
    }

    fn operations(&mut self, first: Node, at_least: u16) -> Result<Node> {
        let mut rest = Vec::new();
        loop {
            let is_negated = self.spelling(0) == "not" && NEGATABLE.contains(&self.spelling(1));
            let spelling = self.spelling(usize::from(is_negated));
            let found = OPERATORS.into_iter().find(|(known, binding)| *known == spelling && *binding >= at_least);
            let Some((operator, binding)) = found else { break };
            self.next += 1 + usize::from(is_negated);
            rest.push((operator, self.nested(binding + u16::from(binding != POWER))?));
            rest.extend(is_negated.then_some(("==", Node::Bool(false))));
        }
        Ok(if rest.is_empty() { first } else { Node::Operations(first.into(), rest) })
    }

    fn nested(&mut self, at_least: u16) -> Result<Node> {
        self.descend()?;
        let first = self.operand()?;
        let node = self.operations(first, at_least)?;
        self.depth -= 1;
        Ok(node)
    }

    fn operand(&mut self) -> Result<Node> {
        if self.take("not") || self.take("!") {
            return Ok(Node::Not(self.nested(NOT)?.into()));
        }
        if self.take("-") {
            return Ok(Node::Negative(self.nested(SIGN)?.into()));
        }
        if self.take("+") {
            return self.nested(SIGN);
        }
        // Parentheses do not end a chain.
        let (start, mut steps) = match self.primary()? {
            Node::Chain(start, steps) => (*start, steps),
            start => (start, Vec::new()),
        };
        loop {
            let is_optional = self.take("?.");
            let access = if self.take("[") {
                self.subscript()?
            } else if is_optional || self.take(".") {
                let name = self.word()?;
                if self.take("(") {
                    Access::Method(name, self.list(")", Self::expression)?)
                } else {
                    Access::Member(Node::Text(name))
                }
            } else {
                return Ok(if steps.is_empty() { start } else { Node::Chain(start.into(), steps) });
            };
            steps.push(Step { is_optional, access });
        }
    }

    fn subscript(&mut self) -> Result<Access> {
        let from = if self.spelling(0) == ":" { Node::Int(0) } else { self.expression()? };
        let access = match self.take(":") {
            true if self.spelling(0) == "]" => Access::Slice(from, Node::Int(i64::MAX)),
            true => Access::Slice(from, self.expression()?),
            false => Access::Member(from),
        };
        self.expect("]").map(|()| access)
    }

    fn primary(&mut self) -> Result<Node> {
        let token = self.peek(0).cloned().ok_or_else(|| self.unexpected("a value"))?;
        if token == Token::Sign(".") {
            return Ok(Node::Name("#".into()));
        }
        self.next += 1;
        Ok(match token {
            Token::Int(number) => Node::Int(number),
            Token::Float(number) => Node::Float(number),
            Token::Text(text) => Node::Text(text),
            Token::Word(word) => match word.as_str() {
                "nil" => Node::Nil,
                "true" | "false" => Node::Bool(word == "true"),
                _ if self.take("(") => self.builtin(word, None)?,
                _ => Node::Name(word),
            },
            Token::Sign("(") => {
                let node = self.expression()?;
                self.expect(")").map(|()| node)?
            }
            Token::Sign("[") => Node::List(self.list("]", Self::expression)?),
            Token::Sign("{") => Node::Map(self.list("}", Self::entry)?),
            Token::Sign(_) => {
                self.next -= 1;
                return Err(self.unexpected("a value"));
            }
        })
    }

    fn entry(&mut self) -> Result<(Node, Node)> {
        let key = match self.peek(0) {
            Some(Token::Word(_)) => Node::Text(self.word()?),
            _ => self.primary()?,
        };
        self.expect(":")?;
        Ok((key, self.expression()?))
    }

    fn list<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.take(end) {
            items.push(item(self)?);
            if self.spelling(0) != end {
                self.expect(",").map_err(|_| self.unexpected(end))?;
            }
        }
        Ok(items)
    }

    /// The opening parenthesis has been taken.
    fn builtin(&mut self, name: String, piped: Option<Node>) -> Result<Node> {
        let (has_predicate, mut count) = (builtins::takes_predicate(&name), usize::from(piped.is_some()));
        if !has_predicate && !builtins::exists(&name) {
            return Err(format!("there is no function {name}"));
        }
        let arguments = self.list(")", |parser| {
            count += 1;
            if has_predicate && count == 2 && parser.spelling(0) == "{" { parser.block() } else { parser.expression() }
        })?;
        if count == 0 && name != "now" {
            return Err(format!("{name} needs an argument"));
        }
        Ok(Node::Builtin(name, piped.into_iter().chain(arguments).collect()))
    }
}
