//! The small parsers that the others are made of.

use winnow::combinator::{opt, trace};
use winnow::error::{ContextError, StrContext, StrContextValue};
use winnow::token::any;
use winnow::{Parser, Result};

use super::{Broken, Token, Tokens};

pub(super) fn expected(what: &'static str) -> StrContext {
    StrContext::Expected(StrContextValue::Description(what))
}

/// The error for a place at which `what` was to come.
pub(super) fn refusal(what: &'static str) -> ContextError {
    let mut error = ContextError::new();
    error.push(expected(what));
    error
}

/// The token `text`.
pub(super) fn mark<'a>(text: &'static str) -> impl Parser<Tokens<'a>, (), ContextError> {
    let wanted = StrContext::Expected(StrContextValue::StringLiteral(text));
    trace(text, any.verify(move |token: &Token| *token == text).void().context(wanted))
}

/// Takes the token `text` if it is next.
pub(super) fn eat(input: &mut Tokens, text: &str) -> bool {
    let found: Result<_> = opt(any.verify(|token: &Token| *token == text)).parse_next(input);
    matches!(found, Ok(Some(_)))
}

pub(super) fn is_next(input: Tokens, text: &str) -> bool {
    input.first().is_some_and(|token| *token == text)
}

pub(super) fn word<'a>(input: &mut Tokens<'a>) -> Result<&'a str> {
    any.verify(Token::is_word)
        .map(|token: Token<'a>| token.text)
        .context(expected("a name"))
        .parse_next(input)
}

fn nesting(token: &Token) -> i32 {
    match token.text {
        "{" | "(" => 1,
        "}" | ")" => -1,
        _ => 0,
    }
}

/// One token or, if that is a bracket, all up to the one that closes it.
pub(super) fn balanced<'a>(input: &mut Tokens<'a>) -> Result<Tokens<'a>> {
    let mut depth = 0;
    let last = input.iter().take_while(|token| **token != "::=").position(|token| {
        depth += nesting(token);
        depth <= 0
    });
    match last.filter(|_| depth == 0) {
        Some(last) => Ok(input.split_off(..=last).expect("it was found in the input")),
        None if depth > 0 => Err(refusal("a bracket that closes the one")),
        None => Err(refusal("a value")),
    }
}

/// `5`, `name`, `Module.name`, `alternative : value`, `object.&field`, `{ … }` and the like.
pub(super) fn value<'a>(input: &mut Tokens<'a>) -> Result<Tokens<'a>> {
    let parts = |input: &mut Tokens<'a>| loop {
        let is_name = balanced(input)?[0].is_word();
        if is_name && is_next(input, "{") {
            balanced(input)?;
        }
        if !(eat(input, ":") || eat(input, ".")) {
            return Ok(());
        }
    };
    parts.take().parse_next(input)
}

/// What stands between the braces, if `tokens` are in braces.
pub(crate) fn within_braces(tokens: Tokens) -> Option<Tokens> {
    match tokens {
        [open, inner @ .., close] if *open == "{" && *close == "}" => Some(inner),
        _ => None,
    }
}

/// The pieces between those commas that are in no bracket.
pub(crate) fn comma_separated(tokens: Tokens) -> impl Iterator<Item = Tokens> {
    let mut depth = 0;
    let pieces = tokens.split(move |token| {
        depth += nesting(token);
        depth == 0 && *token == ","
    });
    pieces.filter(|piece| !piece.is_empty())
}

/// `rest` is where parsing stopped, and `last_line` where the module ends.
pub(super) fn broken(error: &ContextError, rest: Tokens, last_line: u32) -> Broken {
    let wanted =
        error.context().next().map_or("expected something else".into(), ToString::to_string);
    match rest.first() {
        Some(Token { text, line }) => {
            Broken { line: *line, message: format!("{wanted} at `{text:.40}`") }
        }
        None => {
            Broken { line: last_line, message: format!("{wanted} before the end of the module") }
        }
    }
}
