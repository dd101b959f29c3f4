//! A file's modules, and each module's imports and definitions.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use winnow::{Parser, Result};

use super::syntax::{balanced, broken, eat, is_next, mark, refusal, value, word};
use super::types::r#type;
use super::{Body, Broken, Definition, Module, Tagging, Token, Tokens};
use super::{comma_separated, within_braces};

pub(super) fn parse<'a>(file: &'a str, tokens: Tokens<'a>) -> Vec<Module<'a>> {
    let headers: Vec<_> = (0..tokens.len()).filter(|&at| tokens[at] == "DEFINITIONS").collect();
    if headers.is_empty() {
        // The TAP grammars are handed round like this, and mean implicit tags.
        return vec![module("", file, Tagging::Implicit, tokens)];
    }
    let ends = headers.iter().skip(1).copied().chain([tokens.len()]);
    let each = headers.iter().zip(ends).map(|(&at, end)| {
        let rest = &tokens[at..end];
        let (header, body) =
            rest.split_at(rest.iter().position(|token| *token == "::=").map_or(1, |last| last + 1));
        let says = |text| header.iter().any(|token| *token == text);
        let tagging = match () {
            () if says("AUTOMATIC") => Tagging::Automatic,
            () if says("IMPLICIT") => Tagging::Implicit,
            () => Tagging::Explicit,
        };
        let body = &body[..body.iter().rposition(|token| *token == "END").unwrap_or(body.len())];
        module(module_name(&tokens[..at]), file, tagging, body)
    });
    each.collect()
}

/// The name with which `before` ends, apart from its object identifier.
fn module_name<'a>(before: Tokens<'a>) -> &'a str {
    let mut depth = 0;
    let name = before.iter().rfind(|token| {
        depth += i32::from(**token == "}") - i32::from(**token == "{");
        depth == 0 && token.is_word()
    });
    name.map_or("", |token| token.text)
}

fn module<'a>(name: &'a str, file: &'a str, tagging: Tagging, mut input: Tokens<'a>) -> Module<'a> {
    let last_line = input.last().map_or(1, |token| token.line);
    eat(&mut input, "BEGIN");
    clause(&mut input, "EXPORTS");
    let imports = imports(clause(&mut input, "IMPORTS"));
    let mut definitions: HashMap<_, Definition> = HashMap::new();
    while let Some(definition) = next_definition(&mut input, last_line) {
        match definitions.entry(definition.name) {
            Entry::Vacant(entry) => drop(entry.insert(definition)),
            Entry::Occupied(mut entry) => {
                let (first, texts) =
                    (entry.get_mut(), |tokens: Tokens<'a>| tokens.iter().map(|token| token.text));
                if !texts(first.tokens).eq(texts(definition.tokens)) {
                    let message = format!("it is defined in another way on line {}", first.line);
                    first.body = Err(Broken { line: definition.line, message });
                }
            }
        }
    }
    Module { name, file, tagging, imports, definitions }
}

/// What stands between `keyword` and its semicolon or, if that was forgotten, the first definition.
fn clause<'a>(input: &mut Tokens<'a>, keyword: &str) -> Tokens<'a> {
    if !eat(input, keyword) {
        return &[];
    }
    let end = definition_start(input);
    let end =
        input[..end].iter().position(|token| *token == ";" || *token == "IMPORTS").unwrap_or(end);
    let clause = input.split_off(..end).expect("it ends within the input");
    eat(input, ";");
    clause
}

/// `A, B{} FROM First { 1 2 } c FROM Second`
fn imports<'a>(mut input: Tokens<'a>) -> HashMap<&'a str, &'a str> {
    let (mut imports, mut names) = (HashMap::new(), Vec::new());
    while let Ok([token, ..]) = balanced(&mut input) {
        if *token == "FROM" {
            let module = word(&mut input).unwrap_or_default();
            imports.extend(names.drain(..).map(|name| (name, module)));
        } else if token.is_word() && [",", "FROM", "{"].iter().any(|next| is_next(input, next)) {
            names.push(token.text);
        }
    }
    imports
}

/// Where the next definition seems to begin: at the start of the line that has its `::=`, or of the
/// line before.
fn definition_start(input: Tokens) -> usize {
    let Some(assigns) = input.iter().position(|token| *token == "::=") else { return input.len() };
    let Some(line) = input[..assigns].last().map(|token| token.line) else { return 0 };
    let is_before = |token: &Token| token.line < line || *token == ";";
    input[..assigns].iter().rposition(is_before).map_or(0, |last| last + 1)
}

/// After one that cannot be parsed, `input` is left at the next.
fn next_definition<'a>(input: &mut Tokens<'a>, last_line: u32) -> Option<Definition<'a>> {
    let (first, after) = input[input.iter().position(Token::is_word)?..].split_first()?;
    let (mut rest, mut parameters) = (after, Vec::new());
    let body =
        body(&mut rest, first, &mut parameters).map_err(|error| broken(&error, rest, last_line));
    if body.is_err() {
        let assigns = after.iter().position(|token| *token == "::=")?;
        let start = definition_start(after);
        // Stray words before a definition are not one themselves.
        let own = if start > 0 && after[start].line > first.line { start } else { assigns + 1 };
        rest = &after[own..];
        rest = &rest[definition_start(rest)..];
    }
    *input = rest;
    let tokens = &after[..after.len() - rest.len()];
    Some(Definition { name: first.text, line: first.line, tokens, parameters, body })
}

fn body<'a>(
    input: &mut Tokens<'a>,
    name: &Token,
    parameters: &mut Vec<&'a str>,
) -> Result<Body<'a>> {
    if is_next(input, "{") {
        let declared = comma_separated(within_braces(balanced(input)?).unwrap_or_default());
        // Each is `Name` or `Governor : name`.
        parameters.extend(declared.filter_map(<[Token]>::last).map(|token| token.text));
    }
    let governor = if is_next(input, "::=") { None } else { Some(r#type(input)?) };
    mark("::=").parse_next(input)?;
    let body = match governor {
        None if eat(input, "CLASS") => class(input)?,
        None => Body::Type(r#type(input)?),
        Some(_) if !name.is_capitalised() => Body::Value(value(input)?),
        // A set of values is its type with a constraint.
        Some(governor) if is_next(input, "{") => {
            balanced.map(|_| ()).parse_next(input).map(|()| Body::Type(governor))?
        }
        Some(_) => return Err(refusal("`{`")),
    };
    eat(input, ";");
    // Otherwise a brace too many would quietly cut a type short.
    if input.first().is_some_and(|token| !token.is_word()) {
        return Err(refusal("the next definition"));
    }
    Ok(body)
}

fn class<'a>(input: &mut Tokens<'a>) -> Result<Body<'a>> {
    let fields = comma_separated(within_braces(balanced(input)?).ok_or_else(|| refusal("`{`"))?);
    let typed = fields.filter_map(|field| {
        let (name, mut rest) = field.split_first()?;
        Some((name.text, r#type(&mut rest).ok()?))
    });
    let typed = typed.collect();
    if eat(input, "WITH") {
        (mark("SYNTAX"), balanced).parse_next(input)?;
    }
    Ok(Body::Class(typed))
}
