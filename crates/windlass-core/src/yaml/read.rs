//! Builds JSON values from the parser's events, within the limits.

use std::borrow::Cow;
use std::collections::HashMap;

use granit_parser::{Event, Parser, ScalarStyle, StrInput, Tag};
use serde_json::{Map, Value};

use super::scalar::Scalar;
use super::{Document, MAX_ALIAS_BYTES, MAX_DEPTH, MAX_NODES, Outline, YamlCause, YamlError, line_number};

/// Deep enough for `items[0].metadata.labels.key`.
const OUTLINE_DEPTH: usize = 5;
/// About what a copy of a node takes in memory, apart from its text.
const NODE_BYTES: usize = 32;
const MAP_BYTES: usize = 256;

/// The documents of a text that are not empty, read one at a time. It ends after the first error.
pub(crate) struct Documents<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Node<'a>>,
    nodes: usize,
    copied_bytes: usize,
    ended: bool,
}

#[derive(Clone)]
struct Node<'a> {
    content: Content<'a>,
    /// With every alias in it expanded.
    bytes: usize,
    height: usize,
}

/// A scalar is converted late, because a key and a value are converted differently.
#[derive(Clone)]
enum Content<'a> {
    Scalar(Scalar<'a>),
    MergeKey,
    Collection(Value),
}

impl Content<'_> {
    fn into_value(self, line: u32) -> Result<Value, YamlError> {
        match self {
            Self::Scalar(scalar) => scalar.into_value().map_err(|cause| YamlError { line, cause }),
            Self::MergeKey => Ok("<<".into()),
            Self::Collection(value) => Ok(value),
        }
    }
}

impl Node<'_> {
    fn count_child(&mut self, child: &Node<'_>) {
        self.bytes = self.bytes.saturating_add(child.bytes);
        self.height = self.height.max(child.height + 1);
    }
}

impl Iterator for Documents<'_> {
    type Item = Result<Document, YamlError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ended {
            return None;
        }
        let next = self.document().map_err(|error| error.explained(self.text)).transpose();
        self.ended = !matches!(next, Some(Ok(_)));
        next
    }
}

impl<'a> Documents<'a> {
    /// `text` comes from [`super::decode`], which limits its size.
    pub fn new(text: &'a str) -> Self {
        let parser = Parser::new_from_str_with_options(text, granit_parser::options! { emit_comments: false });
        Self { text, parser, anchors: HashMap::new(), nodes: 0, copied_bytes: 0, ended: false }
    }

