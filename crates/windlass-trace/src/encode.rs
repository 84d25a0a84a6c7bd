//! Spans as an `ExportTraceServiceRequest`. The numbers are those of OTLP's fields.

use std::time::Duration;

use crate::context::Position;

const STATUS_ERROR: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Internal = 1,
    Server = 2,
    Client = 3,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Text(String),
    Flag(bool),
    Number(i64),
}

#[derive(Debug)]
pub(crate) struct Span {
    pub position: Position,
    pub parent: Option<u64>,
    pub name: String,
    pub kind: Kind,
    /// Since 1970.
    pub start: Duration,
    pub length: Duration,
    pub attributes: Vec<(&'static str, Value)>,
}

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(mut self, mut number: u64) -> Self {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
        self
    }

    fn number(self, field: u64, number: u64) -> Self {
        self.varint(field << 3).varint(number)
    }

    fn time(self, field: u64, time: Duration) -> Self {
        self.varint(field << 3 | 1).raw(&u64::try_from(time.as_nanos()).unwrap_or(u64::MAX).to_le_bytes())
    }

    fn bytes(self, field: u64, bytes: &[u8]) -> Self {
        self.varint(field << 3 | 2).varint(bytes.len() as u64).raw(bytes)
    }

    fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn attribute(self, field: u64, key: &str, value: &Value) -> Self {
        let value = match value {
            Value::Text(text) => Self::default().bytes(1, text.as_bytes()),
            Value::Flag(flag) => Self::default().number(2, u64::from(*flag)),
            Value::Number(number) => Self::default().number(3, number.cast_unsigned()),
        };
        self.bytes(field, &Self::default().bytes(1, key.as_bytes()).bytes(2, &value.0).0)
    }
}

pub(crate) fn request(resource: &[(String, Value)], spans: &[Span]) -> Vec<u8> {
    let resource = resource.iter().fold(Message::default(), |message, (key, value)| message.attribute(1, key, value));
    let scope = Message::default().bytes(1, &Message::default().bytes(1, b"windlass").0);
    let spans = spans.iter().fold(scope, |message, one| message.bytes(2, &span(one).0));
    Message::default().bytes(1, &Message::default().bytes(1, &resource.0).bytes(2, &spans.0).0).0
}

fn span(span: &Span) -> Message {
    let mut message = Message::default()
        .bytes(1, &span.position.trace.to_be_bytes())
        .bytes(2, &span.position.span.to_be_bytes())
        .bytes(4, span.parent.map(u64::to_be_bytes).as_ref().map_or(&[], |parent| parent))
        .bytes(5, span.name.as_bytes())
        .number(6, span.kind as u64)
        .time(7, span.start)
        .time(8, span.start.saturating_add(span.length));
    for (key, value) in &span.attributes {
        message = message.attribute(9, key, value);
    }
    if span.attributes.iter().any(|(key, _)| *key == "error.type") {
        message = message.bytes(15, &Message::default().number(3, STATUS_ERROR).0);
    }
    message
}
