//! Words and places for the Jsonnet library's errors, which are plain data.

use std::fmt::Debug;

use rsjsonnet_lang::lexer::LexError;
use rsjsonnet_lang::parser::ParseError;
use rsjsonnet_lang::program::{AnalyzeError, EvalError, EvalErrorKind, EvalStackTraceItem, LoadError};
use rsjsonnet_lang::span::SpanId;

pub(super) fn explain_load(error: &LoadError) -> (SpanId, String) {
    use AnalyzeError::*;
    use LexError::*;
    match error {
        LoadError::Parse(ParseError::Expected { span, instead, .. }) => {
            (*span, format!("syntax error: unexpected {}", variant_in_words(instead).replace("simple", "symbol")))
        }
        LoadError::Lex(
            error @ (InvalidChar { span, .. }
            | InvalidUtf8 { span, .. }
            | UnfinishedMultilineComment { span }
            | LeadingZeroInNumber { span }
            | MissingFracDigits { span }
            | MissingExpDigits { span }
            | MissingDigitAfterUnderscore { span }
            | ExpOverflow { span }
            | InvalidEscapeInString { span, .. }
            | IncompleteUnicodeEscape { span }
            | InvalidUtf16EscapeSequence { span, .. }
            | UnfinishedString { span }
            | MissingLineBreakAfterTextBlockStart { span }
            | MissingWhitespaceTextBlockStart { span }
            | InvalidTextBlockTermination { span }),
        ) => (*span, format!("syntax error: {}", variant_in_words(error))),
        LoadError::Analyze(
            error @ (UnknownVariable { span, name }
            | RepeatedLocalName { repeated_span: span, name, .. }
            | RepeatedFieldName { repeated_span: span, name, .. }
            | RepeatedParamName { repeated_span: span, name, .. }),
        ) => (*span, format!("{} `{name}`", variant_in_words(error))),
        LoadError::Analyze(
            error @ (SelfOutsideObject { self_span: span }
            | SuperOutsideObject { super_span: span }
            | DollarOutsideObject { dollar_span: span }
            | PositionalArgAfterNamed { arg_span: span }
            | TextBlockAsImportPath { span }
            | ComputedImportPath { span }),
        ) => (*span, variant_in_words(error)),
    }
}

/// The places are the error's own, then those of its callers, the innermost first.
pub(super) fn explain_evaluation(error: &EvalError) -> (Vec<SpanId>, String) {
    use EvalErrorKind::*;
    let kind = variant_in_words(&error.kind);
    let (span, words) = match &error.kind {
        ExplicitError { span, message } => (Some(*span), format!("error: {message}")),
        AssertFailed { span, message: Some(message) } => (Some(*span), format!("{kind}: {message}")),
        Other { span, message } => (*span, message.clone()),
        UnknownObjectField { span, field_name: name } | RepeatedFieldName { span, name } => {
            (Some(*span), format!("{kind} `{name}`"))
        }
        UnknownExtVar { name } => (None, format!("the external variable `{name}` is not set; add it to extVars")),
        CallParamNotBound { span, param_name } => (*span, format!("the parameter `{param_name}` is given no value")),
        UnknownCallParam { span, param_name } => (*span, format!("the function has no parameter `{param_name}`")),
        InvalidStdFuncArgType { func_name, arg_index, expected_types, got_type } => (
            None,
            format!("argument {} of std.{func_name} is {got_type:?}, not one of {expected_types:?}", arg_index + 1),
        ),
        InvalidBinaryOpTypes { span, op, lhs_type, rhs_type } => {
            (*span, format!("the operator {op:?} does not take {lhs_type:?} and {rhs_type:?}"))
        }
        NumericIndexOutOfRange { span, index, length } => {
            (Some(*span), format!("the index {index} is outside a length of {length}"))
        }
        InvalidIndexedType { span, got_type }
        | InvalidSlicedType { span, got_type }
        | ArrayIndexIsNotNumber { span, got_type }
        | ObjectIndexIsNotString { span, got_type }
        | FieldNameIsNotString { span, got_type }
        | ForSpecValueIsNotArray { span, got_type }
        | CondIsNotBool { span, got_type } => (Some(*span), format!("{kind}: it is {got_type:?}")),
        AssertFailed { span, .. } | FieldOfNonObject { span } | ImportFailed { span, .. } => (Some(*span), kind),
        DivByZero { span } | TooManyCallArgs { span, .. } | CalleeIsNotFunction { span, .. } => (*span, kind),
        _ => (None, kind),
    };
    let callers = error.stack_trace.iter().rev().filter_map(|item| match item {
        EvalStackTraceItem::Expr { span }
        | EvalStackTraceItem::Variable { span, .. }
        | EvalStackTraceItem::Import { span } => Some(*span),
        EvalStackTraceItem::Call { span, .. }
        | EvalStackTraceItem::ArrayItem { span, .. }
        | EvalStackTraceItem::ObjectField { span, .. } => *span,
        _ => None,
    });
    (span.into_iter().chain(callers).collect(), words)
}

/// `UnfinishedString { .. }` is "unfinished string".
fn variant_in_words(variant: &impl Debug) -> String {
    let mut words = String::new();
    for c in format!("{variant:?}").chars().take_while(char::is_ascii_alphanumeric) {
        if c.is_ascii_uppercase() && !words.is_empty() {
            words.push(' ');
        }
        words.push(c.to_ascii_lowercase());
    }
    words
}