    fn event(&mut self) -> Result<(Event<'a>, u32), YamlError> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, line_number(span.start.line()))),
            Some(Err(error)) => Err(YamlError::from_parser(&error)),
            None => Err(YamlError { line: 1, cause: YamlCause::Syntax("the text ends too early".into()) }),
        }
    }

    fn document(&mut self) -> Result<Option<Document>, YamlError> {
        loop {
            match self.event()? {
                (Event::StreamEnd { .. }, _) => return Ok(None),
                (event, line) if event.is_node() => {
                    self.anchors = HashMap::new();
                    self.nodes = 0;
                    let mut outline = Outline { line, ..Outline::default() };
                    let value = self.node(event, 0, &mut outline)?.content.into_value(line)?;
                    if !value.is_null() {
                        return Ok(Some(Document { value, line, outline }));
                    }
                }
                _ => {}
            }
        }
    }

    /// Reads the node that `event` starts, inside `depth` collections.
    fn node(&mut self, event: Event<'a>, depth: usize, outline: &mut Outline) -> Result<Node<'a>, YamlError> {
        let line = outline.line;
        let fail = |cause| YamlError { line, cause };
        self.nodes += 1;
        if self.nodes > MAX_NODES {
            return Err(fail(YamlCause::TooManyNodes));
        }
        let anchor = event.anchor_id();
        let node = match event {
            Event::Scalar { value, style, tag, .. } => {
                let bytes = NODE_BYTES + value.len();
                Node { content: scalar(value, style, tag.as_deref()).map_err(fail)?, bytes, height: 0 }
            }
            Event::SequenceStart { .. } | Event::MappingStart { .. } if depth >= MAX_DEPTH => {
                return Err(fail(YamlCause::TooDeep));
            }
            Event::SequenceStart { .. } => self.sequence(depth, outline)?,
            Event::MappingStart { .. } => self.mapping(depth, outline)?,
            other => {
                let node = other.alias_id().and_then(|id| self.anchors.get(&id));
                let node = node.ok_or_else(|| fail(YamlCause::UnknownAnchor))?;
                if depth + node.height > MAX_DEPTH {
                    return Err(fail(YamlCause::TooDeep));
                }
                copy(node, &mut self.copied_bytes).map_err(fail)?
            }
        };
        if let Some(id) = anchor {
            self.anchors.insert(id, copy(&node, &mut self.copied_bytes).map_err(fail)?);
        }
        Ok(node)
    }

    fn sequence(&mut self, depth: usize, outline: &mut Outline) -> Result<Node<'a>, YamlError> {
        let mut node = Node { content: Content::Scalar(Scalar::Null), bytes: NODE_BYTES, height: 1 };
        let mut items = Vec::new();
        loop {
            let (event, line) = self.event()?;
            if !event.is_node() {
                return Ok(Node { content: Content::Collection(items.into()), ..node });
            }
            let mut place = Outline { line, ..Outline::default() };
            let item = self.node(event, depth + 1, &mut place)?;
            node.count_child(&item);
            items.push(item.content.into_value(line)?);
            if depth < OUTLINE_DEPTH {
                outline.children.push(place);
            }
        }
    }

    fn mapping(&mut self, depth: usize, outline: &mut Outline) -> Result<Node<'a>, YamlError> {
        let mut node = Node { content: Content::Scalar(Scalar::Null), bytes: MAP_BYTES, height: 1 };
        let mut map = Map::new();
        loop {
            let (event, line) = self.event()?;
            if !event.is_node() {
                return Ok(Node { content: Content::Collection(map.into()), ..node });
            }
            let fail = |cause| YamlError { line, cause };
            let mut place = Outline { line, ..Outline::default() };
            let key = self.node(event, depth + 1, &mut place)?;
            node.count_child(&key);
            let key = match key.content {
                Content::Scalar(scalar) => Some(scalar.into_key().map_err(fail)?),
                Content::MergeKey => None,
                Content::Collection(_) => return Err(fail(YamlCause::UnusableKey)),
            };
            let (event, _) = self.event()?;
            let value = self.node(event, depth + 1, &mut place)?;
            node.count_child(&value);
            let value = value.content.into_value(line)?;
            match key {
                None => merge(&mut map, value).map_err(fail)?,
                Some(key) if depth < OUTLINE_DEPTH => {
                    let replaced = map.insert(key.clone(), value).map(Box::new);
                    outline.children.push(Outline { key, replaced, ..place });
                }
                Some(key) => drop(map.insert(key, value)),
            }
        }
    }
}

fn scalar<'a>(text: Cow<'a, str>, style: ScalarStyle, tag: Option<&Tag>) -> Result<Content<'a>, YamlCause> {
    let standard_tag = tag.and_then(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:"));
    let is_plain = tag.is_none() && matches!(style, ScalarStyle::Plain { .. });
    if text == "<<" && (is_plain || standard_tag.as_deref() == Some("merge")) {
        return Ok(Content::MergeKey);
    }
    Ok(Content::Scalar(match standard_tag {
        Some(name) => Scalar::tagged(&name, text)?,
        None if is_plain => Scalar::plain(text),
        None => Scalar::Text(text),
    }))
}

fn copy<'a>(node: &Node<'a>, copied_bytes: &mut usize) -> Result<Node<'a>, YamlCause> {
    *copied_bytes = copied_bytes.saturating_add(node.bytes);
    if *copied_bytes > MAX_ALIAS_BYTES { Err(YamlCause::TooManyAliases) } else { Ok(node.clone()) }
}

/// As in kubectl, and unlike in the YAML specification, a merge overrides the keys written above it.
fn merge(map: &mut Map<String, Value>, merged: Value) -> Result<(), YamlCause> {
    let sources = if let Value::Array(sources) = merged { sources } else { vec![merged] };
    for source in sources.into_iter().rev() {
        let Value::Object(source) = source else { return Err(YamlCause::BadMerge) };
        map.extend(source);
    }
    Ok(())
}
